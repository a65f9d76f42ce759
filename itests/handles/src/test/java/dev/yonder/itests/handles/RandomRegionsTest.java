package dev.yonder.itests.handles;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.zeros;

import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Region;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Every rank draws the same maps and regions, and keeps the whole array in one segment as its model. */
class RandomRegionsTest {
    private static final int STEPS = 5;

    private enum Backing {
        ALLOCATED,
        GIVEN,
        FUNCTIONS
    }

    @Scenario(ranks = 4)
    void shouldMoveRegionsAsTheModelDoes(Rank rank) {
        int seed = 0;
        for (Backing backing : Backing.values()) {
            for (int kind = 0; kind < RandomMap.KINDS; kind++) {
                for (int elements : new int[] {0, 3, backing == Backing.FUNCTIONS ? 301 : 20_011}) {
                    SplittableRandom random = new SplittableRandom(++seed);
                    check(rank, backing, RandomMap.make(random, kind, rank.size(), elements), random, "seed " + seed);
                }
            }
        }
    }

    private static void check(Rank rank, Backing backing, RandomMap map, SplittableRandom random, String what) {
        long size = new long[] {1, 8, 12}[random.nextInt(3)];
        int elements = map.owners().size();
        MemorySegment model = zeros(elements * size);
        MemorySegment given = zeros(map.elementsOn(rank.id()).length * size);
        try (CollectiveHandle array = make(rank, backing, map.distribution(), size, given);
                Arena confined = Arena.ofConfined()) {
            for (int step = 0; step < STEPS; step++) {
                Region put = step == 0 ? Region.of(0, elements) : randomRegion(random, elements);
                int[] written = elementsOf(put);
                MemorySegment data = Bytes.random(random.nextLong(), written.length * size);
                for (int i = 0; i < written.length; i++) {
                    MemorySegment.copy(data, i * size, model, written[i] * size, size);
                }
                Region get = randomRegion(random, elements);
                MemorySegment expected = select(model, elementsOf(get), size);
                MemorySegment seen = step == 1 ? confined.allocate(expected.byteSize()) : zeros(expected.byteSize());

                rank.barrier();
                if (rank.id() == step % rank.size()) {
                    array.putAsync(
                                    step == 2
                                            ? confined.allocate(data.byteSize()).copyFrom(data)
                                            : data,
                                    put)
                            .await();
                }
                rank.barrier();
                array.getAsync(seen, get).await();
                assertSameBytes(expected, seen, what + ": " + get + " of " + array);
                assertSameBytes(
                        select(model, map.elementsOn(rank.id()), size),
                        backing == Backing.ALLOCATED ? array.memory() : given,
                        what + ": the part after " + put + " of " + array);
            }
        }
    }

    private static CollectiveHandle make(Rank rank, Backing backing, Distribution map, long size, MemorySegment given) {
        return switch (backing) {
            case ALLOCATED -> CollectiveHandle.allocate(rank.communicator(), map, size);
            case GIVEN -> CollectiveHandle.over(rank.communicator(), map, size, given);
            case FUNCTIONS -> {
                CollectiveHandle array = CollectiveHandle.ofFunctions(rank.communicator(), map, size);
                array.functions().onAnyGet(call -> given.asSlice(call.offset(), call.length()));
                array.functions()
                        .onAnyPut((call, data) -> given.asSlice(call.offset()).copyFrom(data));
                yield array;
            }
        };
    }

    private static Region randomRegion(SplittableRandom random, int elements) {
        int first = random.nextInt(elements / 2 + 1);
        long stride = new long[] {1, 1, 2, 3, 4, 97, Long.MAX_VALUE}[random.nextInt(7)];
        return new Region(first, random.nextInt(first, elements + 1), stride);
    }

    private static int[] elementsOf(Region region) {
        return IntStream.range((int) region.first(), (int) region.end())
                .filter(element -> (element - region.first()) % region.stride() == 0)
                .toArray();
    }

    private static MemorySegment select(MemorySegment model, int[] elements, long size) {
        MemorySegment dense = zeros(elements.length * size);
        for (int i = 0; i < elements.length; i++) {
            MemorySegment.copy(model, elements[i] * size, dense, i * size, size);
        }
        return dense;
    }
}
