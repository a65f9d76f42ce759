package dev.yonder.benchmarks.compare;

import java.util.List;

/**
 * An example that has a twin in C. Both take a size, and then how many times to repeat their work.
 *
 * @param name what {@code --case} calls it
 * @param file without its ending
 * @param size small enough for Open MPI to spend over a third of its time communicating, even on shared memory
 * @param fewRepeats a count that takes a fraction of a second on any route
 */
record Example(String name, String file, int size, int fewRepeats) {
    static final List<Example> ALL = List.of(
            new Example("cg", "ConjugateGradients", 32, 2),
            new Example("sort", "SampleSort", 256, 200),
            new Example("stencil", "Stencil", 64, 50),
            new Example("hash-table", "HashTable", 10_000, 200));
}
