package dev.yonder.core.route;

import dev.yonder.core.progress.Engine;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Where the ring sends an operation: a peer, or a kind of local backend. A producer takes the route's credit before it
 * claims a slot, so the route always has room and a stalled one holds up no other.
 */
abstract class Route {
    /** The most operations that one route has accepted and not ended. */
    static final int CREDITS = 1024;

    final Engine engine;
    final AtomicLong submitted = new AtomicLong();
    /** Written under the role. */
    final AtomicLong completed = new AtomicLong();

    Route(Engine engine) {
        this.engine = engine;
    }

    /** Any thread but the role's holder. Helps with progress while there is none. */
    final void takeCredit() {
        for (int idle = 0; ; ) {
            long taken = submitted.get();
            if (taken - completed.get() >= CREDITS) {
                idle = engine.help(idle);
                if (idle == Engine.PARK) {
                    engine.await(() -> submitted.get() - completed.get() < CREDITS);
                    idle = 0;
                }
            } else if (submitted.compareAndSet(taken, taken + 1)) {
                return;
            }
        }
    }

    /** Under the role: takes a published operation, and returns the empty one that stays in its slot. Never throws or blocks. */
    abstract Operation accept(Operation operation);

    /** Under the role: ends an operation and returns its credit. */
    final void end(Operation operation) {
        operation.end();
        completed.setRelease(completed.getPlain() + 1);
    }
}
