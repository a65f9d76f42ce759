package dev.yonder.services.window;

import dev.yonder.AtomicOp;
import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Group;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Completion;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.LockType;
import dev.yonder.window.Notification;
import dev.yonder.window.Window;
import dev.yonder.window.WindowKind;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's side of a window. A put, get or atomic checks its epoch in {@link #region}, and then calls the core's
 * {@link RemoteRegion}, which moves the data. Synchronisation is in {@link Fence}, {@link Locks} and {@link
 * PostStartSync}. Messages from other ranks arrive at {@link WindowPort}.
 */
final class RankWindow implements Window, Lease.Resource {
    private final WindowState state;
    private final Set<RankWindow> withNicAtomics;
    private final WindowPeer[] peers;
    private final Epochs epochs;
    private final Losses losses;
    private final LockWaits lockWaits;
    private final Locks locks;
    private final PostStartSync postStart;
    private final Notifications notifications;
    private final Attachments attachments;

    private final AtomicBoolean closing = new AtomicBoolean();
    private final AtomicBoolean released = new AtomicBoolean();
    private final List<Runnable> subscriptions = new CopyOnWriteArrayList<>();

    RankWindow(WindowState state, Set<RankWindow> withNicAtomics) {
        this.state = state;
        this.withNicAtomics = withNicAtomics;
        peers = state.peers;
        epochs = state.epochs;
        losses = state.losses;
        lockWaits = new LockWaits(state);
        locks = new Locks(state, lockWaits);
        postStart = new PostStartSync(state);
        notifications = new Notifications(state);
        attachments = new Attachments(state);
    }

    /** Starts to serve the other ranks. */
    void open() {
        long id = state.context.id();
        Mesh.Memory memory = state.mesh.memory();
        if (usesNicAtomics()) {
            withNicAtomics.add(this);
        }
        state.lease.own(this);
        memory.expose(id, state.layout.ownRegion());
        state.layout.atomicsDomain(state.rank).ifPresent(domain -> memory.useNicAtomics(id, domain));
        state.mesh.openPort(id, new WindowPort(state, lockWaits, postStart, notifications, attachments));
        subscriptions.add(state.lease.listenForFailures(lockWaits.client::onPeerFailure));
        subscriptions.add(state.context.onRevocation(epochs::revoke));
        state.context.waits().findHoldersBy(lockWaits::holderOf);
    }

    boolean takesAtomicsFrom(String transport) {
        return state.layout.atomicsDomain(state.rank).stream()
                .anyMatch(domain -> state.mesh.memory().servesNicAtomics(transport, domain));
    }

    /** Returns the target's region, or throws if no epoch is open on it. This is the fast path of every operation. */
    private RemoteRegion region(int target, long offset) {
        if (target >= 0 && target < peers.length) {
            WindowPeer peer = peers[target];
            RemoteRegion region = peer.region;
            if (peer.openEpochs > 0 && region != null) {
                return region;
            }
        }
        return admit(state.peer(target), offset);
    }

    /** As {@link #region}, for a get. It records whether the get is long enough for zero copy. */
    private RemoteRegion regionToRead(int target, long offset, long byteSize) {
        RemoteRegion region = region(target, offset);
        if (byteSize >= RemoteRegion.ZERO_COPY_BYTES) {
            peers[target].hadZeroCopyGet = true;
        }
        return region;
    }

    private RemoteRegion admit(WindowPeer peer, long offset) {
        if (peer.openEpochs == 0) {
            epochs.admit(peer);
        }
        RemoteRegion region = peer.region;
        return region != null ? region : findRegion(peer.rank, offset);
    }

    private RemoteRegion findRegion(int target, long offset) {
        if (kind() == WindowKind.DYNAMIC) {
            return attachments.find(target, offset);
        }
        RemoteRegion.Description description = state.layout.describe(target);
        RemoteRegion region = peers[target].target().region(description, () -> state.layout.region(target));
        if (kind() == WindowKind.SHARED) {
            region.mapNow();
        }
        peers[target].region = region;
        return region;
    }

    /** Starts an operation with a request, whose value is decoded from the result's bits. */
    private <T extends @Nullable Object> Promise<T> request(LongFunction<T> decode, Consumer<Completion> start) {
        Promise<T> promise = new Promise<>(state.engine);
        start.accept(promise.completion(decode));
        return promise;
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    private Promise<Void> request(Consumer<Completion> start) {
        return request(_ -> null, start);
    }

    @Override
    public WindowKind kind() {
        return state.layout.kind;
    }

    @Override
    public boolean usesNicAtomics() {
        return state.layout.nicAtomics;
    }

    @Override
    public Communicator communicator() {
        return state.communicator;
    }

    @Override
    public Group group() {
        return state.communicator.group(IntStream.range(0, peers.length).toArray());
    }

    @Override
    public long byteSize(int rank) {
        state.context.checkRank("rank", rank);
        return state.layout.part(rank).byteSize();
    }

    @Override
    public MemorySegment memory() {
        state.checkOpen();
        return state.layout.ownRegion().memory();
    }

    @Override
    public MemorySegment memoryOf(int rank) {
        state.checkOpen();
        checkKind("memoryOf", WindowKind.SHARED);
        state.context.checkRank("rank", rank);
        return Objects.requireNonNull(state.layout.region(rank)).memory();
    }

    @Override
    public long attach(MemorySegment memory) {
        checkKind("attach", WindowKind.DYNAMIC);
        return attachments.attach(memory);
    }

    @Override
    public void detach(MemorySegment memory) {
        checkKind("detach", WindowKind.DYNAMIC);
        attachments.detach(memory);
    }

    private void checkKind(String call, WindowKind needed) {
        if (kind() != needed) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED, call + " needs a window of kind " + needed + ", and this one is " + kind());
        }
    }

    @Override
    public void put(MemorySegment source, int target, long offset) {
        region(target, offset).put(source, offset, null);
    }

    @Override
    public void put(MemorySegment source, Pieces pieces, int target, long offset) {
        region(target, offset).put(source, pieces, offset, null);
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, int target, long offset) {
        return request(done -> region(target, offset).put(source, offset, done));
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, Pieces pieces, int target, long offset) {
        return request(done -> region(target, offset).put(source, pieces, offset, done));
    }

    @Override
    public void putAndNotify(MemorySegment source, int target, long offset, long tag) {
        if (cannotFailLater(source, source.byteSize() <= RemoteRegion.COPIED_AT_CALL_BYTES)) {
            put(source, target, offset);
        } else {
            request(done -> region(target, offset).put(source, offset, done)).join();
        }
        notifications.send(peers[target], offset, source.byteSize(), tag);
    }

    @Override
    public void putAndNotify(MemorySegment source, Pieces pieces, int target, long offset, long tag) {
        if (cannotFailLater(source, false)) {
            put(source, pieces, target, offset);
        } else {
            request(done -> region(target, offset).put(source, pieces, offset, done))
                    .join();
        }
        notifications.send(peers[target], offset, pieces.byteSize(), tag);
    }

    /** Says whether the notification can be sent without waiting for the put. A failed put must not notify. */
    private boolean cannotFailLater(MemorySegment source, boolean copiedAtCall) {
        boolean sourceLasts = copiedAtCall
                || !source.isNative()
                || Buffers.isConfined(source)
                || state.mesh.memory().arenaOf(source) != null;
        return sourceLasts && (kind() == WindowKind.ALLOCATED || kind() == WindowKind.SHARED);
    }

    @Override
    public Notification awaitNotification(int origin) {
        state.context.checkRank("origin", origin);
        return Objects.requireNonNull(notifications.await(origin, Progress.FOREVER));
    }

    @Override
    public Optional<Notification> awaitNotification(int origin, Duration timeout) {
        state.context.checkRank("origin", origin);
        return Optional.ofNullable(notifications.await(origin, nanosOf(timeout)));
    }

    @Override
    public Optional<Notification> awaitAnyNotification(Duration timeout) {
        return Optional.ofNullable(notifications.await(NotificationQueues.ANY, nanosOf(timeout)));
    }

    private static long nanosOf(Duration timeout) {
        return Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
    }

    @Override
    public void get(MemorySegment destination, int target, long offset) {
        regionToRead(target, offset, destination.byteSize()).get(destination, offset, null);
    }

    @Override
    public void get(MemorySegment destination, Pieces pieces, int target, long offset) {
        regionToRead(target, offset, pieces.byteSize()).get(destination, pieces, offset, null);
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, int target, long offset) {
        return request(
                done -> regionToRead(target, offset, destination.byteSize()).get(destination, offset, done));
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, Pieces pieces, int target, long offset) {
        return request(done -> regionToRead(target, offset, pieces.byteSize()).get(destination, pieces, offset, done));
    }

    @Override
    public void accumulate(MemorySegment source, DataType type, ReduceOp op, int target, long offset) {
        region(target, offset).accumulate(source, (MemorySegment) null, type, op, offset, null);
    }

    @Override
    public void accumulate(MemorySegment source, Pieces pieces, DataType type, ReduceOp op, int target, long offset) {
        region(target, offset).accumulate(source, Objects.requireNonNull(pieces, "pieces"), type, op, offset, null);
    }

    @Override
    public Request<Void> accumulateAsync(MemorySegment source, DataType type, ReduceOp op, int target, long offset) {
        return request(done -> region(target, offset).accumulate(source, (MemorySegment) null, type, op, offset, done));
    }

    @Override
    public void getAndAccumulate(
            MemorySegment source, MemorySegment previous, DataType type, ReduceOp op, int target, long offset) {
        region(target, offset).accumulate(source, Objects.requireNonNull(previous, "previous"), type, op, offset, null);
    }

    @Override
    public Request<Void> getAndAccumulateAsync(
            MemorySegment source, MemorySegment previous, DataType type, ReduceOp op, int target, long offset) {
        return request(done -> region(target, offset)
                .accumulate(source, Objects.requireNonNull(previous, "previous"), type, op, offset, done));
    }

    @Override
    public long fetchAndAdd(int target, long offset, long operand) {
        return region(target, offset).atomic(AtomicOp.ADD, DataType.INT64, offset, operand, 0, null);
    }

    @Override
    public long compareAndSwap(int target, long offset, long expected, long value) {
        return region(target, offset).atomic(AtomicOp.COMPARE_AND_SWAP, DataType.INT64, offset, value, expected, null);
    }

    @Override
    public long fetchInteger(AtomicOp op, DataType type, int target, long offset, long operand) {
        checkFetch(op, type, false);
        return region(target, offset).atomic(op, type, offset, operand, 0, null);
    }

    @Override
    public Request<Long> fetchIntegerAsync(AtomicOp op, DataType type, int target, long offset, long operand) {
        checkFetch(op, type, false);
        return request(Long::valueOf, done -> region(target, offset).atomic(op, type, offset, operand, 0, done));
    }

    @Override
    public long compareAndSwapInteger(DataType type, int target, long offset, long expected, long value) {
        checkAtomic(AtomicOp.COMPARE_AND_SWAP, type);
        return region(target, offset).atomic(AtomicOp.COMPARE_AND_SWAP, type, offset, value, expected, null);
    }

    @Override
    public Request<Long> compareAndSwapIntegerAsync(DataType type, int target, long offset, long expected, long value) {
        checkAtomic(AtomicOp.COMPARE_AND_SWAP, type);
        return request(
                Long::valueOf,
                done -> region(target, offset).atomic(AtomicOp.COMPARE_AND_SWAP, type, offset, value, expected, done));
    }

    @Override
    public double fetchFloating(AtomicOp op, DataType type, int target, long offset, double operand) {
        checkFetch(op, type, true);
        return Buffers.toDouble(
                type, region(target, offset).atomic(op, type, offset, Buffers.toBits(type, operand), 0, null));
    }

    @Override
    public Request<Double> fetchFloatingAsync(AtomicOp op, DataType type, int target, long offset, double operand) {
        checkFetch(op, type, true);
        return request(
                bits -> Buffers.toDouble(type, bits),
                done -> region(target, offset).atomic(op, type, offset, Buffers.toBits(type, operand), 0, done));
    }

    private static void checkAtomic(AtomicOp op, DataType type) {
        if (!type.supports(op)) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, type + " has no atomic " + op);
        }
    }

    private static void checkFetch(AtomicOp op, DataType type, boolean floating) {
        checkAtomic(op, type);
        if (op == AtomicOp.COMPARE_AND_SWAP || type.isFloatingPoint() != floating) {
            String call = op == AtomicOp.COMPARE_AND_SWAP
                    ? "compareAndSwapInteger"
                    : floating ? "fetchInteger" : "fetchFloating";
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, op + " on " + type + " is done by " + call);
        }
    }

    @Override
    public Epoch lock(LockType type, int target) {
        return Objects.requireNonNull(locks.lock(type, target, Progress.FOREVER));
    }

    @Override
    public Optional<Epoch> tryLock(LockType type, int target, Duration timeout) {
        return Optional.ofNullable(locks.lock(type, target, nanosOf(timeout)));
    }

    @Override
    public Epoch lockAll() {
        return locks.lockEach(peers, true);
    }

    @Override
    public Epoch lockUnchecked(LockType type, int target) {
        Objects.requireNonNull(type, "type");
        return locks.lockEach(state.peer(target).asArray, false);
    }

    @Override
    public Epoch lockAllUnchecked() {
        return locks.lockEach(peers, false);
    }

    @Override
    public Epoch start(Group targets) {
        return postStart.start(targets, true);
    }

    @Override
    public Epoch startUnchecked(Group targets) {
        return postStart.start(targets, false);
    }

    @Override
    public Exposure post(Group origins) {
        return postStart.post(origins);
    }

    @Override
    public void fence() {
        Fence.run(state);
    }

    @Override
    public void flush(int target) {
        long mark = losses.mark();
        WindowPeer peer = toFlush(target);
        Target route = peer.target();
        route.flush();
        if (!losses.isClearSince(mark) || peer.openEpochs == 0) {
            checkFlushed(mark, target);
        }
        route.checkReachable();
    }

    @Override
    public void flushLocal(int target) {
        long mark = losses.mark();
        Target route = toFlush(target).target();
        route.flushLocal();
        checkFlushed(mark, target);
        route.checkReachable();
    }

    private WindowPeer toFlush(int target) {
        WindowPeer peer = state.peer(target);
        if (peer.openEpochs == 0) {
            epochs.checkFlush(peer);
        }
        return peer;
    }

    @Override
    public void flushAll() {
        flushAll(false);
    }

    @Override
    public void flushLocalAll() {
        flushAll(true);
    }

    private void flushAll(boolean localOnly) {
        long mark = losses.mark();
        epochs.checkAnyOpen();
        state.awaitOperations(peers, localOnly);
        checkFlushed(mark, Losses.EVERY_TARGET);
    }

    private void checkFlushed(long mark, int target) {
        state.checkNotRevoked();
        if (!losses.isClearSince(mark)) {
            losses.check(mark, target);
        }
    }

    @Override
    public void sync() {
        state.checkOpen();
        VarHandle.fullFence();
    }

    @Override
    public void close() {
        if (closing.compareAndSet(false, true)) {
            try {
                Losses.runAll(List.of(this::quiesce, () -> state.context.close("Window.close")));
            } finally {
                free();
            }
        }
    }

    /** Ends every open epoch and completes every operation, and then throws the first loss. */
    @Override
    public void quiesce() {
        state.markClosed();
        List<Runnable> steps = new ArrayList<>();
        epochs.listOpen().forEach(epoch -> steps.add(epoch::close));
        steps.add(() -> {
            epochs.endFence(false);
            state.awaitOperations(peers, false);
            losses.end(losses.ofFence).throwUnseen();
        });
        Losses.runAll(steps);
    }

    @Override
    public void revoke(String why) {
        state.context.revoke(why);
    }

    @Override
    public void abandon() {
        state.markClosed();
        epochs.listOpen().forEach(epoch -> epochs.end(epoch, true));
    }

    @Override
    public void release() {
        closing.set(true);
        state.markClosed();
        try {
            state.context.abandon("rank " + state.context.worldRank(state.context.rank())
                    + " has freed the window without closing it");
        } finally {
            free();
        }
    }

    private void free() {
        if (released.compareAndSet(false, true)) {
            state.lease.disown(this);
            subscriptions.forEach(Runnable::run);
            withNicAtomics.remove(this);
            state.mesh.closePort(state.context.id());
            state.mesh.memory().withdraw(state.context.id());
            attachments.withdrawAll();
            for (WindowPeer peer : peers) {
                peer.retire();
            }
            state.layout.arena.close();
        }
    }
}
