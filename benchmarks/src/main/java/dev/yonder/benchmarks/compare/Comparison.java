package dev.yonder.benchmarks.compare;

import java.io.IOException;
import java.util.List;

/** Alternates the rounds of several sides, so that a drift in the machine's speed affects all alike. */
final class Comparison {
    /** A step that is shorter than this is sampled in batches, because the clock would be much of its time. */
    private static final double SHORT_STEP_NANOS = 1000;

    private static final int OPERATIONS_PER_SHORT_SAMPLE = 64;
    private static final int SAMPLED_ROUNDS = 4;

    private Comparison() {}

    /** Times the sides, and checks their data. */
    static void run(Timing timing, List<Side> sides) throws IOException, InterruptedException {
        time(timing, sides);
        finish(sides);
    }

    /** Opens the sides, warms them up and times their rounds. The caller must {@link #finish} them. */
    static void time(Timing timing, List<Side> sides) throws IOException, InterruptedException {
        for (int i = 0; i < sides.size(); i++) {
            sides.get(i).open(i);
            sides.get(i).warmUp(timing);
        }
        alternate(timing, sides);
    }

    /** Times the rounds of sides that are open and warm. */
    static void alternate(Timing timing, List<Side> sides) throws IOException, InterruptedException {
        for (int round = 0; round < timing.rounds(); round++) {
            for (Side side : round % 2 == 0 ? sides : sides.reversed()) {
                side.timeRound(timing.roundNanos());
            }
        }
    }

    /** Runs further rounds for the sides' histograms, with the same steps in every sample. */
    static void sample(Timing timing, List<Side> sides) throws IOException, InterruptedException {
        int perStep = sides.getFirst().workload.operationsPerStep();
        boolean isShort = sides.stream().anyMatch(side -> side.median() * perStep < SHORT_STEP_NANOS);
        for (int round = 0; round < Math.min(timing.rounds(), SAMPLED_ROUNDS); round++) {
            for (Side side : sides) {
                side.sample(isShort ? Math.ceilDiv(OPERATIONS_PER_SHORT_SAMPLE, perStep) : 1, timing.roundNanos());
            }
        }
    }

    static void finish(List<Side> sides) throws IOException {
        for (Side side : sides) {
            side.close();
        }
    }
}
