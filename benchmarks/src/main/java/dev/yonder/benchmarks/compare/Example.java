package dev.yonder.benchmarks.compare;

/** An example that has a twin in C. Both take a size, and then how many times to repeat their work. */
enum Example {
    CG("cg", "ConjugateGradients", 32, 2),
    SORT("sort", "SampleSort", 256, 200),
    STENCIL("stencil", "Stencil", 64, 50),
    HASH_TABLE("hash-table", "HashTable", 10_000, 200);

    /** Without its ending. */
    final String file;
    /** Small enough for Open MPI to spend over a third of its time communicating, even on shared memory. */
    final int size;
    /** A count that takes a fraction of a second on any route. */
    final int fewRepeats;

    private final String label;

    Example(String label, String file, int size, int fewRepeats) {
        this.label = label;
        this.file = file;
        this.size = size;
        this.fewRepeats = fewRepeats;
    }

    @Override
    public String toString() {
        return label;
    }
}
