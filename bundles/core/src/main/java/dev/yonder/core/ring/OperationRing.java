package dev.yonder.core.ring;

import com.lmax.disruptor.BusySpinWaitStrategy;
import com.lmax.disruptor.EventPoller;
import com.lmax.disruptor.InsufficientCapacityException;
import com.lmax.disruptor.RingBuffer;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.progress.SpinWait;
import org.jspecify.annotations.Nullable;

/** The Disruptor ring that operations off the direct lane cross. Any thread publishes; the holder of the progress lock drains. */
public final class OperationRing implements Progress.Task {
    private static final int SLOTS = 1024;

    private final ProgressEngine engine;
    private final RingBuffer<Slot> ring = RingBuffer.createMultiProducer(Slot::new, SLOTS, new BusySpinWaitStrategy());
    private final EventPoller<Slot> poller = ring.newPoller();
    private final EventPoller.Handler<Slot> router = this::route;
    private volatile @Nullable Fault closed;
    private int routed;
    /** Whether an operation has ended in its slot since the references in the slots were last cleared. */
    private boolean slotsHoldReferences;

    private static final class Slot {
        Operation operation = new Operation();
    }

    public OperationRing(ProgressEngine engine) {
        this.engine = engine;
        ring.addGatingSequences(poller.getSequence());
    }

    /** Takes a credit and a slot. The caller fills {@link #at} and must {@link #publish}, in a {@code finally}. */
    public long claim(Route route) {
        checkOpen();
        route.takeCredit();
        return claimSlot(route);
    }

    /** As {@link #claim}, but returns -1 if the route has no credit. */
    public long tryClaim(Route route) {
        checkOpen();
        return route.tryTakeCredit() ? claimSlot(route) : -1;
    }

    private void checkOpen() {
        Fault fault = closed;
        if (fault != null) {
            throw fault.exception();
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private long claimSlot(Route route) {
        for (int pauses = 0; ; ) {
            try {
                long sequence = ring.tryNext();
                Operation operation = at(sequence);
                if (operation.route != route) {
                    operation.route = route;
                }
                return sequence;
            } catch (InsufficientCapacityException _) {
                if (!drain()) {
                    SpinWait.pause(pauses++);
                }
            }
        }
    }

    public Operation at(long sequence) {
        return ring.get(sequence).operation;
    }

    public void publish(long sequence) {
        ring.publish(sequence);
        engine.noteActivity();
        if (closed != null) {
            // No progress cycle drains a closed ring.
            engine.run(() -> work(false));
        }
    }

    /** Drains the ring if the progress lock is free. It polls no backend, since an operation on mapped memory needs none. */
    public boolean drain() {
        if (!engine.tryLock()) {
            return false;
        }
        int work = 0;
        try {
            work = work(false);
        } finally {
            engine.unlock(work > 0);
        }
        return work > 0;
    }

    /** Clears the references in every slot. It claims them all first, so that no producer is filling one. */
    @Override
    public void tick(long elapsedNs) {
        if (!slotsHoldReferences) {
            return;
        }
        try {
            long last = ring.tryNext(SLOTS);
            for (int i = 0; i < SLOTS; i++) {
                at(i).forget();
            }
            slotsHoldReferences = false;
            ring.publish(last - SLOTS + 1, last);
            work(false);
        } catch (InsufficientCapacityException _) {
            // The ring is in use, and the next tick tries again.
        }
    }

    /** Waits until everything published so far has reached its route. */
    public void awaitDrained() {
        long cursor = ring.getCursor();
        engine.await(() -> poller.getSequence().get() >= cursor);
    }

    @Override
    public int work(boolean thorough) {
        routed = 0;
        try {
            poller.poll(router);
        } catch (Exception | Error e) {
            // The route has not taken that operation. The poller stays before its slot, which keeps the order.
            engine.report(e);
        }
        engine.countRouted(routed);
        return routed;
    }

    private boolean route(Slot slot, long sequence, boolean endOfBatch) {
        Route route = slot.operation.route;
        if (route == null) {
            return true;
        }
        Operation spare = route.accept(slot.operation);
        if (spare == slot.operation) {
            slotsHoldReferences = true;
        } else {
            slot.operation = spare;
        }
        routed++;
        return true;
    }

    @Override
    public boolean arm() {
        return poller.getSequence().get() == ring.getCursor();
    }

    /** Caller holds the progress lock. Routes what has been published, and refuses later operations with the fault. */
    public void close(Fault why) {
        closed = why;
        // A producer that has claimed a slot publishes it at once. One that claims later sees the fault, and drains.
        long cursor = ring.getCursor();
        for (int pauses = 0; poller.getSequence().get() < cursor; SpinWait.pause(pauses++)) {
            work(false);
        }
    }
}
