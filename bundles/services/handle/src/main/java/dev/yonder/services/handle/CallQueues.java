package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.handle.Handle;
import dev.yonder.spi.BackendThreads;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Queues the calls of one handle's functions, and runs them outside the progress lock. Each origin has one
 * queue for puts and one for gets, so a slow function delays no other origin. It uses platform threads, because a
 * function that computes or blocks in native code would occupy a virtual thread's carrier.
 */
final class CallQueues {
    private static final int MAX_WAITING = 65_536;
    private static final long MAX_WAITING_BYTES = 128 << 20;
    private static final int GETS_AT_ONCE = 64;
    /** How long running functions may continue after a stop before they are interrupted. */
    private static final long STOP_GRACE_NS = 1_000_000_000;

    private static final int NAMES_SHOWN = 4;

    private final Lease lease;
    private final Mesh mesh;
    private final Progress progress;
    private final String label;
    private final FunctionTable functions;
    private final ExecutorService threads = BackendThreads.newPool("yonder-function");
    private final Map<Thread, IncomingCall> running = new ConcurrentHashMap<>();
    // The progress lock guards changes to the remaining fields, and to the queues.
    private final Map<QueueKey, CallQueue> queues = new HashMap<>();

    /** The calls that a close refused, with their faults. */
    private final Map<IncomingCall, Fault> lost = new LinkedHashMap<>();

    /** How many calls had a function when they arrived, but none when they ran. */
    private long unbound;
    /** The names of the first few of those calls. */
    private final List<String> unboundNames = new ArrayList<>();

    /** How many calls wait or run, apart from dropped ones. */
    private final AtomicInteger open = new AtomicInteger();

    private volatile boolean stopped;

    private record QueueKey(Peer origin, boolean isPut) {}

    /** It exists while it has a worker. */
    private static final class CallQueue {
        final QueueKey key;
        final Queue<IncomingCall> waiting = new ArrayDeque<>();
        long waitingBytes;
        int workers;

        CallQueue(QueueKey key) {
            this.key = key;
        }
    }

    CallQueues(Lease lease, String label, FunctionTable functions) {
        this.lease = lease;
        this.mesh = lease.mesh();
        this.progress = lease.progress();
        this.label = label;
        this.functions = functions;
    }

    /** As {@link dev.yonder.core.Port#receive}. */
    void receive(Target source, long tag, byte[] body) {
        CallMessage message = CallMessage.decode(source.peer(), body);
        QueueKey key = new QueueKey(message.call().peer(), message.isPut());
        CallQueue queue = Objects.requireNonNullElseGet(queues.get(key), () -> new CallQueue(key));
        if (queue.waiting.size() >= MAX_WAITING
                || queue.waitingBytes + message.data().byteSize() > MAX_WAITING_BYTES) {
            String calls = queue.waiting.size() + (message.isPut() ? " puts" : " gets") + " of " + key.origin;
            String text = "%s, with %d bytes, already wait for %s; the limits are %d and %d bytes"
                    .formatted(calls, queue.waitingBytes, label, MAX_WAITING, MAX_WAITING_BYTES);
            throw new YonderException(ErrorCode.LIMIT_EXCEEDED, text);
        }
        if (queue.workers < (message.isPut() ? 1 : GETS_AT_ONCE)) {
            addWorker(queue);
        }
        queue.waiting.add(new IncomingCall(source, message, tag));
        open.incrementAndGet();
        queue.waitingBytes += message.data().byteSize();
    }

    private void addWorker(CallQueue queue) {
        try {
            threads.execute(lease.awaitedByClose(() -> work(queue)));
            queue.workers++;
            queues.put(queue.key, queue);
        } catch (OutOfMemoryError e) {
            throw new YonderException(ErrorCode.NO_RESOURCES, "no thread for a function: " + e.getMessage());
        }
    }

    private void work(CallQueue queue) {
        while (true) {
            Optional<IncomingCall> next = progress.call(() -> takeNext(queue));
            if (next.isEmpty()) {
                return;
            }
            answer(next.get());
            // An interrupt of one function must not reach the next.
            boolean _ = Thread.interrupted();
        }
    }

    private void answer(IncomingCall call) {
        try {
            Callable<byte @Nullable []> function = functions.find(call.message);
            if (function == null) {
                noteUnbound(call);
                call.origin.refuse(
                        call.replyTag, new Fault(ErrorCode.NOT_FOUND, "there is no " + describe(call.message)));
            } else {
                call.reply(run(function, call.message));
            }
        } catch (YonderException e) {
            call.origin.refuse(call.replyTag, Fault.of(e));
        } catch (RuntimeException | Error e) {
            // Even describing what a function threw can throw.
            String text = "a function of " + label + " failed: " + e.getClass().getName();
            call.origin.refuse(call.replyTag, new Fault(ErrorCode.HANDLER_FAILED, text));
        }
    }

    private void noteUnbound(IncomingCall call) {
        if (call.hadFunction && !call.isOrphaned()) {
            progress.run(() -> {
                if (unbound++ < NAMES_SHOWN) {
                    unboundNames.add(call.message.toString());
                }
            });
        }
    }

    /** Returns a function's reply, or throws the origin's error. */
    private byte[] run(Callable<byte @Nullable []> function, CallMessage message) {
        byte[] reply;
        try {
            reply = function.call();
        } catch (YonderException e) {
            throw new YonderException(e.code(), "the " + describe(message) + " failed: " + e.getMessage());
        } catch (Throwable thrown) {
            throw new YonderException(
                    ErrorCode.HANDLER_FAILED, "the " + describe(message) + " failed: " + Fault.describe(thrown));
        }
        if (reply == null) {
            throw new YonderException(ErrorCode.NOT_FOUND, "the " + describe(message) + " found nothing");
        }
        return reply;
    }

    private String describe(CallMessage message) {
        String served = message.call().tag() == Handle.NO_TAG
                ? "requests without a tag"
                : "tag " + message.call().tag();
        return (message.isPut() ? "put" : "get") + " function for " + served + " on " + label;
    }

    /** Caller holds the progress lock. Ends the calling worker's previous call, and gives it the next. */
    private Optional<IncomingCall> takeNext(CallQueue queue) {
        IncomingCall ended = running.remove(Thread.currentThread());
        if (ended != null && !ended.dropped) {
            open.decrementAndGet();
        }
        IncomingCall call = queue.waiting.poll();
        if (call == null) {
            if (--queue.workers == 0) {
                queues.remove(queue.key);
            }
        } else {
            running.put(Thread.currentThread(), call);
            queue.waitingBytes -= call.message.data().byteSize();
        }
        return Optional.ofNullable(call);
    }

    boolean isCalledByFunction() {
        return running.containsKey(Thread.currentThread());
    }

    /** Waits for all calls but the caller's own, until none ends within the timeout. The port must be closed. */
    void finish(Duration timeout) {
        IncomingCall own = running.get(Thread.currentThread());
        if (own != null && own.message.isPut()) {
            // The puts behind the caller's own could start only after the caller has returned.
            QueueKey key = new QueueKey(own.message.call().peer(), true);
            progress.run(() -> refuseWaiting(Objects.requireNonNull(queues.get(key))));
        }
        int left = own == null ? 0 : 1;
        while (true) {

            dropOrphans();
            int now = open.get();
            BooleanSupplier changed = () -> open.get() < now
                    || stopped
                    || running.values().stream()
                            .anyMatch(call -> !call.equals(own) && !call.dropped && call.isOrphaned());
            if (now <= left || stopped || !progress.await(changed, timeout.toNanos(), false)) {
                return;
            }
        }
    }

    /** Drops and interrupts the gets of failed origins, except the caller's own. The port must be closed. */
    private void dropOrphans() {
        List<Thread> orphans = new ArrayList<>();
        progress.run(() -> {
            for (CallQueue queue : queues.values()) {
                if (!queue.waiting.isEmpty() && queue.waiting.element().isOrphaned()) {
                    open.addAndGet(-queue.waiting.size());
                    queue.waiting.clear();
                }
            }
            running.forEach((thread, call) -> {
                if (call.isOrphaned() && !call.dropped && !thread.equals(Thread.currentThread())) {
                    call.dropped = true;
                    open.decrementAndGet();
                    orphans.add(thread);
                }
            });
        });
        orphans.forEach(Thread::interrupt);
    }

    /** Caller holds the progress lock. */
    private void refuseWaiting(CallQueue queue) {
        Fault fault = new Fault(ErrorCode.NOT_FOUND, label + " was unregistered before the request's turn came");
        queue.waiting.forEach(call -> refuse(call, fault));
        open.addAndGet(-queue.waiting.size());
        queue.waiting.clear();
    }

    /** Caller holds the progress lock. */
    private void refuse(IncomingCall call, Fault fault) {
        if (!call.isOrphaned() && lost.putIfAbsent(call, fault) == null) {
            call.origin.refuse(call.replyTag, fault);
        }
    }

    /** Refuses all calls but the caller's own, and ends the threads. The port must be closed. */
    void stop() {
        dropOrphans();
        progress.run(() -> queues.values().forEach(this::refuseWaiting));
        int own = isCalledByFunction() ? 1 : 0;
        threads.shutdown();
        try {
            // An abandoned member can send no reply, so it does not wait for the functions.
            boolean canReply = mesh.target(mesh.members().self()).refusal() == null;
            progress.await(() -> open.get() <= own || stopped, canReply ? STOP_GRACE_NS : 0, false);
        } finally {
            progress.call(this::refuseRunning).forEach(Thread::interrupt);
        }
    }

    /** Caller holds the progress lock. Refuses the running calls, and returns their threads. */
    private List<Thread> refuseRunning() {
        Fault fault = new Fault(ErrorCode.OUTCOME_UNKNOWN, label + " was unregistered while its function ran");
        Map<Thread, IncomingCall> others = new HashMap<>(stopped ? Map.of() : running);
        others.remove(Thread.currentThread());
        others.values().forEach(call -> refuse(call, fault));
        stopped = true;
        return List.copyOf(others.keySet());
    }

    /** Call it once, after {@link #stop()}. Returns one fault that names the lost calls, and frees their data. */
    Optional<Fault> takeLosses() {
        return progress.call(() -> {
            Optional<Fault> losses = lost.isEmpty() && unbound == 0 ? Optional.empty() : Optional.of(describeLosses());
            lost.clear();
            return losses;
        });
    }

    private Fault describeLosses() {
        long unstarted = lost.values().stream()
                .filter(fault -> fault.code() == ErrorCode.NOT_FOUND)
                .count();
        String named = Stream.concat(
                        List.copyOf(lost.keySet()).reversed().stream().map(call -> call.message.toString()),
                        unboundNames.stream())
                .limit(NAMES_SHOWN)
                .collect(Collectors.joining(", ", "", lost.size() + unbound > NAMES_SHOWN ? " and more" : ""));
        List<String> kinds = new ArrayList<>();
        if (!lost.isEmpty()) {
            kinds.add((lost.size() - unstarted) + " running and " + unstarted + " waiting");
        }
        if (unbound > 0) {
            kinds.add(unbound + " whose binding was closed before their turn");
        }
        return new Fault(
                unstarted == lost.size() ? ErrorCode.CLOSED : ErrorCode.OUTCOME_UNKNOWN,
                label + " was closed with requests that could not end, " + String.join(", and ", kinds) + ": " + named);
    }

    /** A call that has arrived. The origin uses the first answer and ignores any other. Thread-safe. */
    private final class IncomingCall {
        /** A longer reply goes through the ring, whose flow control limits the replies in flight. */
        private static final int SMALL_REPLY_BYTES = 4096;

        final CallMessage message;
        /** Whether a function was bound for it when it arrived. */
        final boolean hadFunction;
        /** Whether a close has dropped it because its origin failed. Written with the progress lock held. */
        volatile boolean dropped;

        private final Target origin;
        private final long replyTag;

        IncomingCall(Target origin, CallMessage message, long replyTag) {
            this.origin = origin;
            this.message = message;
            this.replyTag = replyTag;
            hadFunction = functions.find(message) != null;
        }

        /** Replies. For a long reply, it waits until the origin has it, and throws if that fails. */
        void reply(byte[] body) {

            if (body.length <= SMALL_REPLY_BYTES || origin.hasFailed()) {
                origin.reply(replyTag, body);
                return;
            }
            Promise<Long> arrived = new Promise<>(progress);
            origin.replyInOrder(replyTag, body, arrived.completion(result -> result));
            arrived.join();
        }

        /** Says whether it is a get whose origin has failed, so that nothing is lost with it. */
        boolean isOrphaned() {
            return !message.isPut() && origin.hasFailed();
        }
    }
}
