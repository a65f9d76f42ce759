package dev.yonder.itests.windows;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longs;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import dev.yonder.Blocks;
import dev.yonder.Communicator;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.invoke.MethodHandle;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * Blocks of over 2 GiB between two ranks, on the job that has the optimising compiler. A source is zero but for some marks,
 * so it takes almost no memory. The destinations take 8 GiB.
 */
class HugeBlockTest {
    private static final long BLOCK = (1L << 31) + 70_000;
    private static final long[] MARKS = LongStream.concat(
                    LongStream.iterate(0, at -> at < BLOCK, at -> at + 99_999_992),
                    LongStream.of((1L << 31) - 8, 1L << 31, BLOCK - 8))
            .toArray();

    @Scenario(on = Configuration.MIXED)
    void shouldCarryThemInEveryCollectiveAndAMessage(Rank rank) throws Throwable {
        Communicator all = rank.communicator();
        Optional<Communicator> onShm = all.subset(all.group(0, 2));
        if (onShm.isPresent()) {
            try (Arena arena = Arena.ofShared()) {
                Pair pair = new Pair(onShm.get(), arena);
                pair.checkMessage();
                pair.checkEqualBlocks();
                pair.checkUnequalBlocks();
                pair.checkReductions();
            }
        }
        Optional<Communicator> onTcp = all.subset(all.group(0, 1));
        if (onTcp.isPresent()) {
            try (Arena arena = Arena.ofShared()) {
                new Pair(onTcp.get(), arena).checkMessage();
            }
        }
    }

    private static final class Pair {
        final Communicator members;
        final int rank;
        /** Two blocks. */
        final MemorySegment source;

        final MemorySegment destination;
        final MemorySegment first;
        final MemorySegment result;
        final SegmentAllocator allocator;

        Pair(Communicator members, Arena arena) throws Throwable {
            this.members = members;
            rank = members.rank();
            source = untouched(2 * BLOCK, arena);
            destination = untouched(2 * BLOCK, arena);
            first = source.asSlice(0, BLOCK);
            result = destination.asSlice(0, BLOCK);
            allocator = SegmentAllocator.prefixAllocator(destination);
            for (long at : MARKS) {
                source.set(JAVA_LONG, at, factor(rank, 0) * (at + 1));
                source.set(JAVA_LONG, BLOCK + at, factor(rank, 1) * (at + 1));
            }
        }

        static long factor(int member, int block) {
            return 1L << (2 * member + block);
        }

        /** Checks the marks and the zeros beside them, and spoils both for the next call. */
        static void assertBlock(long factor, MemorySegment block, String what) {
            assertEquals(BLOCK, block.byteSize(), what);
            for (long at : MARKS) {
                assertEquals(factor * (at + 1), block.get(JAVA_LONG, at), what + " at " + at);
                block.set(JAVA_LONG, at, -1);
            }
            for (long at = 16; at < BLOCK; at += 1 << 16) {
                assertEquals(0, block.get(JAVA_LONG, at), what);
                block.set(JAVA_LONG, at, -1);
            }
        }

        void assertBlockFromEach(int block, String what) {
            assertBlock(factor(0, block), result, what);
            assertBlock(factor(1, block), destination.asSlice(BLOCK), what);
        }

        void checkMessage() {
            if (rank == 0) {
                members.send(first, 1, 0);
            } else {
                assertBlock(factor(0, 0), members.receive(allocator, 0, 0).data(), "a message");
            }
        }

        void checkEqualBlocks() {
            members.broadcast(rank == 1 ? first : result, 1);
            if (rank == 0) {
                assertBlock(factor(1, 0), result, "broadcast");
            }
            members.allgather(first, destination);
            assertBlockFromEach(0, "allgather");
            members.alltoallAsync(source, destination).await();
            assertBlockFromEach(rank, "alltoall");
            members.gather(first, destination, 1);
            if (rank == 1) {
                assertBlockFromEach(0, "gather");
            }
            members.scatter(source, result, 0);
            assertBlock(factor(0, rank), result, "scatter");
        }

        /** Rank 0's blocks are huge, so the 8 bytes of rank 1 land past 2 GiB. */
        void checkUnequalBlocks() {
            long size = rank == 0 ? BLOCK : 8;
            MemorySegment own = source.asSlice(0, size);
            assertSkewed(members.allgatherv(own, allocator), "allgatherv");
            Blocks gathered = members.gatherv(own, allocator, 1);
            if (rank == 1) {
                assertSkewed(gathered, "gatherv");
            }
            Blocks exchanged = members.alltoallv(own, new long[] {0, size}, allocator);
            if (rank == 1) {
                assertSkewed(exchanged, "alltoallv");
            }
            MemorySegment part = members.scatterv(source.asSlice(0, BLOCK + 8), new long[] {BLOCK, 8}, allocator, 1);
            if (rank == 0) {
                assertBlock(factor(1, 0), part, "scatterv");
            } else {
                assertSameBytes(longs(factor(1, 1)), part, "scatterv");
            }
        }

        static void assertSkewed(Blocks blocks, String what) {
            assertBlock(factor(0, 0), blocks.from(0), what);
            assertSameBytes(longs(factor(1, 0)), blocks.from(1), what);
            blocks.from(1).fill((byte) -1);
        }

        void checkReductions() {
            long both = factor(0, 0) + factor(1, 0);
            members.allreduce(first, result, INT64, SUM);
            assertBlock(both, result, "allreduce");
            members.reduce(first, result, INT64, SUM, 1);
            if (rank == 1) {
                assertBlock(both, result, "reduce");
            }
            members.reduceScatter(source, result, INT64, SUM);
            assertBlock(factor(0, rank) + factor(1, rank), result, "reduceScatter");
            members.scan(first, result, INT64, SUM);
            assertBlock(rank == 0 ? factor(0, 0) : both, result, "scan");
            members.exclusiveScan(first, result, INT64, SUM);
            assertBlock(rank == 0 ? 0 : factor(0, 0), result, "exclusiveScan");
        }
    }

    /** Returns zeros whose pages take memory only once they are written. An arena would write them all. */
    private static MemorySegment untouched(long size, Arena arena) throws Throwable {
        int readAndWrite = 3;
        int privateAndAnonymous = 0x22;
        int hugePages = 14;
        MemorySegment start = (MemorySegment) libc(
                        "mmap",
                        FunctionDescriptor.of(ADDRESS, ADDRESS, JAVA_LONG, JAVA_INT, JAVA_INT, JAVA_INT, JAVA_LONG))
                .invokeExact(MemorySegment.NULL, size, readAndWrite, privateAndAnonymous, -1, 0L);
        assertNotEquals(-1, start.address(), "mmap failed");
        // Only a hint, which spares most page faults.
        libc("madvise", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_INT)).invokeExact(start, size, hugePages);
        return start.reinterpret(size, arena, _ -> {
            try {
                libc("munmap", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG)).invokeExact(start, size);
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        });
    }

    private static MethodHandle libc(String name, FunctionDescriptor signature) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), signature);
    }
}
