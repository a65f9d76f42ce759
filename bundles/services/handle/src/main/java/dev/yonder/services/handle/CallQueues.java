package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Port;
import dev.yonder.core.Progress;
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
import java.util.function.Function;
import java.util.function.Predicate;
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
    private final Predicate<CallMessage> hasFunction;
    private final Function<CallMessage, byte[]> server;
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

    /**
     * Takes a test for the role, and what runs a call on a thread that may block. That gives the reply, or throws a
     * {@link YonderException}: {@code NOT_FOUND} only if there is no function.
     */
    CallQueues(Lease lease, HandleName name, Predicate<CallMessage> hasFunction, Function<CallMessage, byte[]> server) {
        this.lease = lease;
        this.mesh = lease.mesh();
        this.progress = lease.progress();
        this.name = name;
        this.hasFunction = hasFunction;
        this.server = server;
    }

    @Override
    public void receive(Target source, long tag, byte[] body) {
        CallMessage message = new CallMessage(source.serial(), body);
        Lane lane = lanes.computeIfAbsent(new LaneKey(source.serial(), message.isPut), _ -> new Lane());
        if (lane.waiting.size() >= MAX_WAITING || lane.waitingBytes + message.data.byteSize() > MAX_WAITING_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "%d %s of rank %d, with %d bytes, already wait for %s; the limits are %d and %d bytes"
                            .formatted(
                                    lane.waiting.size(),
                                    message.isPut ? "puts" : "gets",
                                    source.serial(),
                                    lane.waitingBytes,
                                    name.label(),
                                    MAX_WAITING,
                                    MAX_WAITING_BYTES));
        }
        if (lane.workers < (message.isPut ? 1 : GETS_AT_ONCE)) {
            addWorker(lane);
        }
        lane.waiting.add(new IncomingCall(lease, source, message, tag, hasFunction.test(message)));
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
        while (true) {
            Optional<IncomingCall> next = progress.call(() -> takeNext(lane));
            if (next.isEmpty()) {
                return;
            }
            answer(next.get());
            // One function's interrupt is not the next one's.
            boolean _ = Thread.interrupted();
        }
    }

    private void answer(IncomingCall call) {
        try {
            call.reply(server.apply(call.message));
        } catch (YonderException e) {
            if (e.code() == ErrorCode.NOT_FOUND && call.hadFunction && !call.isUnwanted()) {
                progress.run(() -> {
                    if (unbound++ < NAMES_SHOWN) {
                        unboundNames.add(call.message.toString());
                    }
                });
            }
            call.refuse(Fault.of(e));
        } catch (RuntimeException | Error e) {
            // Even describing what a function threw can throw.
            call.refuse(new Fault(
                    ErrorCode.HANDLER_FAILED,
                    "a function of " + name.label() + " failed: " + e.getClass().getName()));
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
            progress.run(() ->
                    refuseWaiting(Objects.requireNonNull(lanes.get(new LaneKey(own.message.call.origin(), true)))));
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
            call.refuse(fault);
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
}
