package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Port;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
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
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Takes one handle's calls off the progress role and runs them. Each origin has a lane for its puts and one for its gets, so
 * a slow function holds up no other origin. The threads are platform threads, since a function that computes, or blocks in
 * native code, would keep a virtual thread's carrier from the others.
 */
final class CallQueues implements Port {
    private static final int MAX_WAITING = 65_536;
    private static final long MAX_WAITING_BYTES = 128 << 20;
    private static final int GETS_AT_ONCE = 64;
    /** The least that running functions are given before they are interrupted. */
    private static final long STOP_GRACE_NS = 1_000_000_000;

    private static final int NAMES_SHOWN = 4;

    private final Lease lease;
    private final Mesh mesh;
    private final Progress progress;
    private final HandleName name;
    private final RankRegistration registration;
    private final ExecutorService threads = BackendThreads.newPool("yonder-function");
    private final Map<Thread, IncomingCall> running = new ConcurrentHashMap<>();
    /** Under the role. */
    private final Map<LaneKey, Lane> lanes = new HashMap<>();

    /** The calls that were given up, with their faults. Under the role. */
    private final Map<IncomingCall, Fault> lost = new LinkedHashMap<>();

    /** How many calls had a function when they arrived, and none at their turn. Under the role. */
    private long unbound;
    /** The first few of those. Under the role. */
    private final List<String> unboundNames = new ArrayList<>();

    /** How many calls wait or run, apart from dropped ones. Changed under the role. */
    private final AtomicInteger open = new AtomicInteger();

    private volatile boolean stopped;

    private record LaneKey(int origin, boolean isPut) {}

    /** Under the role. */
    private static final class Lane {
        final Queue<IncomingCall> waiting = new ArrayDeque<>();
        long waitingBytes;
        int workers;
    }

    CallQueues(Lease lease, HandleName name, RankRegistration registration) {
        this.lease = lease;
        this.mesh = lease.mesh();
        this.progress = lease.progress();
        this.name = name;
        this.registration = registration;
    }

    @Override
    public void receive(Target source, long tag, byte[] body) {
        CallMessage message = new CallMessage(source.serial(), body);
        Lane lane = lanes.computeIfAbsent(new LaneKey(source.serial(), message.isPut), _ -> new Lane());
        if (lane.waiting.size() >= MAX_WAITING || lane.waitingBytes + message.data.byteSize() > MAX_WAITING_BYTES) {
            String text = "%d %s of rank %d, with %d bytes, already wait for %s"
                    .formatted(
                            lane.waiting.size(),
                            message.isPut ? "puts" : "gets",
                            source.serial(),
                            lane.waitingBytes,
                            name.label());
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    text + "; the limits are " + MAX_WAITING + " and " + MAX_WAITING_BYTES + " bytes");
        }
        if (lane.workers < (message.isPut ? 1 : GETS_AT_ONCE)) {
            addWorker(lane);
        }
        lane.waiting.add(new IncomingCall(source, message, tag));
        open.incrementAndGet();
        lane.waitingBytes += message.data.byteSize();
    }

    private void addWorker(Lane lane) {
        try {
            threads.execute(lease.awaitedByClose(() -> work(lane)));
            lane.workers++;
        } catch (OutOfMemoryError e) {
            throw new YonderException(ErrorCode.NO_RESOURCES, "no thread for a function: " + e.getMessage());
        }
    }

    private void work(Lane lane) {
        for (Optional<IncomingCall> next; (next = progress.call(() -> takeNext(lane))).isPresent(); ) {
            answer(next.get());
            // One function's interrupt is not the next one's.
            boolean _ = Thread.interrupted();
        }
    }

    private void answer(IncomingCall call) {
        try {
            call.reply(registration.serve(call.message));
        } catch (YonderException e) {
            if (e.code() == ErrorCode.NOT_FOUND && call.hadFunction && !call.isUnwanted()) {
                progress.run(() -> {
                    if (unbound++ < NAMES_SHOWN) {
                        unboundNames.add(call.message.toString());
                    }
                });
            }
            call.origin.refuse(call.replyTag, Fault.of(e));
        } catch (RuntimeException | Error e) {
            // Even describing what a function threw can throw.
            call.origin.refuse(
                    call.replyTag,
                    new Fault(
                            ErrorCode.HANDLER_FAILED,
                            "a function of " + name.label() + " failed: "
                                    + e.getClass().getName()));
        }
    }

    /** Under the role, for the calling worker, which has ended its last call. */
    private Optional<IncomingCall> takeNext(Lane lane) {
        IncomingCall ended = running.remove(Thread.currentThread());
        if (ended != null && !ended.dropped) {
            open.decrementAndGet();
        }
        IncomingCall call = lane.waiting.poll();
        if (call == null) {
            lane.workers--;
        } else {
            running.put(Thread.currentThread(), call);
            lane.waitingBytes -= call.message.data.byteSize();
        }
        return Optional.ofNullable(call);
    }

    boolean isCalledByFunction() {
        return running.containsKey(Thread.currentThread());
    }

    /** Off the role, once the port is closed: runs the calls, except the caller's own, for as long as they keep ending. */
    void finish(Duration patience) {
        IncomingCall own = running.get(Thread.currentThread());
        if (own != null && own.message.isPut) {
            // They could start only after the caller has returned.
            LaneKey key = new LaneKey(own.message.call.origin(), true);
            progress.run(() -> refuseWaiting(Objects.requireNonNull(lanes.get(key))));
        }
        int left = own == null ? 0 : 1;
        while (true) {
            int failures = mesh.failures();
            dropUnwanted();
            int now = open.get();
            BooleanSupplier changed = () -> open.get() < now || stopped || mesh.failures() != failures;
            if (now <= left || stopped || !progress.await(changed, patience.toNanos(), false)) {
                return;
            }
        }
    }

    /** Off the role, once the port is closed: forgets the gets of failed origins, except the caller's own, and interrupts them. */
    private void dropUnwanted() {
        List<Thread> unwanted = new ArrayList<>();
        progress.run(() -> {
            for (Lane lane : lanes.values()) {
                if (!lane.waiting.isEmpty() && lane.waiting.element().isUnwanted()) {
                    open.addAndGet(-lane.waiting.size());
                    lane.waiting.clear();
                }
            }
            running.forEach((thread, call) -> {
                if (call.isUnwanted() && !call.dropped && !thread.equals(Thread.currentThread())) {
                    call.dropped = true;
                    open.decrementAndGet();
                    unwanted.add(thread);
                }
            });
        });
        unwanted.forEach(Thread::interrupt);
    }

    /** Under the role. */
    private void refuseWaiting(Lane lane) {
        Fault fault = new Fault(ErrorCode.NOT_FOUND, name.label() + " was unregistered before the request's turn came");
        lane.waiting.forEach(call -> giveUp(call, fault));
        open.addAndGet(-lane.waiting.size());
        lane.waiting.clear();
    }

    /** Under the role. */
    private void giveUp(IncomingCall call, Fault fault) {
        if (!call.isUnwanted() && lost.putIfAbsent(call, fault) == null) {
            call.origin.refuse(call.replyTag, fault);
        }
    }

    /** Off the role, once the port is closed: gives up the calls, except the caller's own, and ends the threads. */
    void stop() {
        dropUnwanted();
        progress.run(() -> lanes.values().forEach(this::refuseWaiting));
        int own = isCalledByFunction() ? 1 : 0;
        threads.shutdown();
        try {
            // An abandoned member can send no reply, so it does not wait for the functions.
            boolean canReply = mesh.target(mesh.serial()).refusal() == null;
            progress.await(() -> open.get() <= own || stopped, canReply ? STOP_GRACE_NS : 0, false);
        } finally {
            progress.call(this::giveUpRunning).forEach(Thread::interrupt);
        }
    }

    /** Under the role. Returns their threads. */
    private List<Thread> giveUpRunning() {
        Fault fault = new Fault(ErrorCode.OUTCOME_UNKNOWN, name.label() + " was unregistered while its function ran");
        Map<Thread, IncomingCall> others = new HashMap<>(stopped ? Map.of() : running);
        others.remove(Thread.currentThread());
        others.values().forEach(call -> giveUp(call, fault));
        stopped = true;
        return List.copyOf(others.keySet());
    }

    /** Off the role, after {@link #stop()}: returns the failure that names the calls that were lost, and forgets them. */
    Optional<Fault> takeLosses() {
        return progress.call(() -> {
            Optional<Fault> losses = lost.isEmpty() && unbound == 0 ? Optional.empty() : Optional.of(describeLosses());
            lost.clear();
            unbound = 0;
            unboundNames.clear();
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
                name.label() + " was closed with requests that could not end, " + String.join(", and ", kinds) + ": "
                        + named);
    }

    /** A request to a function, at the owner. The origin heeds the first answer, and ignores any other. Thread-safe. */
    private final class IncomingCall {
        /** A longer reply goes through the ring, whose windows keep replies from piling up in the stream. */
        private static final int SMALL_REPLY_BYTES = 4096;

        final CallMessage message;
        /** Whether a function was in place for it when it arrived. */
        final boolean hadFunction;
        /** Whether a close has written it off, as a get whose origin has failed. Under the role. */
        boolean dropped;

        private final Target origin;
        private final long replyTag;

        IncomingCall(Target origin, CallMessage message, long replyTag) {
            this.origin = origin;
            this.message = message;
            this.replyTag = replyTag;
            hadFunction = registration.hasFunction(message);
        }

        /** Off the role. It waits until a long reply has arrived, and throws if it cannot. */
        void reply(byte[] body) {

            if (body.length <= SMALL_REPLY_BYTES) {
                origin.reply(replyTag, body);
                return;
            }
            Promise<Long> arrived = new Promise<>(progress);
            origin.replyInOrder(replyTag, body, arrived.completion(result -> result));
            arrived.join();
        }

        /** Says whether it is a get whose origin has failed, so that nothing is lost with it. */
        boolean isUnwanted() {
            return !message.isPut && mesh.hasFailed(origin.serial());
        }
    }
}
