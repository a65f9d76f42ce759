package dev.yonder.core.progress;

import dev.yonder.linux.Doorbell;
import dev.yonder.linux.Epoll;
import dev.yonder.linux.Scheduling;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The thread that makes progress when no application thread does. While callers are active it sleeps on a timer and does not poll the
 * sockets, since sharing them would slow every round trip. After an idle tick it arms the doorbells and blocks.
 */
final class ProgressThread {
    private static final long TIMER_NS = 1_000_000;
    /** How long it keeps polling after work, on behalf of a parked waiter whose core is free. */
    private static final long LINGER_NS = 100_000;

    private static final int THOROUGH_EVERY = 256;
    private static final long RETRY_NS = 200_000;
    /** The least that Linux allows, so that a peer's request does not wait behind threads that compute. */
    private static final long SLICE_NS = 100_000;

    final Epoll sleepSet;
    final RequestStream requests = new RequestStream(LINGER_NS);
    private final Doorbell doorbell;
    private final Ticker ticker;
    private final IdleStrategy idleStrategy;
    private final DoorbellWait doorbellWait;
    private final AtomicBoolean armed = new AtomicBoolean();
    private volatile @Nullable Thread thread;
    private volatile boolean callersActive;
    private volatile boolean stopped;

    /** Whether the last thing that a caller did was to run a cycle. After a race, a cycle comes one tick later. */
    private boolean callersPolled;

    ProgressThread(Ticker ticker, IdleStrategy idleStrategy, DoorbellWait doorbellWait) throws IOException {
        this.doorbellWait = doorbellWait;
        this.idleStrategy = idleStrategy;
        this.ticker = ticker;
        sleepSet = new Epoll();
        doorbell = new Doorbell();
        sleepSet.add(doorbell.descriptor());
    }

    void start(ProgressEngine engine) {
        thread = Thread.ofPlatform().daemon().name("yonder-progress").start(() -> run(engine));
    }

    void noteActivity(boolean polled) {
        callersPolled = polled;
        if (!callersActive) {
            callersActive = true;
        }
        wake();
    }

    /** Rings only an armed doorbell; otherwise the thread checks again within a timer tick. */
    void wake() {
        doorbellWait.cancel();
        if (armed.get() && armed.compareAndSet(true, false)) {
            doorbell.ring();
        }
    }

    /** A waiter is parking, so there is no need to wait for an idle tick. */
    void takeOver() {
        callersActive = false;
        LockSupport.unpark(thread);
        wake();
    }

    private void run(ProgressEngine engine) {
        Scheduling.shortenSlice(SLICE_NS);
        while (!stopped) {
            // An interrupt would turn every sleep into a spin.
            Thread.interrupted();
            if (callersActive) {
                callersActive = false;
                ticker.check();
                if (callersPolled) {
                    engine.askForThoroughCycle();
                } else if (!doorbellWait.isTaken()) {
                    // A cycle would disarm the doorbells of a waiter that is blocked on them.
                    engine.tryCycle(true);
                }
                LockSupport.parkNanos(TIMER_NS);
            } else {
                serve(engine);
                if (!callersActive) {
                    sleep(engine);
                }
            }
        }
    }

    private void serve(ProgressEngine engine) {
        long lastWorkNs = System.nanoTime() - LINGER_NS;
        for (int cycles = 0; !stopped && !callersActive; cycles++) {
            ticker.check();
            if (engine.tryCycle(cycles % THOROUGH_EVERY == 0) > 0) {
                lastWorkNs = System.nanoTime();
            } else if (engine.hasParked() && System.nanoTime() - lastWorkNs < LINGER_NS) {
                idleStrategy.idle();
            } else if (!awaitRequest()) {
                return;
            }
        }
    }

    /** Yields once if another request is likely, and says whether it did. */
    private boolean awaitRequest() {
        long startNs = System.nanoTime();
        if (!requests.expectsMore(startNs)) {
            return false;
        }
        Thread.yield();
        requests.onYield(startNs, System.nanoTime());
        return true;
    }

    private void sleep(ProgressEngine engine) {
        armed.set(true);
        ProgressEngine.NextAction next = engine.armTasks();
        if (next == ProgressEngine.NextAction.SLEEP && !stopped) {
            int ready = sleepSet.await((int) Math.ceilDiv(ticker.check(), 1_000_000));
            for (int i = 0; i < ready; i++) {
                if (sleepSet.ready(i) == doorbell.descriptor()) {
                    doorbell.clear();
                }
            }
            armed.set(false);
        } else {
            armed.set(false);
            if (next == ProgressEngine.NextAction.RETRY && engine.tryCycle(false) == 0) {
                LockSupport.parkNanos(RETRY_NS);
            }
        }
    }

    void stop() {
        stopped = true;
        doorbell.ring();
        Thread running = thread;
        boolean interrupted = false;
        while (running != null && running.isAlive()) {
            try {
                running.join();
            } catch (InterruptedException _) {
                interrupted = true;
            }
        }
        sleepSet.close();
        doorbell.close();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
