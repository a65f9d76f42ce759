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
 * The failed transfers on one member's buffers. They belong to no epoch that could end them, so each thread's next flush
 * throws them, until the thread that started them has been told. Thread-safe; nothing waits under its monitor.
 */
final class LostTransfers implements LossListener {
    private final Map<Thread, Loss> byIssuer = new LinkedHashMap<>();

    private static final class Loss {
        final Fault first;
        final Set<Thread> told = Collections.newSetFromMap(new WeakHashMap<>());
        /** How many no call has thrown by itself, as an atomic does. */
        long unseen;

        Loss(Fault first) {
            this.first = first;
        }
    }

    @Override
    public synchronized Runnable onLoss(Fault fault, Thread issuer) {
        Loss loss = byIssuer.computeIfAbsent(issuer, _ -> new Loss(fault));
        loss.unseen++;
        loss.told.clear();
        return () -> onSeen(issuer, loss);
    }

    private synchronized void onSeen(Thread issuer, Loss loss) {
        if (--loss.unseen == 0) {
            byIssuer.remove(issuer, loss);
        }
    }

    /** After a flush: throws a loss that the calling thread has not been told of. */
    synchronized void check() {
        Thread caller = Thread.currentThread();
        for (Iterator<Map.Entry<Thread, Loss>> all = byIssuer.entrySet().iterator(); all.hasNext(); ) {
            Map.Entry<Thread, Loss> entry = all.next();
            Loss loss = entry.getValue();
            if (loss.told.add(caller)) {
                if (entry.getKey() == caller || !entry.getKey().isAlive()) {
                    all.remove();
                }
                throw loss.first.exception();
            }
        }
    }
}
