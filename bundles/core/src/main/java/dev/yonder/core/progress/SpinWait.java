package dev.yonder.core.progress;

import java.time.Duration;

/**
 * The pause in a loop that waits, with no limit, for another thread of this JVM to leave a short section.
 *
 * <p>Such a loop must not only yield. Virtual threads that yield can keep every carrier for ever, and the thread that they wait
 * for may need one, as it does after a contended monitor. So they soon sleep between bursts of tries, longer each time.
 */
public final class SpinWait {
    private static final int BURST = 64;
    private static final long SLEEP_STEP_NS = 20_000;

    private SpinWait() {}

    /** Takes the number of earlier pauses in this wait. Keeps an interrupt, and a permit to park, for later. */
    public static void pause(int pauses) {
        if (pauses < BURST || !Thread.currentThread().isVirtual()) {
            Thread.yield();
        } else if (pauses % BURST != 0) {
            Thread.onSpinWait();
        } else {
            sleep(pauses / BURST * SLEEP_STEP_NS);
        }
    }

    private static void sleep(long nanos) {
        boolean interrupted = Thread.interrupted();
        try {
            Thread.sleep(Duration.ofNanos(nanos));
        } catch (InterruptedException _) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
