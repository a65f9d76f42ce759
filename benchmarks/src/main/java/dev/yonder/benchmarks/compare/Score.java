package dev.yonder.benchmarks.compare;

/** Yonder's time over Open MPI's for one case. Under plain {@code java}, it may pass the row's target by 15%. */
record Score(Row row, String name, Route route, double ratio, boolean isPlain) {
    private static final double PLAIN_MARGIN = 1.15;

    boolean isMet() {
        return ratio <= row.target(route) * (isPlain ? PLAIN_MARGIN : 1);
    }

    Cell ratioCell() {
        return Cell.loss(ratio, !isMet());
    }
}
