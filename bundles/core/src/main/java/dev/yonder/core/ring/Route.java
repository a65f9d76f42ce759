package dev.yonder.core.ring;

import dev.yonder.core.JobRoute;
import dev.yonder.core.Progress;
import dev.yonder.core.progress.ProgressEngine;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/**
 * Where the ring sends an operation: a peer, or a kind of local backend. A producer takes the route's credit before it
 * claims a slot, so the route always has room and a stalled one holds up no other.
 */
public abstract class Route {
    /** The most operations that one route has accepted and not ended. */
    public static final int CREDITS = JobRoute.CAPACITY;

    private static final AtomicLongFieldUpdater<Route> SUBMITTED =
            AtomicLongFieldUpdater.newUpdater(Route.class, "submitted");
    private static final AtomicLongFieldUpdater<Route> COMPLETED =
            AtomicLongFieldUpdater.newUpdater(Route.class, "completed");

    public final ProgressEngine engine;
    // Fields of its own, since the direct lane reads both for every operation.
    public volatile long submitted;
    /** Written with the progress lock held. */
    public volatile long completed;

    protected Route(ProgressEngine engine) {
        this.engine = engine;
    }

    /** Without the progress lock: takes a credit, and makes progress while there is none. */
    final void takeCredit() {
        for (int idle = 0; !tryTakeCredit(); ) {
            idle = engine.help(idle);
            if (idle == Progress.PARK) {
                engine.await(() -> submitted - completed < CREDITS, Progress.FOREVER, false, blocker());
                idle = 0;
            }
        }
    }

    /** Any thread: returns what operators see of a thread that waits for this route's operations. */
    public abstract Progress.Blocker blocker();

    /** Any thread: takes a credit if there is one. */
    final boolean tryTakeCredit() {
        for (long taken; (taken = submitted) - completed < CREDITS; ) {
            if (SUBMITTED.compareAndSet(this, taken, taken + 1)) {
                return true;
            }
        }
        return false;
    }

    /**
     * Caller holds the progress lock. Takes a published operation, and returns the empty one that stays in its slot. Never blocks. It may
     * throw, as when the heap is full, only while it has not taken the operation, which is then offered again.
     */
    protected abstract Operation accept(Operation operation);

    /** Caller holds the progress lock. Ends an operation and returns its credit, even if its completion throws. */
    protected final void end(Operation operation) {
        try {
            operation.end();
        } catch (RuntimeException | Error e) {
            endWithoutCompletion(operation, e);
        }
        COMPLETED.lazySet(this, completed + 1);
    }

    private void endWithoutCompletion(Operation operation, Throwable thrown) {
        operation.completion = null;
        operation.fault = null;
        operation.end();
        engine.report(thrown);
    }
}
