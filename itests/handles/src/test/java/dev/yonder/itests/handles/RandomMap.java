package dev.yonder.itests.handles;

import dev.yonder.handle.Distribution;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * A distribution beside the plainest model of it.
 *
 * @param owners each element's rank
 */
record RandomMap(Distribution distribution, List<Integer> owners) {
    static final int KINDS = 4;

    static RandomMap make(SplittableRandom random, int kind, int ranks, int elements) {
        int length = 1 + random.nextInt(random.nextBoolean() ? 3 : 300);
        return switch (kind) {
            case 0 ->
                // Dealing the elements out one by one gives each rank's share; sorting makes the shares blocks.
                new RandomMap(
                        Distribution.block(ranks, elements),
                        IntStream.range(0, elements)
                                .mapToObj(i -> i % ranks)
                                .sorted()
                                .toList());
            case 1 ->
                new RandomMap(
                        Distribution.cyclic(ranks, elements, length),
                        IntStream.range(0, elements)
                                .mapToObj(i -> i / length % ranks)
                                .toList());
            case 2 -> {
                int[] chosen = random.ints(elements, 0, ranks).toArray();
                yield new RandomMap(
                        Distribution.custom(ranks, elements, length, block -> chosen[(int) block]),
                        IntStream.range(0, elements)
                                .mapToObj(i -> chosen[i / length])
                                .toList());
            }
            default -> listed(random, ranks, elements);
        };
    }

    private static RandomMap listed(SplittableRandom random, int ranks, int elements) {
        long[] lengths = new long[1 + random.nextInt(12)];
        int[] chosen = random.ints(lengths.length, 0, ranks).toArray();
        List<Integer> owners = new ArrayList<>();
        for (int block = 0; block < lengths.length; block++) {
            int left = elements - owners.size();
            lengths[block] = block == lengths.length - 1 ? left : random.nextInt(left + 1);
            owners.addAll(Collections.nCopies((int) lengths[block], chosen[block]));
        }
        return new RandomMap(Distribution.listed(ranks, lengths, chosen), owners);
    }

    /** Returns the elements that a rank holds, in its part's order. */
    int[] elementsOn(int rank) {
        return IntStream.range(0, owners.size())
                .filter(element -> owners.get(element) == rank)
                .toArray();
    }
}
