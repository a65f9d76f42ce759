package dev.yonder.services.offload.worker;

import dev.yonder.core.Fault;
import dev.yonder.core.Target.LossListener;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/**
 * The failed transfers on one member's buffers. No epoch reports them, so each thread's next flush throws them, until the
 * thread that started them has seen the failure. Thread-safe; no method blocks.
 */
final class LostTransfers implements LossListener {
    private final Map<Thread, Loss> byIssuer = new LinkedHashMap<>();

    private static final class Loss {
        final Fault first;
        final Set<Thread> reportedTo = Collections.newSetFromMap(new WeakHashMap<>());
        /** The number of failures that the operation itself has not thrown. An atomic throws its own. */
        long unreported;

        Loss(Fault first) {
            this.first = first;
        }
    }

    @Override
    public synchronized Runnable onLoss(Fault fault, Thread issuer) {
        Loss loss = byIssuer.computeIfAbsent(issuer, _ -> new Loss(fault));
        loss.unreported++;
        loss.reportedTo.clear();
        return () -> onSeen(issuer, loss);
    }

    private synchronized void onSeen(Thread issuer, Loss loss) {
        if (--loss.unreported == 0) {
            byIssuer.remove(issuer, loss);
        }
    }

    /** Throws a failure that the calling thread has not seen yet. It is called after each flush. */
    synchronized void check() {
        Thread caller = Thread.currentThread();
        for (Iterator<Map.Entry<Thread, Loss>> all = byIssuer.entrySet().iterator(); all.hasNext(); ) {
            Map.Entry<Thread, Loss> entry = all.next();
            Loss loss = entry.getValue();
            if (loss.reportedTo.add(caller)) {
                if (entry.getKey() == caller || !entry.getKey().isAlive()) {
                    all.remove();
                }
                throw loss.first.exception();
            }
        }
    }
}
