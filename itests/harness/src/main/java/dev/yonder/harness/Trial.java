package dev.yonder.harness;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.Blocks;
import dev.yonder.Communicator;
import dev.yonder.Request;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * How one member makes one call of a {@link Collective}. The members agree on the seed, the length and the root, and on
 * nothing else.
 *
 * @param length the size of a block, which reductions round up to whole longs. Unequal blocks have at most this size
 * @param async whether to use the async form, where there is one
 */
public record Trial(
        Communicator members,
        long seed,
        int length,
        int root,
        SegmentAllocator buffers,
        Overlap overlap,
        boolean async) {
    /** Where a destination lies. */
    public enum Overlap {
        APART,
        SAME_START,
        /** The shorter buffer is this member's block of the longer one. */
        IN_PLACE,
        JUST_BELOW,
        JUST_ABOVE,
        HALF_WAY
    }

    /** Returns a blocking trial on separate heap buffers. */
    public static Trial of(Communicator members, long seed, int length) {
        return new Trial(
                members,
                seed,
                length,
                Math.floorMod(seed, members.size()),
                (size, _) -> Bytes.zeros(size),
                Overlap.APART,
                false);
    }

    public Trial with(SegmentAllocator otherBuffers, Overlap otherOverlap) {
        return new Trial(members, seed, length, root, otherBuffers, otherOverlap, async);
    }

    public Trial withAsync(boolean isAsync) {
        return new Trial(members, seed, length, root, buffers, overlap, isAsync);
    }

    Trial inLongs() {
        return new Trial(members, seed, Math.ceilDiv(length, 8) * 8, root, buffers, overlap, async);
    }

    int rank() {
        return members.rank();
    }

    boolean isRoot() {
        return rank() == root;
    }

    /** Returns the bytes that one member has for another. */
    MemorySegment block(int from, int to) {
        return Bytes.random(seedOf(from, to), length);
    }

    /** As {@link #block}, but a quarter are empty, a quarter short and a quarter whole. */
    MemorySegment unequalBlock(int from, int to) {
        SplittableRandom random = new SplittableRandom(~seedOf(from, to));
        int[] sizes = {0, Math.min(length, random.nextInt(50)), random.nextInt(length + 1), length};
        return Bytes.random(seedOf(from, to), sizes[random.nextInt(sizes.length)]);
    }

    private long seedOf(int from, int to) {
        return (seed * 1009 + from) * 1009 + to;
    }

    /** Returns the sum, in longs, of the blocks that the lowest members have for one. */
    MemorySegment sum(int count, int to) {
        long[] sums = new long[length / Long.BYTES];
        long[] part = new long[sums.length];
        for (int from = 0; from < count; from++) {
            Bytes.longs(part).copyFrom(block(from, to));
            for (int i = 0; i < sums.length; i++) {
                sums[i] += part[i];
            }
        }
        return Bytes.longs(sums);
    }

    /** Returns one block for each member. */
    List<MemorySegment> each(IntFunction<MemorySegment> block) {
        return IntStream.range(0, members.size()).mapToObj(block).toList();
    }

    MemorySegment joined(IntFunction<MemorySegment> block) {
        return join(each(block));
    }

    static MemorySegment join(List<MemorySegment> blocks) {
        MemorySegment all = Bytes.zeros(LongStream.of(sizes(blocks)).sum());
        long at = 0;
        for (MemorySegment block : blocks) {
            all.asSlice(at).copyFrom(block);
            at += block.byteSize();
        }
        return all;
    }

    static long[] sizes(List<MemorySegment> blocks) {
        return blocks.stream().mapToLong(MemorySegment::byteSize).toArray();
    }

    /** Returns a read-only copy in one of the trial's buffers. */
    MemorySegment source(MemorySegment content) {
        return buffers.allocate(content.byteSize()).copyFrom(content).asReadOnly();
    }

    /**
     * Makes a call with the content as its source. Either segment may be {@code NULL}, and is then passed as that. Returns
     * the check that the destination is as expected, and that no byte near it or in the source has changed.
     */
    Runnable call(MemorySegment content, MemorySegment expected, BiConsumer<MemorySegment, MemorySegment> call) {
        boolean apart = overlap == Overlap.APART || isNull(content) || isNull(expected);
        long shift = apart ? 0 : shift(content.byteSize(), expected.byteSize());
        // An odd margin leaves the elements unaligned.
        long margin = seed % 3 == 0 ? 11 : 16;
        long sourceAt = margin + Math.max(0, -shift);
        long destinationAt = sourceAt + shift;
        long size = Math.max(destinationAt + expected.byteSize(), apart ? 0 : sourceAt + content.byteSize()) + margin;
        MemorySegment memory = buffers.allocate(size).fill((byte) 0x5a);
        MemorySegment source = apart
                ? source(content)
                : memory.asSlice(sourceAt, content.byteSize()).copyFrom(content);
        MemorySegment after = Bytes.zeros(size).copyFrom(memory);
        after.asSlice(destinationAt).copyFrom(expected);
        call.accept(
                isNull(content) ? content : source,
                isNull(expected) ? expected : memory.asSlice(destinationAt, expected.byteSize()));
        return () -> {
            Bytes.assertSameBytes(after, memory, "the memory with the destination at " + destinationAt);
            if (apart) {
                Bytes.assertSameBytes(content, source, "the source");
            }
        };
    }

    private static boolean isNull(MemorySegment segment) {
        return segment.equals(MemorySegment.NULL);
    }

    /** Returns how far above the source the destination starts. */
    private long shift(long sourceBytes, long destinationBytes) {
        return switch (overlap) {
            case APART, SAME_START -> 0;
            case IN_PLACE -> (long) Long.compare(sourceBytes, destinationBytes) * rank() * length;
            case JUST_BELOW -> -8;
            case JUST_ABOVE -> 8;
            case HALF_WAY -> sourceBytes / 16 * 8;
        };
    }

    /** As {@link #call}, for a collective that has both forms. The check waits for the request. */
    Runnable callOrStart(
            MemorySegment content,
            MemorySegment expected,
            BiConsumer<MemorySegment, MemorySegment> blocking,
            BiFunction<MemorySegment, MemorySegment, Request<Void>> starting) {
        List<Request<Void>> requests = new ArrayList<>();
        Runnable check = call(
                content,
                expected,
                async ? (source, destination) -> requests.add(starting.apply(source, destination)) : blocking);
        return () -> {
            requests.forEach(Request::await);
            check.run();
        };
    }

    /** Makes a call that takes an allocator. Returns the check that it was asked once, on this thread, and filled. */
    Runnable allocating(MemorySegment expected, Function<SegmentAllocator, MemorySegment> call) {
        Thread caller = Thread.currentThread();
        List<MemorySegment> given = new ArrayList<>();
        MemorySegment result = call.apply((size, _) -> {
            assertEquals(caller, Thread.currentThread());
            given.add(buffers.allocate(size));
            return given.getLast();
        });
        return () -> {
            assertEquals(1, given.size(), "calls of the allocator");
            Bytes.assertSameBytes(expected, given.getFirst(), "the allocator's memory");
            Bytes.assertSameBytes(expected, result, "the result");
        };
    }

    /** As {@link #allocating}, for a call that gives a block from each member. */
    Runnable receiving(List<MemorySegment> expected, Function<SegmentAllocator, Blocks> call) {
        return allocating(join(expected), allocator -> {
            Blocks blocks = call.apply(allocator);
            for (int from = 0; from < expected.size(); from++) {
                Bytes.assertSameBytes(expected.get(from), blocks.from(from), "the block from " + from);
            }
            return blocks.all();
        });
    }

    @Override
    public String toString() {
        return "member %d of %d, seed %d, length %d, root %d, %s, %s"
                .formatted(rank(), members.size(), seed, length, root, overlap, async ? "async" : "blocking");
    }
}
