package dev.yonder.benchmarks.compare;

import java.io.IOException;
import java.util.List;

/** Gives sides the machine in turns, so that a drift in its speed touches all alike. */
final class Race {
    /** A step that is shorter than this is sampled in batches, because the clock would be much of its time. */
    private static final double SHORT_STEP_NANOS = 1000;

    private static final int OPERATIONS_PER_SHORT_SAMPLE = 64;
    private static final int SAMPLED_ROUNDS = 4;

    private final Pace pace;
    private final List<Side> sides;

    private Race(Pace pace, List<Side> sides) {
        this.pace = pace;
        this.sides = sides;
    }

    /** Times the sides, and checks their data. */
    static void run(Pace pace, List<Side> sides) throws IOException, InterruptedException {
        timed(pace, sides).finish();
    }

    /** Opens the sides, warms them up and times their rounds. The caller must {@link #finish}. */
    static Race timed(Pace pace, List<Side> sides) throws IOException, InterruptedException {
        Race race = new Race(pace, sides);
        for (int i = 0; i < sides.size(); i++) {
            Side side = sides.get(i);
            side.open(i);
            side.warmUp(pace);
        }
        for (int round = 0; round < pace.rounds(); round++) {
            for (Side side : round % 2 == 0 ? sides : sides.reversed()) {
                side.timeRound(pace.roundNanos());
            }
        }
        return race;
    }

    /** Runs further rounds for the histograms of some sides, with the same steps in every sample. */
    void sample(List<Side> sampled) throws IOException, InterruptedException {
        int perStep = sampled.getFirst().workload.operationsPerStep();
        boolean isShort = sampled.stream().anyMatch(side -> side.median() * perStep < SHORT_STEP_NANOS);
        for (int round = 0; round < Math.min(pace.rounds(), SAMPLED_ROUNDS); round++) {
            for (Side side : sampled) {
                side.sample(isShort ? Math.ceilDiv(OPERATIONS_PER_SHORT_SAMPLE, perStep) : 1, pace.roundNanos());
            }
        }
    }

    void finish() throws IOException {
        for (Side side : sides) {
            side.close();
        }
    }
}
