package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Parts;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.route.Port;
import dev.yonder.spi.BackendThreads;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;

/**
 * Takes one handle's calls off the progress role and runs them. Each origin has a lane for its puts and one for its gets, so
 * a slow function holds up no other origin. The threads are platform threads, since a function that computes, or blocks in
 * native code, would keep a virtual thread's carrier from the others.
 */
final class CallQueues implements Port {
    private static final int MAX_WAITING = 65_536;
    private static final long MAX_WAITING_BYTES = 128 << 20;
    private static final int GETS_AT_ONCE = 64;
    private static final long STOP_GRACE_NS = 1_000_000_000;

    private final Parts parts;
    private final HandleName name;
    private final Function<CallMessage, byte[]> server;
    private final ExecutorService threads = BackendThreads.newPool("yonder-function");
    private final Map<Thread, IncomingCall> running = new ConcurrentHashMap<>();
    /** Under the role. */
    private final Map<LaneKey, Lane> lanes = new HashMap<>();

    private record LaneKey(int origin, boolean isPut) {}

    /** Under the role. */
    private static final class Lane {
        final Queue<IncomingCall> waiting = new ArrayDeque<>();
        long waitingBytes;
        int workers;
    }

    /** Takes what runs a call, on a thread that may block: it gives the reply, or throws a {@link YonderException}. */
    CallQueues(Parts parts, HandleName name, Function<CallMessage, byte[]> server) {
        this.parts = parts;
        this.name = name;
        this.server = server;
    }

    @Override
    public void receive(int source, long tag, byte[] body) {
        CallMessage message = new CallMessage(source, body);
        Lane lane = lanes.computeIfAbsent(new LaneKey(source, message.isPut), _ -> new Lane());
        if (lane.waiting.size() >= MAX_WAITING || lane.waitingBytes + message.data.byteSize() > MAX_WAITING_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "%d %s of rank %d, with %d bytes, already wait for %s; the limits are %d and %d bytes"
                            .formatted(
                                    lane.waiting.size(),
                                    message.isPut ? "puts" : "gets",
                                    source,
                                    lane.waitingBytes,
                                    name.label(),
                                    MAX_WAITING,
                                    MAX_WAITING_BYTES));
        }
        if (lane.workers < (message.isPut ? 1 : GETS_AT_ONCE)) {
            addWorker(lane);
        }
        lane.waiting.add(new IncomingCall(parts, message, tag));
        lane.waitingBytes += message.data.byteSize();
    }

    private void addWorker(Lane lane) {
        try {
            threads.execute(() -> work(lane));
            lane.workers++;
        } catch (OutOfMemoryError e) {
            throw new YonderException(ErrorCode.NO_RESOURCES, "no thread for a function: " + e.getMessage());
        }
    }

    private void work(Lane lane) {
        while (true) {
            Optional<IncomingCall> next = parts.engine().call(() -> takeNext(lane));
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
        IncomingCall call = lane.waiting.poll();
        if (call == null) {
            running.remove(Thread.currentThread());
            lane.workers--;
        } else {
            running.put(Thread.currentThread(), call);
            lane.waitingBytes -= call.message.data.byteSize();
        }
        return Optional.ofNullable(call);
    }

    /** Under the role, once the port is closed. */
    void refuseWaiting() {
        Fault fault = new Fault(ErrorCode.NOT_FOUND, name.label() + " was unregistered before the request's turn came");
        for (Lane lane : lanes.values()) {
            lane.waiting.forEach(call -> call.refuse(fault));
            lane.waiting.clear();
        }
    }

    /** Off the role, after {@link #refuseWaiting()}: ends the running calls, except the caller's own, and the threads. */
    void stop() {
        Thread caller = Thread.currentThread();
        int own = running.containsKey(caller) ? 1 : 0;
        threads.shutdown();
        try {
            parts.engine().await(() -> running.size() == own, STOP_GRACE_NS, false);
        } finally {
            Fault fault =
                    new Fault(ErrorCode.OUTCOME_UNKNOWN, name.label() + " was unregistered while its function ran");
            running.forEach((thread, call) -> {
                if (!thread.equals(caller)) {
                    call.refuse(fault);
                    thread.interrupt();
                }
            });
        }
    }
}
