package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.control.Monitor;
import dev.yonder.core.link.Connection;
import dev.yonder.core.member.Cause;
import dev.yonder.core.member.Events;
import dev.yonder.core.progress.Engine;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Inbox;
import dev.yonder.core.wire.PeerStream;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The operations on their way to one rank, which may be this one. They start and end in the order of the ring, so a flush
 * only has to wait for a count. One on mapped memory is carried out here, once those before it have ended; any other is
 * sent, and ends with its acknowledgement.
 */
final class PeerRoute extends Route implements Connection.Owner {
    final int peer;
    /** How many operations have been wholly sent or carried out. */
    final AtomicLong started = new AtomicLong();
    /** How many have left this process and let go of their buffers. */
    final AtomicLong released = new AtomicLong();
    /** The direct lane's counters while it is open. */
    private volatile @Nullable RouteCounters lane;

    volatile boolean sharesMemory;
    /** Why it takes no operations: for good once the peer has failed, and for now while no backend is left. */
    volatile @Nullable Fault refusal;
    /** The transport that carries it, or null while none does. */
    volatile @Nullable String transport;

    // Under the role.
    private final Routes routes;
    private final @Nullable Operation[] queue = new Operation[CREDITS];
    private final Map<String, RouteCounters> countersByTransport = new LinkedHashMap<>();
    private final @Nullable Wire wire;
    private RouteCounters counters = new RouteCounters();
    private String countedAs = "none";
    private long queued;
    /** The stream's number for the oldest operation that was sent and has not ended. */
    private long firstOnWire;

    private boolean retry;
    private boolean closed;

    private record Wire(PeerStream stream, Connection connection, Sender sender, Receiver receiver) {}

    PeerRoute(Routes routes, int peer) {
        super(routes.engine);
        this.routes = routes;
        this.peer = peer;
        if (peer == routes.roster.rank()) {
            wire = null;
            onLinked("self", true, false);
        } else {
            PeerStream stream = new PeerStream(new Inbox(memory -> routes.arenas.find(memory) != null));
            Connection connection = routes.links.connect(peer, stream, this);
            Sender sender = new Sender(stream.outbox, routes.arenas);
            wire = new Wire(
                    stream,
                    connection,
                    sender,
                    new Receiver(this, connection, sender, new Responder(routes, peer, stream), stream));
        }
    }

    /** Any thread: returns the lane's counters if the caller may touch mapped memory itself, since nothing is queued. */
    @Nullable
    RouteCounters openLane() {
        RouteCounters open = lane;
        return open != null && isIdle() ? open : null;
    }

    boolean isIdle() {
        return completed.get() == submitted.get();
    }

    /** Any thread: waits until one of this route's counts covers every operation submitted so far. */
    void awaitAll(AtomicLong count) {
        long goal = submitted.get();
        routes.ring.drain();
        for (int idle = 0; count.get() < goal; ) {
            idle = engine.help(idle);
            if (idle == Engine.PARK) {
                engine.await(() -> count.get() >= goal);
            }
        }
    }

    @Override
    Operation accept(Operation operation) {
        boolean first = queued == completed.getPlain();
        if (first && refusal == null && operation.fault == null && isLocal(operation) && runHere(operation)) {
            queued++;
            finish(operation);
            return operation;
        }
        int slot = (int) (queued++ & (CREDITS - 1));
        Operation spare = queue[slot];
        queue[slot] = operation;
        startWaiting();
        return spare == null ? new Operation() : spare;
    }

    private Operation at(long number) {
        return Objects.requireNonNull(queue[(int) (number & (CREDITS - 1))]);
    }

    private boolean isLocal(Operation operation) {
        return wire == null
                || operation.way == Operation.Way.MAPPED
                || (operation.way == Operation.Way.UNSTARTED && operation.mapped != null && sharesMemory);
    }

    private boolean runHere(Operation operation) {
        if (!isMine(operation)) {
            return false;
        }
        operation.way = Operation.Way.MAPPED;
        return routes.localAccess.step(operation);
    }

    private static boolean isMine(Operation operation) {
        Thread owner = operation.owner;
        if (owner == null || owner == Thread.currentThread()) {
            return true;
        }
        LockSupport.unpark(owner);
        return false;
    }

    /** Starts operations in order until one cannot go on, and returns how many moved. */
    private int startWaiting() {
        int work = 0;
        retry = false;
        while (started.getPlain() < queued) {
            Operation operation = at(started.getPlain());
            boolean oldest = started.getPlain() == completed.getPlain();
            long before = operation.done;
            if (operation.way != Operation.Way.WIRE
                    && (refusal != null || operation.fault != null || isLocal(operation))) {
                if (!oldest) {
                    break;
                }
                if (refusal != null) {
                    operation.fail(refusal);
                }
                if (operation.fault == null && !runHere(operation)) {
                    retry = true;
                    return work + (operation.done == before ? 0 : 1);
                }
                finish(operation);
            } else if (send(operation)) {
                started.setRelease(started.getPlain() + 1);
            } else {
                return work + (operation.done == before ? 0 : 1);
            }
            work++;
        }
        return work;
    }

    private boolean send(Operation operation) {
        Wire open = Objects.requireNonNull(wire);
        if (operation.way == Operation.Way.UNSTARTED && !open.connection.isOpen()) {
            return false;
        }
        if (!open.sender.hasRoom(operation)) {
            return false;
        }
        retry = !isMine(operation);
        return !retry && open.sender.send(operation);
    }

    private void finish(Operation operation) {
        if (operation.kind != Operation.Kind.MESSAGE) {
            counters.ringOperations.incrementPlain();
            counters.ringBytes.setPlain(counters.ringBytes.getPlain() + operation.length);
        }
        if (operation.fault != null) {
            counters.errors.incrementPlain();
        }
        long count = completed.getPlain() + 1;
        end(operation);
        if (started.getPlain() < count) {
            started.setRelease(count);
        }
        if (released.getPlain() < count) {
            released.setRelease(count);
        }
    }

    /** Takes one turn. */
    int work() {
        int work = startWaiting();
        if (wire != null && wire.connection.exchange()) {
            work++;
            if (!wire.stream.outbox.hasUnsent()) {
                releaseSent();
            }
        }
        return work;
    }

    private void releaseSent() {
        long count = released.getPlain();
        while (count < started.getPlain()
                && !at(count).lent
                && at(count).destination == null
                && at(count).kind != Operation.Kind.ATOMIC) {
            count++;
        }
        released.setRelease(count);
    }

    /** Says whether it has work that no doorbell will announce. */
    boolean isBusy() {
        return retry || (wire != null && wire.connection.isBusy());
    }

    /** Returns an operation that the peer's reply names. */
    Operation sent(long number) throws ProtocolException {
        long index = number - firstOnWire;
        if (index < 0
                || index >= queued - completed.getPlain()
                || at(completed.getPlain() + index).way != Operation.Way.WIRE) {
            throw new ProtocolException("a reply to operation " + number + ", which is not in flight");
        }
        return at(completed.getPlain() + index);
    }

    /** Ends the operations that the peer has done. */
    void acknowledge(long done) throws ProtocolException {
        if (done > firstOnWire + started.getPlain() - completed.getPlain()) {
            throw new ProtocolException("an acknowledgement of " + done + " operations, more than were sent");
        }
        for (; firstOnWire < done; firstOnWire++) {
            Operation operation = at(completed.getPlain());
            Objects.requireNonNull(wire).sender.received(operation, operation.awaited);
            finish(operation);
        }
    }

    /** Puts a message straight into the stream, where it waits for a link as long as it must. Nobody hears how it fares. */
    void note(long port, long tag, byte[] body) {
        if (wire == null) {
            engine.post(() -> routes.ports.deliver(peer, port, tag, body));
        } else if (!closed) {
            wire.stream.outbox.addBytes(FrameKind.MESSAGE, false, port, tag, body);
            wire.stream.acknowledgeSoon();
        }
    }

    /** Returns the count of ended operations at which none is left that uses the scope's memory. */
    long lastUseOf(MemorySegment.Scope scope) {
        long count = queued;
        while (count > completed.getPlain() && !at(count - 1).uses(scope)) {
            count--;
        }
        return count;
    }

    Connection connection() {
        return Objects.requireNonNull(wire).connection;
    }

    @Override
    public FrameHandler frames() {
        return Objects.requireNonNull(wire).receiver;
    }

    @Override
    public boolean hasInFlight() {
        return completed.getPlain() < queued && at(completed.getPlain()).way == Operation.Way.WIRE;
    }

    @Override
    public void onLinked(String name, boolean mapsMemory, boolean repaired) {
        if (repaired) {
            counters.errors.incrementPlain();
        }
        boolean swapped = !countersByTransport.isEmpty();
        counters = countersByTransport.computeIfAbsent(name, _ -> new RouteCounters());
        countedAs = name;
        if (swapped) {
            counters.swaps.incrementPlain();
        }
        refusal = null;
        sharesMemory = mapsMemory;
        lane = mapsMemory && routes.direct ? counters : null;
        transport = name;
    }

    @Override
    public void onUnlinked() {
        transport = null;
    }

    @Override
    public void onStranded() {
        lane = null;
        sharesMemory = false;
    }

    @Override
    public void onNoBackend(Fault fault) {
        if (refusal != null) {
            return;
        }
        Events.fault(peer, "backend", fault.text());
        if (hasInFlight() || Objects.requireNonNull(wire).stream.outbox.hasExtents()) {
            // Their bytes cannot be taken back out of the stream, so the stream must never resume.
            sever(fault);
        } else {
            refusal = fault;
            startWaiting();
        }
        routes.ports.unreachable(fault);
    }

    @Override
    public void onBackendInSight() {
        refusal = null;
    }

    @Override
    public void sever(Fault why) {
        close(why, new Fault(ErrorCode.OUTCOME_UNKNOWN, "the link broke under it, and " + why.text(), peer));
        routes.roster.suspect(peer, Cause.SEVERED);
    }

    /** Takes in what a peer that has gone had sent. */
    void drain() {
        if (wire != null) {
            wire.connection.drain();
        }
    }

    /** Fails everything, now and later. Operations that had been sent get the second fault. */
    void close(Fault unsent, Fault inFlight) {
        closed = true;
        refusal = unsent;
        if (wire != null) {
            wire.connection.close();
        }
        onUnlinked();
        onStranded();
        while (completed.getPlain() < queued) {
            Operation operation = at(completed.getPlain());
            operation.fail(operation.way == Operation.Way.WIRE ? inFlight : unsent);
            finish(operation);
        }
    }

    List<Monitor.RouteState> states() {
        Fault refused = refusal;
        String state = refused == null
                ? (transport == null ? "connecting" : "up")
                : refused.code() == ErrorCode.NO_BACKEND ? "no-backend" : "failed";
        String why = refused != null ? refused.text() : wire == null ? "" : wire.connection.why();
        Map<String, RouteCounters> rows =
                countersByTransport.isEmpty() ? Map.of(countedAs, counters) : countersByTransport;
        return rows.entrySet().stream()
                .map(row -> {
                    RouteCounters counts = row.getValue();
                    return new Monitor.RouteState(
                            peer,
                            row.getKey(),
                            row.getKey().equals(transport),
                            state,
                            why,
                            counts.ringOperations.get(),
                            counts.directOperations(),
                            counts.bytes(),
                            counts == counters ? submitted.get() - completed.get() : 0,
                            counts.errors.get(),
                            counts.swaps.get());
                })
                .toList();
    }
}
