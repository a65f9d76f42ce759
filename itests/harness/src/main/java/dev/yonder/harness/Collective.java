package dev.yonder.harness;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ReduceOp.SUM;
import static java.lang.foreign.MemorySegment.NULL;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.Communicator;
import dev.yonder.harness.Trial.Overlap;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.LongStream;

/** Each collective, called on seeded data and checked against a sequential model. Reductions are sums of longs. */
public enum Collective {
    BARRIER(Collective::barrier),
    BROADCAST(Collective::broadcast),
    ALLGATHER(Collective::allgather),
    ALLTOALL(Collective::alltoall),
    ALLREDUCE(trial -> allreduce(trial.inLongs())),
    REDUCE(trial -> reduce(trial.inLongs())),
    REDUCE_SCATTER(trial -> reduceScatter(trial.inLongs())),
    SCAN(trial -> scan(trial.inLongs())),
    EXCLUSIVE_SCAN(trial -> exclusiveScan(trial.inLongs())),
    NUMBERS(Collective::numbers),
    GATHER(Collective::gather),
    SCATTER(Collective::scatter),
    ALLTOALLV(Collective::alltoallv),
    ALLGATHERV(Collective::allgatherv),
    GATHERV(Collective::gatherv),
    SCATTERV(Collective::scatterv);

    public static final List<Collective> WITH_ASYNC_FORM = List.of(BARRIER, BROADCAST, ALLGATHER, ALLTOALL, ALLREDUCE);

    @SuppressWarnings("ImmutableEnumChecker") // None has state.
    private final Function<Trial, Runnable> call;

    Collective(Function<Trial, Runnable> call) {
        this.call = call;
    }

    /** Makes the call. Returns the check of its result, which first waits for an async one. */
    public Runnable start(Trial trial) {
        Runnable check = call.apply(trial);
        return () -> {
            try {
                check.run();
            } catch (AssertionError e) {
                throw new AssertionError(this + " on " + trial + ": " + e.getMessage(), e);
            }
        };
    }

    public void check(Trial trial) {
        start(trial).run();
    }

    private static Runnable barrier(Trial trial) {
        Communicator members = trial.members();
        return trial.callOrStart(NULL, NULL, (_, _) -> members.barrier(), (_, _) -> members.barrierAsync());
    }

    private static Runnable broadcast(Trial trial) {
        MemorySegment data = trial.block(trial.root(), 0);
        BinaryOperator<MemorySegment> buffer = (source, destination) -> trial.isRoot() ? source : destination;
        return trial.callOrStart(
                trial.isRoot() ? data : NULL,
                trial.isRoot() ? NULL : data,
                (source, destination) -> trial.members().broadcast(buffer.apply(source, destination), trial.root()),
                (source, destination) ->
                        trial.members().broadcastAsync(buffer.apply(source, destination), trial.root()));
    }

    private static Runnable allgather(Trial trial) {
        return trial.callOrStart(
                trial.block(trial.rank(), 0),
                trial.joined(from -> trial.block(from, 0)),
                trial.members()::allgather,
                trial.members()::allgatherAsync);
    }

    private static Runnable alltoall(Trial trial) {
        return trial.callOrStart(
                trial.joined(to -> trial.block(trial.rank(), to)),
                trial.joined(from -> trial.block(from, trial.rank())),
                trial.members()::alltoall,
                trial.members()::alltoallAsync);
    }

    private static Runnable allreduce(Trial trial) {
        Communicator members = trial.members();
        return trial.callOrStart(
                trial.block(trial.rank(), 0),
                trial.sum(members.size(), 0),
                (source, destination) -> members.allreduce(source, destination, INT64, SUM),
                (source, destination) -> members.allreduceAsync(source, destination, INT64, SUM));
    }

    private static Runnable reduce(Trial trial) {
        return trial.call(
                trial.block(trial.rank(), 0),
                trial.isRoot() ? trial.sum(trial.members().size(), 0) : NULL,
                (source, destination) -> trial.members().reduce(source, destination, INT64, SUM, trial.root()));
    }

    private static Runnable reduceScatter(Trial trial) {
        boolean allowed = trial.overlap() == Overlap.SAME_START || trial.overlap() == Overlap.IN_PLACE;
        return trial.with(trial.buffers(), allowed ? trial.overlap() : Overlap.APART)
                .call(
                        trial.joined(to -> trial.block(trial.rank(), to)),
                        trial.sum(trial.members().size(), trial.rank()),
                        (source, destination) -> trial.members().reduceScatter(source, destination, INT64, SUM));
    }

    private static Runnable scan(Trial trial) {
        return trial.call(
                trial.block(trial.rank(), 0),
                trial.sum(trial.rank() + 1, 0),
                (source, destination) -> trial.members().scan(source, destination, INT64, SUM));
    }

    private static Runnable exclusiveScan(Trial trial) {
        return trial.call(
                trial.block(trial.rank(), 0),
                trial.sum(trial.rank(), 0),
                (source, destination) -> trial.members().exclusiveScan(source, destination, INT64, SUM));
    }

    /** The forms that take and give one number. */
    private static Runnable numbers(Trial trial) {
        Communicator members = trial.members();
        long[] values = new SplittableRandom(trial.seed())
                .longs(members.size(), -1000, 1000)
                .toArray();
        long own = values[trial.rank()];
        long sum = members.allreduce(own, SUM);
        double half = members.allreduce(own / 2.0, SUM);
        long below = members.exclusiveScan(own, SUM);
        long[] all = members.allgather(own);
        return () -> {
            assertEquals(LongStream.of(values).sum(), sum);
            assertEquals(sum / 2.0, half);
            assertEquals(LongStream.of(values).limit(trial.rank()).sum(), below);
            assertArrayEquals(values, all);
        };
    }

    private static Runnable gather(Trial trial) {
        return trial.call(
                trial.block(trial.rank(), 0),
                trial.isRoot() ? trial.joined(from -> trial.block(from, 0)) : NULL,
                (source, destination) -> trial.members().gather(source, destination, trial.root()));
    }

    private static Runnable scatter(Trial trial) {
        return trial.call(
                trial.isRoot() ? trial.joined(to -> trial.block(0, to)) : NULL,
                trial.block(0, trial.rank()),
                (source, destination) -> trial.members().scatter(source, destination, trial.root()));
    }

    private static Runnable alltoallv(Trial trial) {
        List<MemorySegment> blocks = trial.each(to -> trial.unequalBlock(trial.rank(), to));
        MemorySegment source = trial.source(Trial.join(blocks));
        return trial.receiving(
                trial.each(from -> trial.unequalBlock(from, trial.rank())),
                allocator -> trial.members().alltoallv(source, Trial.sizes(blocks), allocator));
    }

    private static Runnable allgatherv(Trial trial) {
        MemorySegment source = trial.source(trial.unequalBlock(trial.rank(), 0));
        return trial.receiving(
                trial.each(from -> trial.unequalBlock(from, 0)),
                allocator -> trial.members().allgatherv(source, allocator));
    }

    private static Runnable gatherv(Trial trial) {
        MemorySegment source = trial.source(trial.unequalBlock(trial.rank(), 0));
        return trial.receiving(
                trial.each(from -> trial.isRoot() ? trial.unequalBlock(from, 0) : NULL),
                allocator -> trial.members().gatherv(source, allocator, trial.root()));
    }

    private static Runnable scatterv(Trial trial) {
        List<MemorySegment> blocks = trial.isRoot() ? trial.each(to -> trial.unequalBlock(0, to)) : List.of();
        MemorySegment source = trial.isRoot() ? trial.source(Trial.join(blocks)) : NULL;
        return trial.allocating(
                trial.unequalBlock(0, trial.rank()),
                allocator -> trial.members().scatterv(source, Trial.sizes(blocks), allocator, trial.root()));
    }
}
