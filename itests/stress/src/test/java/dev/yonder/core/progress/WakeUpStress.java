package dev.yonder.core.progress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.yonder.core.Promise;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.TimeUnit;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Mode;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.Signal;
import org.openjdk.jcstress.annotations.State;

/** A waiter that parks, against the two ways in which another thread ends its wait. */
@JCStressTest(Mode.Termination)
@Outcome(id = "TERMINATED", expect = ACCEPTABLE, desc = "The waiter was woken")
@Outcome(id = "STALE", expect = FORBIDDEN, desc = "The waiter or the progress thread slept through the completion")
@State
public class WakeUpStress {
    /** It never ticks during a test, since a tick would make up for a lost wake-up. */
    private static final ProgressEngine ENGINE = newEngine(TimeUnit.DAYS.toNanos(1));

    private final Promise<Boolean> completedWithoutLock = new Promise<>(ENGINE);
    private final Promise<Boolean> completedWithLock = new Promise<>(ENGINE);
    private volatile int waitsBegun;

    @Actor
    public void waiter() {
        waitsBegun = 1;
        completedWithoutLock.join();
        waitsBegun = 2;
        completedWithLock.join();
    }

    @Signal
    public void completer() {
        awaitParking(1);
        completedWithoutLock.complete(true);
        awaitParking(2);
        ENGINE.post(() -> completedWithLock.complete(true));
    }

    /** Returns as the waiter announces that it will park, which is also when the progress thread arms its doorbell. */
    private void awaitParking(int wait) {
        long deadlineNs = System.nanoTime() + TimeUnit.SECONDS.toNanos(5);
        while ((waitsBegun < wait || !ENGINE.hasParked()) && System.nanoTime() - deadlineNs < 0) {
            Thread.yield();
        }
    }

    private static ProgressEngine newEngine(long tickPeriodNs) {
        try {
            return ProgressEngine.start(tickPeriodNs);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
