package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.link.Connection;
import dev.yonder.core.member.Events;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.memory.Adapter;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.rdma.NicAtomics;
import dev.yonder.core.rdma.RdmaTransfers;
import dev.yonder.core.rdma.RemoteKeys;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.ring.Route;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Inbox;
import dev.yonder.core.wire.PeerStream;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The queue of operations for one member, which may be this one. They start and complete in the order of the ring, so a flush
 * only waits for a count. The caller holds the progress lock unless noted. An operation takes one of three paths:
 *
 * <ul>
 *   <li>{@link LocalAccess} carries it out on mapped memory, once those before it have completed.
 *   <li>The {@link Sender} writes it to the stream as frames, and the peer's acknowledgement completes it.
 *   <li>{@link RdmaTransfers} posts it to an adapter, and its last transfer completes it.
 * </ul>
 */
public final class PeerRoute extends Route implements Connection.Owner {
    public final Routes routes;
    public final int peer;
    /** How many operations have been wholly sent or carried out. */
    private final AtomicLong started = new AtomicLong();
    /** How many have left this process and released their buffers. */
    private final AtomicLong released = new AtomicLong();
    /** The direct lane's counters while it is open. */
    private volatile @Nullable RouteCounters lane;

    public volatile boolean sharesMemory;
    /** Why it takes no operations: for good once the peer has failed, and for now while no backend is left. */
    public volatile @Nullable Fault refusal;
    /** The transport that carries it, or null while none does. */
    public volatile @Nullable String transport;

    // Guarded by the progress lock.

    private final @Nullable Operation[] queue = new Operation[CREDITS];
    /** Completed operations, kept for reuse. */
    private final ArrayDeque<Operation> spares = new ArrayDeque<>();

    private final Map<String, RouteCounters> countersByTransport = new LinkedHashMap<>();
    private final @Nullable Wire wire;
    private @Nullable RdmaTransfers rdma;
    private NicAtomics.Call nicCall = new NicAtomics.Call();
    private RouteCounters counters = new RouteCounters();
    private long queued;
    /** The stream's number for the oldest operation that was sent and has not ended. */
    private long firstOnWire;

    private boolean retry;
    private boolean closed;

    public enum Stage {
        STARTED,
        RELEASED,
        COMPLETED
    }

    private record Wire(PeerStream stream, Connection connection, Sender sender, Receiver receiver) {}

    PeerRoute(Routes routes, int peer) {
        super(routes.engine);
        this.routes = routes;
        this.peer = peer;
        if (peer == routes.peers.self()) {
            wire = null;
            onLinked("self", true, false);
        } else {
            PeerStream stream = new PeerStream(new Inbox(memory -> routes.memory.arenas.find(memory) != null));
            Connection connection = routes.links.connect(peer, stream, this);
            Sender sender = new Sender(stream.outbox, routes.memory.arenas);
            wire = new Wire(stream, connection, sender, new Receiver(this, connection, sender, stream));
        }
    }

    /** Any thread: returns the lane's counters if the caller may touch mapped memory itself, since nothing is queued. */
    public @Nullable RouteCounters openLane() {
        RouteCounters open = lane;
        return open != null && isIdle() ? open : null;
    }

    /** Any thread: says whether the direct lane is open to what need not follow the queued operations. */
    public boolean hasLane() {
        return lane != null;
    }

    /** Returns the stream to another member. */
    public PeerStream stream() {
        return Objects.requireNonNull(wire).stream;
    }

    public boolean isIdle() {
        return completed == submitted;
    }

    /** Any thread: waits until every operation submitted so far has reached the stage. */
    public void awaitAll(Stage stage) {
        long goal = submitted;
        routes.ring.drain();
        for (int idle = 0; reached(stage) < goal; ) {
            idle = engine.help(idle);
            if (idle == Progress.PARK) {
                engine.await(() -> reached(stage) >= goal);
            }
        }
    }

    private long reached(Stage stage) {
        return stage == Stage.COMPLETED ? completed : stage == Stage.RELEASED ? released.get() : started.get();
    }

    @Override
    protected Operation accept(Operation operation) {
        boolean first = queued == completed;
        if (first && refusal == null && operation.fault == null && isLocal(operation) && runHere(operation)) {
            queued++;
            finish(operation);
            return operation;
        }
        return enqueue(operation);
    }

    private Operation enqueue(Operation operation) {
        Operation spare = spares.isEmpty() ? new Operation() : spares.removeLast();
        queue[slotOf(queued++)] = operation;
        startWaiting();
        return spare;
    }

    private Operation at(long number) {
        return Objects.requireNonNull(queue[slotOf(number)]);
    }

    private static int slotOf(long number) {
        return (int) (number & (CREDITS - 1));
    }

    private boolean isLocal(Operation operation) {
        return wire == null
                || operation.path == Operation.Path.MAPPED
                || (operation.path == Operation.Path.UNSTARTED
                        && operation.mapped != null
                        && sharesMemory
                        && (!operation.onNic || routes.nicAtomics.reaches(operation.mappedBlock)));
    }

    private boolean runHere(Operation operation) {
        if (!operation.isThisThreads()) {
            return false;
        }
        try {
            if (!operation.onNic && routes.localAccess.step(operation)) {
                return true;
            }
            operation.path = Operation.Path.MAPPED;
            return operation.onNic && runOnOwnAdapter(operation);
        } catch (RuntimeException | Error e) {
            failOn(operation, e);
            return true;
        }
    }

    private void failOn(Operation operation, Throwable thrown) {
        operation.fail(new Fault(ErrorCode.OUTCOME_UNKNOWN, "carrying it out threw " + Fault.describe(thrown), peer));
        engine.report(thrown);
    }

    private boolean runOnOwnAdapter(Operation operation) {
        if (!nicCall.isStarted()) {
            RegisteredBlock block =
                    wire == null ? routes.memory.registered.region(operation.id) : operation.mappedBlock;
            if (block == null) {
                operation.fail(Responder.withdrawn(peer));
                return true;
            }
            routes.nicAtomics.start(
                    nicCall, block, operation.atomicOp, operation.offset, operation.operand, operation.expected);
        }
        if (!nicCall.takeOutcome()) {
            return false;
        }
        operation.result = nicCall.old;
        operation.fault = nicCall.fault;
        return true;
    }

    /** Fails an operation that is not in the stream. The code is {@code OUTCOME_UNKNOWN} if an adapter may have applied it. */
    private void refuse(Operation operation, Fault fault) {
        boolean onAdapter = operation.onNic && nicCall.isStarted();
        if (onAdapter) {
            nicCall = new NicAtomics.Call();
        }
        boolean inDoubt = onAdapter || (operation.resumed && operation.kind == Operation.Kind.PUT);
        operation.fail(
                inDoubt && fault.code() != ErrorCode.PEER_FAILED && fault.code() != ErrorCode.NO_QUORUM
                        ? new Fault(ErrorCode.OUTCOME_UNKNOWN, "it had begun by RDMA, and " + fault.text(), peer)
                        : fault);
    }

    /** Starts operations in order until one cannot go on, and returns how many moved. One that throws fails in the next cycle. */
    private int startWaiting() {
        try {
            return startInOrder();
        } catch (RuntimeException | Error e) {
            retry = true;
            if (started.getPlain() < queued && at(started.getPlain()).fault == null) {
                failOn(at(started.getPlain()), e);
                return 1;
            }
            engine.report(e);
            return 0;
        }
    }

    private int startInOrder() {
        int work = 0;
        retry = false;
        while (started.getPlain() < queued) {
            Operation operation = at(started.getPlain());
            boolean oldest = started.getPlain() == completed;
            long before = operation.done;
            if (!operation.path.leavesProcess() && (refusal != null || operation.fault != null || isLocal(operation))) {
                if (!oldest) {
                    break;
                }
                if (refusal != null) {
                    refuse(operation, refusal);
                }
                if (operation.fault == null && !runHere(operation)) {
                    retry = true;
                    return work + (operation.done == before ? 0 : 1);
                }
                finishOldest();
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
        if (operation.path == Operation.Path.UNSTARTED && !open.connection.isOpen()) {
            return false;
        }
        if (rdma == null || operation.path == Operation.Path.WIRE) {
            return sendFrames(open, operation);
        }
        return sendEitherWay(open, rdma, operation);
    }

    private boolean sendFrames(Wire open, Operation operation) {
        if (!open.sender.hasRoom(operation)) {
            return false;
        }
        retry = !operation.isThisThreads();
        return !retry && open.sender.send(operation);
    }

    private boolean sendEitherWay(Wire open, RdmaTransfers transfers, Operation operation) {
        Operation.Path path = operation.path;
        if (path == Operation.Path.UNSTARTED) {
            path = open.connection.allowsTransfers()
                    ? transfers.choose(operation, isOldest(Operation.Path.WIRE))
                    : Operation.Path.WIRE;
        }
        if (path == Operation.Path.RDMA) {
            operation.path = path;
            return transfers.start(operation);
        }
        return path == Operation.Path.WIRE && !hasTransfersInFlight() && sendFrames(open, operation);
    }

    /** Says whether the oldest operation, and so every one in flight, goes this way. */
    private boolean isOldest(Operation.Path path) {
        return completed < queued && at(completed).path == path;
    }

    private int advanceRdma(RdmaTransfers open) {
        try {
            return open.advance() + finishRetired(open);
        } catch (IOException e) {
            drain();
            connection().onBroken(e);
            return 1;
        }
    }

    private int finishRetired(RdmaTransfers open) {
        int count = 0;
        while (completed < started.getPlain() && hasTransfersInFlight() && open.hasRetired(at(completed))) {
            open.release(at(completed));
            finishOldest();
            count++;
        }
        return count;
    }

    /** Ends what the closed link completed, and queues the rest of its transfers again. */
    private void closeRdma(RdmaTransfers closing) {
        rdma = null;
        closing.retire();
        finishRetired(closing);
        if (hasTransfersInFlight()) {
            for (long number = completed; number < queued && at(number).path == Operation.Path.RDMA; number++) {
                closing.takeBack(at(number), peer);
            }
            started.setRelease(completed);
            retry = true;
        }
        closing.close();
    }

    /** Returns the RDMA keys of the link, if it has any. */
    @Nullable
    RemoteKeys keys() {
        return rdma == null ? null : rdma.keys;
    }

    private void finishOldest() {
        Operation operation = at(completed);
        finish(operation);
        operation.forget();
        spares.addLast(operation);
    }

    private void finish(Operation operation) {
        if (operation.kind != Operation.Kind.MESSAGE) {
            boolean byRdma = operation.path == Operation.Path.RDMA
                    || (operation.onNic && operation.path == Operation.Path.MAPPED);
            RouteCounters counted = byRdma ? counters.byRdma(operation.kind) : counters;
            counted.countRing(operation.length);
        }
        if (operation.fault != null) {
            counters.errors++;
        }
        long count = completed + 1;
        end(operation);
        if (started.getPlain() < count) {
            started.setRelease(count);
        }
        if (released.getPlain() < count) {
            released.setRelease(count);
        }
    }

    /** Does this route's part of a progress cycle, and returns how much that was. */
    int work() {
        int work = startWaiting();
        if (rdma != null && hasTransfersInFlight()) {
            work += advanceRdma(rdma);
        }
        if (wire != null && wire.connection.exchange()) {
            work++;
            if (!wire.stream.outbox.hasUnsent() && !wire.connection.holdsBytes()) {
                releaseSent();
            }
        }
        return work;
    }

    private void releaseSent() {
        long count = released.getPlain();
        while (count < started.getPlain()
                && at(count).path == Operation.Path.WIRE
                && !at(count).zeroCopy
                && at(count).destination == null
                && at(count).kind != Operation.Kind.ATOMIC) {
            count++;
        }
        released.setRelease(count);
    }

    /** Says whether it has work that no doorbell will announce. */
    boolean isBusy() {
        return retry || (rdma != null && rdma.isStalled()) || (wire != null && wire.connection.isBusy());
    }

    /** Returns an operation that the peer's reply names. */
    Operation sent(long number) throws ProtocolException {
        long index = number - firstOnWire;
        if (index < 0 || index >= queued - completed || at(completed + index).path != Operation.Path.WIRE) {
            throw new ProtocolException("a reply to operation " + number + ", which is not in flight");
        }
        return at(completed + index);
    }

    /** Ends the operations that the peer has done. */
    void acknowledge(long done) throws ProtocolException {
        if (done > firstOnWire + (hasTransfersInFlight() ? 0 : started.getPlain() - completed)) {
            throw new ProtocolException("an acknowledgement of " + done + " operations, more than were sent");
        }
        for (; firstOnWire < done; firstOnWire++) {
            Operation operation = at(completed);
            Objects.requireNonNull(wire).sender.received(operation, operation.awaited);
            finishOldest();
        }
    }

    /** Puts a message straight into the stream, where it waits for a link as long as it must. Nothing reports its outcome. */
    public void sendUnordered(long port, long tag, byte[] body) {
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
        while (count > completed && !at(count - 1).uses(scope)) {
            count--;
        }
        return count;
    }

    public Connection connection() {
        return Objects.requireNonNull(wire).connection;
    }

    @Override
    public FrameHandler frames() {
        return Objects.requireNonNull(wire).receiver;
    }

    @Override
    public boolean hasInFlight() {
        return isOldest(Operation.Path.WIRE) || hasTransfersInFlight();
    }

    @Override
    public boolean hasTransfersInFlight() {
        return isOldest(Operation.Path.RDMA);
    }

    @Override
    public void onTransfers(Adapter adapter, TransferQueue transfers, long epoch) {
        rdma = new RdmaTransfers(adapter, transfers, routes.memory.registered, stream().outbox, epoch);
    }

    @Override
    public void onLinked(String name, boolean mapsMemory, boolean repaired) {
        if (repaired) {
            counters.errors++;
        }
        boolean swapped = !countersByTransport.isEmpty();
        counters = countersByTransport.computeIfAbsent(name, _ -> new RouteCounters());
        if (swapped) {
            counters.swaps++;
        }
        refusal = null;
        sharesMemory = mapsMemory;
        lane = mapsMemory && routes.direct ? counters : null;
        transport = name;
    }

    @Override
    public void onUnlinked() {
        transport = null;
        if (rdma != null) {
            closeRdma(rdma);
        }
    }

    @Override
    public void onNoLinkPossible() {
        lane = null;
        sharesMemory = false;
    }

    @Override
    public void onNoBackend(Fault fault) {
        if (refusal != null) {
            return;
        }
        Events.fault(peer, "backend", fault.text());
        if (hasInFlight() || stream().outbox.hasExtents()) {
            // Their bytes cannot be taken back out of the stream, so the stream must never resume.
            failStream(fault);
        } else {
            refusal = fault;
            startWaiting();
        }
        routes.ports.failCalls(fault);
    }

    @Override
    public void onBackendAvailable() {
        refusal = null;
    }

    @Override
    public void failStream(Fault why) {
        close(why, new Fault(ErrorCode.OUTCOME_UNKNOWN, "the link broke under it, and " + why.text(), peer));
        routes.peers.suspect(peer, FailureCause.STREAM_LOST);
    }

    /** Receives what the peer sent before it failed. */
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
        onNoLinkPossible();
        while (completed < queued) {
            Operation operation = at(completed);
            if (operation.path == Operation.Path.WIRE) {
                operation.fail(inFlight);
            } else {
                refuse(operation, unsent);
            }
            finishOldest();
        }
    }

    List<Monitor.RouteState> states() {
        Fault refused = refusal;
        String state = refused == null
                ? (transport == null ? "connecting" : "up")
                : refused.code() == ErrorCode.NO_BACKEND ? "no-backend" : "failed";
        String why = refused != null ? refused.text() : wire == null ? "" : wire.connection.why();
        Map<String, RouteCounters> rows =
                countersByTransport.isEmpty() ? Map.of("none", counters) : countersByTransport;
        return rows.entrySet().stream()
                .flatMap(row -> row.getValue().rows(row.getKey()).entrySet().stream())
                .map(row -> {
                    RouteCounters counts = row.getValue();
                    return new Monitor.RouteState(
                            peer,
                            row.getKey(),
                            row.getKey().split(":", 2)[0].equals(transport),
                            state,
                            why,
                            counts.ringOperations,
                            counts.directOperations(),
                            counts.bytes(),
                            counts == counters ? submitted - completed : 0,
                            counts.errors,
                            counts.swaps);
                })
                .toList();
    }
}
