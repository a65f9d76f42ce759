package dev.yonder.itests.windows;

import dev.yonder.harness.Rank;
import dev.yonder.harness.Trial;
import dev.yonder.harness.Trial.Overlap;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Makes each buffer of a kind picked at random, and frees them together. */
final class AnyBuffers implements SegmentAllocator, AutoCloseable {
    private final List<Buffers> kinds;
    private final SplittableRandom random;

    AnyBuffers(Rank rank, long seed) {
        kinds = Stream.of(Buffers.Kind.values())
                .map(kind -> new Buffers(rank, kind))
                .toList();
        random = new SplittableRandom(seed * 64 + rank.id());
    }

    @Override
    public MemorySegment allocate(long byteSize, long byteAlignment) {
        return kinds.get(random.nextInt(kinds.size())).allocate(byteSize);
    }

    /** Gives the trial these buffers, and an overlap and a form that differ from member to member. */
    Trial vary(Trial trial) {
        Overlap[] overlaps = Overlap.values();
        return trial.with(this, random.nextInt(4) == 0 ? Overlap.APART : overlaps[random.nextInt(overlaps.length)])
                .withAsync(random.nextBoolean());
    }

    @Override
    public void close() {
        kinds.forEach(Buffers::close);
    }
}
