package dev.yonder.harness;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for a condition, in a test or in a rank. */
public final class Await {
    /** How long anything may take before it counts as a hang. The property {@code yonder.test.deadline} sets it, in seconds. */
    public static final Duration DEADLINE = Duration.ofSeconds(Long.getLong("yonder.test.deadline", 180));

    private static final long POLL_NS = 500_000;

    private Await() {}

    /** Returns once the condition holds, and fails at the deadline. */
    public static void until(String what, BooleanSupplier condition) {
        if (!within(DEADLINE, condition)) {
            throw new AssertionError("waited " + DEADLINE.toSeconds() + " s until " + what);
        }
    }

    /** Says whether the condition came to hold in time. */
    public static boolean within(Duration limit, BooleanSupplier condition) {
        long startNs = System.nanoTime();
        while (!condition.getAsBoolean()) {
            long waitedNs = System.nanoTime() - startNs;
            if (waitedNs > limit.toNanos()) {
                return false;
            }
            LockSupport.parkNanos(Math.clamp(waitedNs / 20, POLL_NS, 20 * POLL_NS));
        }
        return true;
    }
}
