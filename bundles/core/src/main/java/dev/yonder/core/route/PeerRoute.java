package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.link.Connection;
import dev.yonder.core.member.Events;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.memory.Adapter;
import dev.yonder.core.memory.BorrowedBlocks;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.origin.RouteTarget;
import dev.yonder.core.port.Ports;
import dev.yonder.core.rdma.NicAtomics;
import dev.yonder.core.rdma.RdmaTransfers;
import dev.yonder.core.rdma.RemoteKeys;
import dev.yonder.core.rdma.WriteCounts;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.ring.Route;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Inbox;
import dev.yonder.core.wire.PeerStream;
import dev.yonder.counters.Counter;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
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
 *
 * <p>A rank's route has one stream for good. An outsider's has one for each {@link Session}, and none between them.
 */
public final class PeerRoute extends Route implements Connection.Owner, BorrowedBlocks.Lender {
    public final Routes routes;
    public final PeerEntry entry;
    public final boolean isSelf;
    public final Receipts receipts = new Receipts();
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

    /** How many of an outsider's sessions have been lost. */
    private volatile int lostSessions;

    private volatile boolean usedDirectly;

    // Guarded by the progress lock.
    /** Whether progress cycles may leave it out while it is idle. */
    boolean mayPark;

    private final ActiveRoutes.Place place;
    private final Progress.Blocker blocker;

    /** What to run when the peer is lost. */
    private final Set<Runnable> watchers = new LinkedHashSet<>(0);

    private final @Nullable Operation[] queue = new Operation[CREDITS];
    /** Completed operations, kept for reuse. */
    private final ArrayDeque<Operation> spares = new ArrayDeque<>();

    private final PeerCounters peerCounters;
    private @Nullable Wire wire;
    private @Nullable RdmaTransfers rdma;
    private NicAtomics.Call nicCall = new NicAtomics.Call();

    /** Those of the last transport; null until there has been one, or something else to count. */
    private @Nullable RouteCounters counters;

    private boolean hasLinked;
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

    private record Wire(
            PeerStream stream,
            Connection connection,
            Sender sender,
            Receiver receiver,
            WriteCounts writes,
            @Nullable Session session) {
        /** Says whether operations and messages may be added to the stream. */
        boolean isOpen() {
            return session == null || session.isOpen();
        }
    }

    /** Any thread, for an outsider. */
    PeerRoute(Routes routes, PeerEntry entry) {
        super(routes.engine);
        this.routes = routes;
        this.entry = entry;
        isSelf = !entry.isOutsider() && entry.serial() == routes.peers.self();
        mayPark = entry.isOutsider();
        place = routes.active.placeFor(this);
        blocker = new Progress.Blocker(
                "operations to complete",
                "the route to " + entry.name(),
                routes.peers.isJob() && !entry.isOutsider() ? List.of(entry.rank()) : List.of(),
                false);
        peerCounters = entry.isOutsider() ? routes.outsiders.counters : routes.countersOf(entry.rank(), entry.name());
        if (isSelf) {
            onLinked("self", true, false);
        } else if (!entry.isOutsider()) {
            connect(newStream(), cause -> routes.peers.suspect(entry.serial(), cause), null);
            showState();
        }
    }

    private PeerStream newStream() {
        return new PeerStream(new Inbox(memory -> routes.memory.arenas.find(memory) != null));
    }

    private void connect(PeerStream stream, Connection.Watcher watcher, @Nullable Session session) {
        Connection connection = routes.links.connect(entry, stream, this, watcher);
        Sender sender = new Sender(stream.outbox, routes.memory.arenas);
        Receiver receiver = new Receiver(this, connection, sender, stream);
        wire = new Wire(stream, connection, sender, receiver, new WriteCounts(entry), session);
        firstOnWire = 0;
        hasLinked = false;
        place.run();
    }

    /** Gives an outsider's route a new stream. */
    Session beginSession(Function<PeerStream, Session> sessions) {
        PeerStream stream = newStream();
        Session session = sessions.apply(stream);
        connect(stream, session, session);
        return session;
    }

    /** Drops an outsider's stream, if there is one. With a loss, all that is under way fails. Without, it waits for the next session. */
    void endSession(@Nullable Fault loss) {
        if (loss != null && loss.code() == ErrorCode.NO_BACKEND) {
            end(loss, inDoubt(loss));
        } else if (loss != null) {
            end(loss, loss);
        } else {
            disconnect(null);
        }
    }

    @Nullable
    Session session() {
        return wire == null ? null : wire.session;
    }

    /** Says whether anything waits on the route, apart from calls. */
    boolean needsSession() {
        return completed < queued || receipts.open() > 0 || !watchers.isEmpty();
    }

    /** Returns a count that changes with each operation and follow-up of either end. */
    long activity() {
        return queued + (wire == null ? 0 : wire.stream.currentOperation() + wire.receiver.followUps());
    }

    /** Says whether mapped memory has been used since the last call. */
    boolean takeDirectUse() {
        boolean was = usedDirectly;
        usedDirectly = false;
        return was;
    }

    @Override
    public UUID id() {
        return entry.location().id();
    }

    @Override
    public boolean isLending() {
        return sharesMemory;
    }

    @Override
    public void onUse() {
        usedDirectly = true;
    }

    /** Any thread. */
    public int lostSessions() {
        return lostSessions;
    }

    /** Keeps an outsider in session, and runs an action once when that is lost. The result cancels that. */
    public Runnable watch(Runnable onLoss) {
        if (closed) {
            onLoss.run();
        } else {
            watchers.add(onLoss);
            activate();
        }
        return () -> engine.run(() -> watchers.remove(onLoss));
    }

    /** Returns false if a cycle still has to visit it. */
    boolean park() {
        return completed == queued
                && !receipts.hasUnsent()
                && (wire == null ? watchers.isEmpty() : wire.connection.park(place));
    }

    void followUp(FollowUp message) {
        Fault refused = refusal;
        if (isSelf || refused != null) {
            message.end(refused != null ? refused : deliver(message.port, 0, message.body));
        } else {
            receipts.add(message);
            activate();
            retry = true;
        }
    }

    /** Gives one of the peer's messages to its port, and returns why that refused it or null. */
    @Nullable
    Fault deliver(long port, long tag, byte[] body) {
        return routes.ports.deliver(new RouteTarget(this), port, tag, body);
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
        for (int idle = 0, busy = 0; reached(stage) < goal; ) {
            idle = engine.help(idle);
            if (idle == Progress.PARK || (idle == 0 && ++busy == Progress.BUSY_CYCLES)) {
                engine.await(() -> reached(stage) >= goal, Progress.FOREVER, false, blocker);
            }
        }
    }

    @Override
    public Progress.Blocker blocker() {
        return blocker;
    }

    /** Returns where its traffic is counted now. */
    public RouteCounters counters() {
        RouteCounters known = counters;
        if (known == null) {
            known = peerCounters.on(PeerCounters.NO_TRANSPORT);
            counters = known;
        }
        return known;
    }

    /** Any thread: counts the failure of an operation on a region, or of a message to a port. */
    public void countFailure(long id, Fault fault) {
        peerCounters.countFailure(id, fault);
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
        peerCounters.queued(operation).add(1);
        activate();
        startWaiting();
        return spare;
    }

    /** Has cycles visit it. They have stopped if the routes have closed, which an outsider's route with no session learns only here. */
    private void activate() {
        place.run();
        Fault gone = routes.closed();
        if (gone != null && !closed && wire == null) {
            close(gone, gone);
        }
    }

    private Operation at(long number) {
        return Objects.requireNonNull(queue[slotOf(number)]);
    }

    private static int slotOf(long number) {
        return (int) (number & (CREDITS - 1));
    }

    private boolean isLocal(Operation operation) {
        return isSelf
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
            if (!operation.onNic && routes.localAccess.step(this, operation)) {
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
        operation.fail(entry.fault(ErrorCode.OUTCOME_UNKNOWN, "carrying it out threw " + Fault.describe(thrown)));
        engine.report(thrown);
    }

    private boolean runOnOwnAdapter(Operation operation) {
        if (!nicCall.isStarted()) {
            RegisteredBlock block = isSelf ? routes.memory.registered.region(operation.id) : operation.mappedBlock;
            if (block == null) {
                operation.fail(Responder.WITHDRAWN);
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
                        ? entry.fault(ErrorCode.OUTCOME_UNKNOWN, "it had begun by RDMA, and " + fault.text())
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
        Wire open = wire;
        if (open == null
                || (operation.path == Operation.Path.UNSTARTED && !(open.connection.isOpen() && open.isOpen()))) {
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
        if (operation.path == Operation.Path.UNSTARTED) {
            // Its own follow-up must not overtake those of earlier operations.
            sendFollowUps(open);
        }
        retry = !operation.isThisThreads();
        return !retry && open.sender.send(operation);
    }

    /** A session that has never had a link may end with no loss, so it is given nothing. */
    private void sendFollowUps(Wire open) {
        if (receipts.hasUnsent() && open.isOpen() && (open.session == null || open.connection.hasLinked())) {
            receipts.sendTo(open.stream.outbox);
        }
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
                closing.takeBack(at(number), entry);
            }
            started.setRelease(completed);
            retry = true;
        }
        closing.close(Objects.requireNonNull(wire).writes);
    }

    /** Returns the RDMA keys of the link, if it has any. */
    @Nullable
    RemoteKeys keys() {
        return rdma == null ? null : rdma.keys;
    }

    private void finishOldest() {
        Operation operation = at(completed);
        Counter queued = peerCounters.queued(operation);
        if (operation.resumed && wire != null) {
            wire.writes.forget(operation);
        }
        finish(operation);
        queued.add(-1);
        operation.forget();
        spares.addLast(operation);
    }

    private void finish(Operation operation) {
        if (operation.kind != Operation.Kind.MESSAGE) {
            boolean byRdma = operation.path == Operation.Path.RDMA
                    || (operation.onNic && operation.path == Operation.Path.MAPPED);
            RouteCounters counted = byRdma ? counters().byRdma(operation.kind) : counters();
            counted.countRing(operation.id, operation.length);
        }
        if (operation.fault != null) {
            countFailure(operation, operation.fault);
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

    private void countFailure(Operation operation, Fault fault) {
        boolean isMessage = operation.kind == Operation.Kind.MESSAGE;
        // A message to no port is sent for its refusal.
        if (!isMessage || operation.id != Ports.NONE) {
            counters().errors.add(1);
        }
        // The service that has made a call counts its outcome.
        if (!isMessage || operation.completion == null) {
            countFailure(operation.id, fault);
        }
    }

    /** Does this route's part of a progress cycle, and returns how much that was. */
    int work() {
        if (wire == null && !isSelf && needsSession()) {
            routes.outsiders.demand(this);
        }
        int work = startWaiting();
        if (wire != null) {
            sendFollowUps(wire);
        }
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
        return retry
                || (rdma != null && rdma.isStalled())
                || (wire != null ? wire.connection.isBusy() : !isSelf && needsSession());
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

    /** Puts a message straight into the stream, where it waits for a link as long as it must. It opens no session, and nothing reports its outcome. */
    public void sendUnordered(long port, long tag, byte[] body) {
        if (isSelf) {
            engine.post(() -> deliver(port, tag, body));
        } else if (wire != null && !closed) {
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
    public long writesStored() {
        return Objects.requireNonNull(wire).writes.storedHere();
    }

    @Override
    public void onPeersWritesStored(long count) {
        Objects.requireNonNull(wire).writes.onPeersCount(count);
    }

    @Override
    public void onTransfers(Adapter adapter, TransferQueue transfers, long epoch) {
        rdma = new RdmaTransfers(adapter, transfers, routes.memory.registered, stream().outbox, epoch, entry);
    }

    @Override
    public void onLinked(String name, boolean mapsMemory, boolean repaired) {
        if (repaired) {
            counters().errors.add(1);
        }
        countUnlinked();
        RouteCounters next = peerCounters.on(name);
        counters = next;
        next.links.add(1);
        if (hasLinked) {
            next.swaps.add(1);
        }
        hasLinked = true;
        place.run();
        refusal = null;
        sharesMemory = mapsMemory;
        lane = mapsMemory && routes.direct ? next : null;
        transport = name;
        showState();
    }

    private void countUnlinked() {
        if (transport != null) {
            counters().links.add(-1);
        }
    }

    @Override
    public void onUnlinked() {
        countUnlinked();
        transport = null;
        showState();
        if (rdma != null) {
            closeRdma(rdma);
        }
        if (wire != null && wire.session != null) {
            wire.session.onUnlinked();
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
        Events.fault(engine.counters(), entry.rank(), "backend", fault.text());
        if (entry.isOutsider()) {
            failStream(fault);
            return;
        }
        if (hasInFlight() || receipts.hasSent() || stream().outbox.hasExtents()) {
            // Their bytes cannot be taken back out of the stream, so the stream must never resume.
            failStream(fault);
        } else {
            refusal = fault;
            showState();
            startWaiting();
            receipts.failAll(fault, fault);
        }
        routes.ports.failCalls(this, fault);
    }

    @Override
    public void onBackendAvailable() {
        refusal = null;
        showState();
    }

    @Override
    public void failStream(Fault why) {
        Session session = session();
        if (session != null) {
            session.endLater(why);
        } else {
            close(why, inDoubt(why));
            routes.peers.suspect(entry.serial(), FailureCause.STREAM_LOST);
        }
    }

    private Fault inDoubt(Fault why) {
        return entry.fault(ErrorCode.OUTCOME_UNKNOWN, "the link broke under it, and " + why.text());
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
        mayPark = true;
        refusal = unsent;
        end(unsent, inFlight);
    }

    private void end(Fault unsent, Fault inFlight) {
        disconnect(inFlight);
        lostSessions = lostSessions() + 1;
        while (completed < queued) {
            Operation operation = at(completed);
            if (operation.path == Operation.Path.WIRE) {
                operation.fail(inFlight);
            } else {
                refuse(operation, unsent);
            }
            finishOldest();
        }
        receipts.failAll(unsent, inFlight);
        if (entry.isOutsider()) {
            routes.ports.failCalls(this, unsent);
        }
        List<Runnable> told = List.copyOf(watchers);
        watchers.clear();
        told.forEach(Runnable::run);
    }

    private void disconnect(@Nullable Fault loss) {
        if (wire != null) {
            wire.connection.close();
            routes.memory.removeReader(wire.stream.outbox);
        }
        onUnlinked();
        onNoLinkPossible();
        routes.memory.borrowed.endLoans(this, loss);
        if (entry.isOutsider()) {
            wire = null;
            spares.clear();
            place.run();
        }
    }

    private String state() {
        Fault refused = refusal;
        return refused == null
                ? (transport == null ? "connecting" : "up")
                : refused.code() == ErrorCode.NO_BACKEND ? "no-backend" : "failed";
    }

    /** Outsiders share one state, and a rank's is that of its newest member. */
    private void showState() {
        if (entry.isOutsider()) {
            peerCounters.setState("up");
        } else if (!routes.peers.isReplaced(entry.serial())) {
            peerCounters.setState(state());
        }
    }

    /** Returns how many operations it has accepted and not ended, if those count on this row. */
    long queuedOn(RouteCounters row) {
        return row.equals(counters) ? submitted - completed : 0;
    }

    List<Monitor.RouteState> states() {
        Fault refused = refusal;
        String why = refused != null ? refused.text() : wire == null ? "" : wire.connection.why();
        List<RouteCounters> linked = peerCounters.linked();
        return (linked.isEmpty() ? List.of(counters()) : linked)
                .stream()
                        .flatMap(row -> row.states(entry.rank(), state(), why, queuedOn(row)))
                        .toList();
    }
}
