package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.benchmarks.rma.Workload.Kind;
import java.util.ArrayList;
import java.util.List;

/** A case of a row that is timed warm. Cases that differ only in their size or ranks share a name. */
record Step(String name, Workload workload, int ranks) {
    private static final int PAGE = 4096;
    /** Powers of two and sizes between them, since either could have a path of its own. */
    private static final List<Integer> SIZES = List.of(1, 3, 8, 16, 33, 64, 100, 256, 1000, 2048, PAGE);

    /** Returns none for a row that is not timed warm. The quick form has fewer sizes and ranks. */
    static List<Step> of(Row row, boolean quick) {
        List<Step> steps = new ArrayList<>();
        switch (row) {
            case SIZES -> addSizes(steps, quick);
            case WORDS -> {
                steps.add(of("put", Kind.PUT, 8));
                steps.add(of("get", Kind.GET, 8));
                addAtomicsAndBurst(steps);
            }
            case UPDATES -> {
                steps.add(of("strided", Kind.PUT_STRIDED, 512 * Double.BYTES));
                steps.add(of("accumulate", Kind.ACCUMULATE, 24 * Double.BYTES));
                steps.add(of("accumulate", Kind.ACCUMULATE, 8192 * Double.BYTES));
            }
            case LOCK -> steps.add(of("lock", Kind.LOCK, 8));
            case SYNC -> {
                addBarrierAndSum(steps, 2);
                steps.add(of("fence", Kind.FENCE, 8));
                steps.add(of("post-start", Kind.POST_START, 8));
                steps.add(of("round-trip", Kind.ROUND_TRIP, 8));
            }
            case BULK -> {
                steps.add(of("allreduce", Kind.ALLREDUCE, 4 << 20));
                steps.add(of("broadcast", Kind.BROADCAST, 4 << 20));
                steps.add(of("alltoall", Kind.ALLTOALL, 4 << 20));
            }
            case CROWD -> (quick ? List.of(3) : List.of(4, 8)).forEach(ranks -> addBarrierAndSum(steps, ranks));
            case RING -> {
                addSizes(steps, quick);
                addAtomicsAndBurst(steps);
                steps.add(of("burst", Kind.PUT_MANY, 100));
            }
            case LONG, SHORT, START -> {}
        }
        return steps;
    }

    private static void addSizes(List<Step> steps, boolean quick) {
        List<Integer> sizes = quick ? List.of(3, 1000) : SIZES;
        sizes.forEach(bytes -> steps.add(of("put", Kind.PUT, bytes)));
        sizes.forEach(bytes -> steps.add(of("get", Kind.GET, bytes)));
        steps.add(of("put-mixed", Kind.PUT_MIXED, PAGE));
        steps.add(of("get-mixed", Kind.GET_MIXED, PAGE));
    }

    private static void addAtomicsAndBurst(List<Step> steps) {
        steps.add(of("fetch-add", Kind.FETCH_ADD, 8));
        steps.add(of("compare-swap", Kind.COMPARE_SWAP, 8));
        steps.add(of("burst", Kind.PUT_MANY, 8));
    }

    private static void addBarrierAndSum(List<Step> steps, int ranks) {
        steps.add(new Step("barrier", Workload.of(Kind.BARRIER, 0), ranks));
        steps.add(new Step("allreduce", Workload.of(Kind.ALLREDUCE_ONE, 8), ranks));
    }

    private static Step of(String name, Kind kind, int bytes) {
        return new Step(name, Workload.of(kind, bytes), 2);
    }

    /** Returns no size for a step that has none, or many. */
    Cell size() {
        Kind kind = workload.kind();
        boolean hasOne = kind != Kind.BARRIER && kind != Kind.PUT_MIXED && kind != Kind.GET_MIXED;
        return hasOne ? Cell.size(workload.bytes()) : Cell.NONE;
    }

    @Override
    public String toString() {
        return name + (size().equals(Cell.NONE) ? "" : " of " + size().text()) + (ranks == 2 ? "" : " among " + ranks);
    }
}
