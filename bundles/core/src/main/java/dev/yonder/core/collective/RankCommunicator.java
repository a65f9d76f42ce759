package dev.yonder.core.collective;

import static dev.yonder.core.collective.Algorithm.ALLGATHER;
import static dev.yonder.core.collective.Algorithm.ALLREDUCE;
import static dev.yonder.core.collective.Algorithm.ALLTOALL;
import static dev.yonder.core.collective.Algorithm.BARRIER;
import static dev.yonder.core.collective.Algorithm.BROADCAST;
import static dev.yonder.core.collective.Algorithm.EXCLUSIVE_SCAN;
import static dev.yonder.core.collective.Algorithm.REDUCE_SCATTER;
import static dev.yonder.core.collective.Algorithm.SCAN;
import static dev.yonder.core.collective.Algorithm.SCATTER;
import static dev.yonder.core.collective.Collective.NO_ROOT;
import static java.lang.foreign.MemorySegment.NULL;

import dev.yonder.Blocks;
import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.Group;
import dev.yonder.Message;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.core.Buffers;
import dev.yonder.core.memory.RawMemory;
import dev.yonder.internal.Factories;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;

/** The one implementation of a communicator: a context, seen through a lease. */
public final class RankCommunicator implements Communicator, Factories {
    private static final CallKind REDUCE = new CallKind("reduce");
    private static final CallKind GATHER = new CallKind("gather");
    private static final CallKind ALLTOALLV = new CallKind("alltoallv");
    private static final CallKind ALLGATHERV = new CallKind("allgatherv");
    private static final CallKind GATHERV = new CallKind("gatherv");
    private static final CallKind SCATTERV = new CallKind("scatterv");

    private final LocalContext context;
    private final Collectives collectives;
    private final Holder holder;

    /** What a communicator needs of its lease. */
    public interface Holder extends Factories {
        void checkOpen();

        /** Is told of each communicator that is made through it. */
        void onMade(LocalContext made);
    }

    public RankCommunicator(LocalContext context, Holder holder) {
        this.context = context;
        this.collectives = context.collectives;
        this.holder = holder;
    }

    public boolean isOf(LocalContext other) {
        return context.equals(other);
    }

    @Override
    public int rank() {
        return context.rank();
    }

    @Override
    public int size() {
        return context.size();
    }

    @Override
    public void barrier() {
        holder.checkOpen();
        collectives.barrier(BARRIER.call, WaitKind.COLLECTIVE, false);
    }

    @Override
    public Request<Void> barrierAsync() {
        holder.checkOpen();
        return start(BARRIER, NULL, NULL, 0, NO_ROOT);
    }

    @Override
    public void broadcast(MemorySegment buffer, int root) {
        Buffers.check(buffer, isRoot(root));
        collectives.move(BROADCAST.call, BROADCAST, buffer, buffer, buffer.byteSize(), root);
    }

    @Override
    public Request<Void> broadcastAsync(MemorySegment buffer, int root) {
        boolean isRoot = isRoot(root);
        Buffers.check(buffer, isRoot);
        return start(BROADCAST, isRoot ? buffer : NULL, isRoot ? NULL : buffer, buffer.byteSize(), root);
    }

    private boolean isRoot(int root) {
        holder.checkOpen();
        context.checkRank("root", root);
        return root == rank();
    }

    private Request<Void> start(
            Algorithm algorithm, MemorySegment source, MemorySegment destination, long each, int root) {
        return collectives.start(algorithm, source, destination, each, root, null, ReduceOp.REPLACE);
    }

    @Override
    public void allreduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        combine(ALLREDUCE, source, destination, type, op);
    }

    private void combine(
            Algorithm algorithm, MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        holder.checkOpen();
        Checks.reduction(source, destination, type, op);
        collectives.run(algorithm.call, algorithm, source, destination, source.byteSize(), NO_ROOT, type, op);
    }

    @Override
    public Request<Void> allreduceAsync(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        holder.checkOpen();
        Checks.reduction(source, destination, type, op);
        return collectives.start(ALLREDUCE, source, destination, source.byteSize(), NO_ROOT, type, op);
    }

    @Override
    public long allreduce(long value, ReduceOp op) {
        holder.checkOpen();
        return collectives.allreduce(value, DataType.INT64, Objects.requireNonNull(op, "op"));
    }

    @Override
    public double allreduce(double value, ReduceOp op) {
        holder.checkOpen();
        Buffers.checkElements(DataType.FLOAT64, op, Double.BYTES);
        return Double.longBitsToDouble(collectives.allreduce(Double.doubleToRawLongBits(value), DataType.FLOAT64, op));
    }

    @Override
    public void allreduce(double[] values, ReduceOp op) {
        if (!allreduceIfSmall(values, values.length, DataType.FLOAT64, op)) {
            allreduceInPlace(MemorySegment.ofArray(values), DataType.FLOAT64, op);
        }
    }

    @Override
    public void allreduce(float[] values, ReduceOp op) {
        if (!allreduceIfSmall(values, values.length, DataType.FLOAT32, op)) {
            allreduceInPlace(MemorySegment.ofArray(values), DataType.FLOAT32, op);
        }
    }

    @Override
    public void allreduce(long[] values, ReduceOp op) {
        if (!allreduceIfSmall(values, values.length, DataType.INT64, op)) {
            allreduceInPlace(MemorySegment.ofArray(values), DataType.INT64, op);
        }
    }

    @Override
    public void allreduce(int[] values, ReduceOp op) {
        if (!allreduceIfSmall(values, values.length, DataType.INT32, op)) {
            allreduceInPlace(MemorySegment.ofArray(values), DataType.INT32, op);
        }
    }

    private boolean allreduceIfSmall(Object array, long count, DataType type, ReduceOp op) {
        long length = count * type.byteSize();
        if (length > Rounds.SMALL_BYTES) {
            return false;
        }
        holder.checkOpen();
        Buffers.checkElements(type, op, length);
        long start = type.byteSize() == Long.BYTES ? RawMemory.LONG_ARRAY_START : RawMemory.INT_ARRAY_START;
        collectives.allreduce(array, start, (int) length, type, op);
        return true;
    }

    private void allreduceInPlace(MemorySegment values, DataType type, ReduceOp op) {
        allreduce(values, values, type, op);
    }

    @Override
    public void reduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op, int root) {
        if (isRoot(root)) {
            Checks.reduction(source, destination, type, op);
        } else {
            Buffers.checkSource(source);
            Buffers.checkElements(type, op, source.byteSize());
        }
        collectives.run(REDUCE, ALLREDUCE, source, destination, source.byteSize(), root, type, op);
    }

    @Override
    public void reduceScatter(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        holder.checkOpen();
        Checks.scattered(source, destination, size());
        Buffers.checkElements(type, op, destination.byteSize());
        Checks.apartOrOneBlock(source, destination);
        collectives.run(
                REDUCE_SCATTER.call, REDUCE_SCATTER, source, destination, destination.byteSize(), NO_ROOT, type, op);
    }

    @Override
    public void scan(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        combine(SCAN, source, destination, type, op);
    }

    @Override
    public void exclusiveScan(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        Checks.hasIdentity(op);
        combine(EXCLUSIVE_SCAN, source, destination, type, op);
    }

    @Override
    public long exclusiveScan(long value, ReduceOp op) {
        long[] values = {value};
        MemorySegment buffer = MemorySegment.ofArray(values);
        exclusiveScan(buffer, buffer, DataType.INT64, op);
        return values[0];
    }

    @Override
    public void allgather(MemorySegment source, MemorySegment destination) {
        holder.checkOpen();
        Checks.gathered(source, destination, size());
        collectives.move(ALLGATHER.call, ALLGATHER, source, destination, source.byteSize(), NO_ROOT);
    }

    @Override
    public Request<Void> allgatherAsync(MemorySegment source, MemorySegment destination) {
        holder.checkOpen();
        Checks.gathered(source, destination, size());
        return start(ALLGATHER, source, destination, source.byteSize(), NO_ROOT);
    }

    @Override
    public void gather(MemorySegment source, MemorySegment destination, int root) {
        if (isRoot(root)) {
            Checks.gathered(source, destination, size());
        } else {
            Buffers.checkSource(source);
        }
        collectives.move(GATHER, ALLGATHER, source, destination, source.byteSize(), root);
    }

    @Override
    public void scatter(MemorySegment source, MemorySegment destination, int root) {
        if (isRoot(root)) {
            Checks.scattered(source, destination, size());
        } else {
            Buffers.checkDestination(destination);
        }
        collectives.move(SCATTER.call, SCATTER, source, destination, destination.byteSize(), root);
    }

    @Override
    public void alltoall(MemorySegment source, MemorySegment destination) {
        holder.checkOpen();
        long each = Checks.alltoall(source, destination, size());
        collectives.move(ALLTOALL.call, ALLTOALL, source, destination, each, NO_ROOT);
    }

    @Override
    public Request<Void> alltoallAsync(MemorySegment source, MemorySegment destination) {
        holder.checkOpen();
        return start(ALLTOALL, source, destination, Checks.alltoall(source, destination, size()), NO_ROOT);
    }

    @Override
    public Blocks alltoallv(MemorySegment source, long[] byteSizes, SegmentAllocator allocator) {
        holder.checkOpen();
        Objects.requireNonNull(allocator, "allocator");
        long[] sizes = Checks.blockSizes(source, byteSizes, size());
        return collectives.runUnequal(
                ALLTOALLV, NO_ROOT, call -> UnequalBlocks.alltoall(call, source, sizes, allocator));
    }

    @Override
    public Blocks allgatherv(MemorySegment source, SegmentAllocator allocator) {
        return gatherUnequal(ALLGATHERV, source, allocator, NO_ROOT);
    }

    @Override
    public Blocks gatherv(MemorySegment source, SegmentAllocator allocator, int root) {
        context.checkRank("root", root);
        return gatherUnequal(GATHERV, source, allocator, root);
    }

    private Blocks gatherUnequal(CallKind kind, MemorySegment source, SegmentAllocator allocator, int root) {
        holder.checkOpen();
        Objects.requireNonNull(allocator, "allocator");
        Buffers.checkSource(source);
        return collectives.runUnequal(kind, root, call -> UnequalBlocks.gather(call, source, allocator));
    }

    @Override
    public MemorySegment scatterv(MemorySegment source, long[] byteSizes, SegmentAllocator allocator, int root) {
        Objects.requireNonNull(allocator, "allocator");
        long[] sizes = isRoot(root) ? Checks.blockSizes(source, byteSizes, size()) : new long[0];
        return collectives.runUnequal(SCATTERV, root, call -> UnequalBlocks.scatter(call, source, sizes, allocator));
    }

    @Override
    public void send(MemorySegment source, int target, int tag) {
        checkSend(source, target, tag);
        context.messages().send(source, target, tag);
    }

    @Override
    public Request<Void> sendAsync(MemorySegment source, int target, int tag) {
        checkSend(source, target, tag);
        return context.messages().sendAsync(source, target, tag);
    }

    private void checkSend(MemorySegment source, int target, int tag) {
        holder.checkOpen();
        Buffers.checkSource(source);
        context.checkRank("target", target);
        Checks.tag(tag);
    }

    @Override
    public Message receive(MemorySegment destination, int origin, int tag) {
        holder.checkOpen();
        Checks.wanted(context, origin, tag);
        Buffers.checkDestination(destination);
        return context.messages().receive(destination, origin, tag);
    }

    @Override
    public Message receive(SegmentAllocator allocator, int origin, int tag) {
        holder.checkOpen();
        Checks.wanted(context, origin, tag);
        Objects.requireNonNull(allocator, "allocator");
        return context.messages().receive(allocator, origin, tag);
    }

    @Override
    public Request<Message> receiveAsync(MemorySegment destination, int origin, int tag) {
        holder.checkOpen();
        Checks.wanted(context, origin, tag);
        Buffers.checkDestination(destination);
        return context.messages().receiveAsync(destination, origin, tag, holder);
    }

    @Override
    public Communicator split(int color, int key) {
        return partition("split", color, key);
    }

    @Override
    public Communicator duplicate() {
        return partition("duplicate", 0, 0);
    }

    @Override
    public Optional<Communicator> subset(Group group) {
        int[] ranks = context.ranksOf(group);
        int place = Arrays.stream(ranks).boxed().toList().indexOf(rank());
        Communicator part = partition(
                "subset of " + ranks.length + " ranks (#" + Integer.toHexString(Arrays.hashCode(ranks)) + ")",
                place < 0 ? 1 : 0,
                place);
        return place < 0 ? Optional.empty() : Optional.of(part);
    }

    private Communicator partition(String name, int color, int key) {
        holder.checkOpen();
        long[] all = new long[3 * size()];
        context.allgather(
                name,
                MemorySegment.ofArray(new long[] {color, key, context.contexts.peers.newId()}),
                MemorySegment.ofArray(all));
        List<Integer> chosen = IntStream.range(0, size())
                .filter(member -> all[3 * member] == color)
                .boxed()
                .sorted(Comparator.comparingLong(member -> all[3 * member + 1]))
                .toList();
        return adopt(context.contexts.create(
                all[3 * chosen.getFirst() + 2],
                chosen.stream().mapToInt(context::serialOf).toArray(),
                null));
    }

    @Override
    public Communicator shrink() {
        holder.checkOpen();
        return adopt(ShrinkAgreement.shrink(context));
    }

    @Override
    public void revoke() {
        holder.checkOpen();
        context.revoke();
    }

    private Communicator adopt(LocalContext made) {
        made.markUser();
        holder.onMade(made);
        return new RankCommunicator(made, holder);
    }

    @Override
    public Group group(int... ranks) {
        return context.group(ranks);
    }

    @Override
    public int[] failedRanks() {
        return IntStream.range(0, size()).filter(context::hasFailed).toArray();
    }

    @Override
    public String transportTo(int rank) {
        holder.checkOpen();
        context.checkRank("rank", rank);
        return context.contexts.mesh.target(context.serialOf(rank)).transport();
    }

    @Override
    public <T> T factory(Class<T> type) {
        holder.checkOpen();
        return type.isInstance(context) ? type.cast(context) : holder.factory(type);
    }

    @Override
    public String toString() {
        return "rank " + rank() + " of " + size();
    }
}
