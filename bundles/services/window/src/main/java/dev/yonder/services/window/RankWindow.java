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
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank's side of a window. It checks the epoch and finds the region; the core does the rest. */
final class RankWindow implements Window, Lease.Resource {
    private final WindowState site;
    private final Set<RankWindow> withNicAtomics;
    private final Member[] members;
    private final Epochs epochs;
    private final Losses losses;
    private final LockWaits lockWaits;
    private final Locks locks;
    private final Exposures exposures;
    private final Notifications notifications;
    private final Attachments attachments;

    private final AtomicBoolean closing = new AtomicBoolean();
    private final AtomicBoolean released = new AtomicBoolean();
    private volatile Runnable stopListening = () -> {};

    RankWindow(WindowState site, Set<RankWindow> withNicAtomics) {
        this.site = site;
        this.withNicAtomics = withNicAtomics;
        members = site.members;
        epochs = site.epochs;
        losses = site.losses;
        lockWaits = new LockWaits(site);
        locks = new Locks(site, lockWaits);
        exposures = new Exposures(site);
        notifications = new Notifications(site);
        attachments = new Attachments(site);
    }

    /** Starts to serve the other ranks. */
    void open() {
        long id = site.context.id();
        if (usesNicAtomics()) {
            withNicAtomics.add(this);
        }
        site.owner.own(this);
        site.mesh.memory().expose(id, site.layout.ownRegion());
        site.layout
                .atomicsDomain(site.rank)
                .ifPresent(domain -> site.mesh.memory().useNicAtomics(id, domain));
        site.mesh.openPort(id, new WindowPort(site, lockWaits, exposures, notifications, attachments));
        Runnable stopFailures = site.owner.listenForFailures(lockWaits.tables::onPeerFailure);
        Runnable stopRevocation = site.context.onRevocation(epochs::revoke);
        stopListening = () -> {
            stopFailures.run();
            stopRevocation.run();
        };
    }

    boolean takesAtomicsFrom(String transport) {
        return site.layout.atomicsDomain(site.rank).stream()
                .anyMatch(domain -> site.mesh.memory().servesNicAtomics(transport, domain));
    }

    /** Returns the region for an operation, or throws if no epoch lets it through. */
    private RemoteRegion region(int target, long offset) {
        if (target >= 0 && target < members.length) {
            Member member = members[target];
            RemoteRegion region = member.region;
            if (member.access > 0 && region != null) {
                return region;
            }
        }
        return admit(site.member(target), offset);
    }

    /** As {@link #region}, for a get of so many bytes. */
    private RemoteRegion regionToRead(int target, long offset, long byteSize) {
        RemoteRegion region = region(target, offset);
        if (byteSize >= RemoteRegion.ZERO_COPY_BYTES) {
            members[target].readInPlace = true;
        }
        return region;
    }

    private RemoteRegion admit(Member member, long offset) {
        if (member.access == 0) {
            epochs.admit(member);
        }
        RemoteRegion region = member.region;
        return region != null ? region : findRegion(member.rank, offset);
    }

    private RemoteRegion findRegion(int target, long offset) {
        if (kind() == WindowKind.DYNAMIC) {
            return attachments.find(target, offset);
        }
        RemoteRegion.Description description = site.layout.describe(target);
        RemoteRegion region = members[target].target().region(description, () -> site.layout.region(target));
        if (kind() == WindowKind.SHARED) {
            region.mapNow();
        }
        members[target].region = region;
        return region;
    }

    /** Starts an operation with a request, whose value is decoded from the result's bits. */
    private <T extends @Nullable Object> Promise<T> request(LongFunction<T> decode, Consumer<Completion> start) {
        Promise<T> promise = new Promise<>(site.engine);
        start.accept(promise.completion(decode));
        return promise;
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    private Promise<Void> request(Consumer<Completion> start) {
        return request(_ -> null, start);
    }

    @Override
    public WindowKind kind() {
        return site.layout.kind;
    }

    @Override
    public boolean usesNicAtomics() {
        return site.layout.nicAtomics;
    }

    @Override
    public Communicator communicator() {
        return site.team;
    }

    @Override
    public Group group() {
        return site.team.group(IntStream.range(0, members.length).toArray());
    }

    @Override
    public long byteSize(int rank) {
        site.context.checkRank("rank", rank);
        return site.layout.offer(rank).byteSize();
    }

    @Override
    public MemorySegment memory() {
        site.checkOpen();
        return site.layout.ownRegion().memory();
    }

    @Override
    public MemorySegment memoryOf(int rank) {
        site.checkOpen();
        checkKind("memoryOf", WindowKind.SHARED);
        site.context.checkRank("rank", rank);
        return Objects.requireNonNull(site.layout.region(rank)).memory();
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
        return request(ending -> region(target, offset).put(source, offset, ending));
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, Pieces pieces, int target, long offset) {
        return request(ending -> region(target, offset).put(source, pieces, offset, ending));
    }

    @Override
    public void putAndNotify(MemorySegment source, int target, long offset, long tag) {
        if (cannotFailLater(source, source.byteSize() <= RemoteRegion.COPIED_AT_CALL_BYTES)) {
            put(source, target, offset);
        } else {
            request(ending -> region(target, offset).put(source, offset, ending))
                    .join();
        }
        notifications.send(members[target], offset, source.byteSize(), tag);
    }

    @Override
    public void putAndNotify(MemorySegment source, Pieces pieces, int target, long offset, long tag) {
        if (cannotFailLater(source, false)) {
            put(source, pieces, target, offset);
        } else {
            request(ending -> region(target, offset).put(source, pieces, offset, ending))
                    .join();
        }
        notifications.send(members[target], offset, pieces.byteSize(), tag);
    }

    /** A put that fails must not notify, and the program's own memory may be closed or detached under it. */
    private boolean cannotFailLater(MemorySegment source, boolean copiedAtCall) {
        boolean sourceLasts = copiedAtCall
                || !source.isNative()
                || Buffers.isConfined(source)
                || site.mesh.memory().arenaOf(source) != null;
        return sourceLasts && (kind() == WindowKind.ALLOCATED || kind() == WindowKind.SHARED);
    }

    @Override
    public Notification awaitNotification(int origin) {
        site.context.checkRank("origin", origin);
        return Objects.requireNonNull(notifications.await(origin, Progress.FOREVER));
    }

    @Override
    public Optional<Notification> awaitNotification(int origin, Duration timeout) {
        site.context.checkRank("origin", origin);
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
                ending -> regionToRead(target, offset, destination.byteSize()).get(destination, offset, ending));
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, Pieces pieces, int target, long offset) {
        return request(
                ending -> regionToRead(target, offset, pieces.byteSize()).get(destination, pieces, offset, ending));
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
        return request(
                ending -> region(target, offset).accumulate(source, (MemorySegment) null, type, op, offset, ending));
    }

    @Override
    public void getAndAccumulate(
            MemorySegment source, MemorySegment previous, DataType type, ReduceOp op, int target, long offset) {
        region(target, offset).accumulate(source, Objects.requireNonNull(previous, "previous"), type, op, offset, null);
    }

    @Override
    public Request<Void> getAndAccumulateAsync(
            MemorySegment source, MemorySegment previous, DataType type, ReduceOp op, int target, long offset) {
        return request(ending -> region(target, offset)
                .accumulate(source, Objects.requireNonNull(previous, "previous"), type, op, offset, ending));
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
        return request(Long::valueOf, ending -> region(target, offset).atomic(op, type, offset, operand, 0, ending));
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
                ending -> region(target, offset)
                        .atomic(AtomicOp.COMPARE_AND_SWAP, type, offset, value, expected, ending));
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
                ending -> region(target, offset).atomic(op, type, offset, Buffers.toBits(type, operand), 0, ending));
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
        return locks.lockEach(members, true);
    }

    @Override
    public Epoch lockUnchecked(LockType type, int target) {
        Objects.requireNonNull(type, "type");
        return locks.lockEach(site.member(target).alone, false);
    }

    @Override
    public Epoch lockAllUnchecked() {
        return locks.lockEach(members, false);
    }

    @Override
    public Epoch start(Group targets) {
        return exposures.start(targets, true);
    }

    @Override
    public Epoch startUnchecked(Group targets) {
        return exposures.start(targets, false);
    }

    @Override
    public Exposure post(Group origins) {
        return exposures.post(origins);
    }

    @Override
    public void fence() {
        Fence.run(site);
    }

    @Override
    public void flush(int target) {
        long mark = losses.mark();
        Member member = toFlush(target);
        Target route = member.target();
        route.flush();
        if (!losses.isClearSince(mark) || member.access == 0) {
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

    private Member toFlush(int target) {
        Member member = site.member(target);
        if (member.access == 0) {
            epochs.admitFlush(member);
        }
        return member;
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
        epochs.checkAny();
        site.awaitOperations(members, localOnly);
        checkFlushed(mark, Losses.EVERY_TARGET);
    }

    private void checkFlushed(long mark, int target) {
        site.checkNotRevoked();
        if (!losses.isClearSince(mark)) {
            losses.check(mark, target);
        }
    }

    @Override
    public void sync() {
        site.checkOpen();
        VarHandle.fullFence();
    }

    @Override
    public void close() {
        if (closing.compareAndSet(false, true)) {
            try {
                runAll(List.of(this::quiesce, () -> site.context.close("Window.close")));
            } finally {
                free();
            }
        }
    }

    /** Ends every open epoch and completes every operation, and then throws the first loss. */
    @Override
    public void quiesce() {
        site.markClosed();
        List<Runnable> steps = new ArrayList<>();
        epochs.stillOpen().forEach(epoch -> steps.add(epoch::close));
        steps.add(() -> {
            epochs.fenced(false);
            site.awaitOperations(members, false);
            losses.end(losses.fenced).throwUnseen();
        });
        runAll(steps);
    }

    /** Runs every step, and then throws the first failure. */
    private static void runAll(List<Runnable> steps) {
        YonderException first = null;
        for (Runnable step : steps) {
            try {
                step.run();
            } catch (YonderException e) {
                first = Losses.firstOf(first, e);
            }
        }
        if (first != null) {
            throw first;
        }
    }

    @Override
    public void abandon() {
        site.markClosed();
    }

    @Override
    public void release() {
        closing.set(true);
        site.markClosed();
        try {
            site.context.abandon("rank " + site.mesh.serial() + " has freed the window without closing it");
        } finally {
            free();
        }
    }

    private void free() {
        if (released.compareAndSet(false, true)) {
            site.owner.disown(this);
            stopListening.run();
            withNicAtomics.remove(this);
            site.mesh.closePort(site.context.id());
            site.mesh.memory().withdraw(site.context.id());
            attachments.withdrawAll();
            for (Member member : members) {
                member.retire();
            }
            site.layout.arena.close();
        }
    }
}
