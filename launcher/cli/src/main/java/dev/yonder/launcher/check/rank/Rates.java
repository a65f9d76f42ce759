package dev.yonder.launcher.check.rank;

/** Times an action for a fixed time, however slow it is, and reports its best round. */
final class Rates {
    private static final long TOTAL_NS = 200_000_000;
    private static final long ROUND_NS = 20_000_000;

    private Rates() {}

    /** Takes the bytes that one run moves. */
    static void bandwidth(String what, long bytes, Runnable action) {
        Say.RATE.print(1e3 * bytes / bestNanos(what, action) + " MB/s " + what);
    }

    static void latency(String what, Runnable action) {
        reportTime(what, bestNanos(what, action));
    }

    static void reportTime(String what, double nanos) {
        Say.RATE.print(nanos / 1e3 + " us " + what);
    }

    private static double bestNanos(String what, Runnable action) {
        Say.STEP.print("timing " + what);
        double best = Double.MAX_VALUE;
        long firstNs = System.nanoTime();
        do {
            long startNs = System.nanoTime();
            long runs = 0;
            long elapsedNs;
            do {
                action.run();
                runs++;
                elapsedNs = System.nanoTime() - startNs;
            } while (elapsedNs < ROUND_NS);
            best = Math.min(best, (double) elapsedNs / runs);
        } while (System.nanoTime() - firstNs < TOTAL_NS);
        return best;
    }
}
