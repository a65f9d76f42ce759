package dev.yonder.core.route;

import com.lmax.disruptor.BusySpinWaitStrategy;
import com.lmax.disruptor.EventPoller;
import com.lmax.disruptor.RingBuffer;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Duty;
import dev.yonder.core.progress.Engine;
import java.util.Objects;

/** The Disruptor ring that every operation off the direct lane crosses. Any thread publishes; the role's holder drains. */
public final class OperationRing implements Duty {
    private static final int SLOTS = 1024;

    private final Engine engine;
    private final RingBuffer<Slot> ring = RingBuffer.createMultiProducer(Slot::new, SLOTS, new BusySpinWaitStrategy());
    private final EventPoller<Slot> poller = ring.newPoller();
    private final EventPoller.Handler<Slot> router = this::route;
    private volatile boolean closed;
    private int routed;

    private static final class Slot {
        Operation operation = new Operation();
    }

    public OperationRing(Engine engine) {
        this.engine = engine;
        ring.addGatingSequences(poller.getSequence());
    }

    /** Takes a credit and a slot. The caller fills {@link #at} and must {@link #publish}, in a {@code finally}. */
    long claim(Route route) {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "this rank has left its job");
        }
        route.takeCredit();
        while (true) {
            try {
                long sequence = ring.tryNext();
                at(sequence).route = route;
                return sequence;
            } catch (com.lmax.disruptor.InsufficientCapacityException _) {
                if (!drain()) {
                    Thread.yield();
                }
            }
        }
    }

    Operation at(long sequence) {
        return ring.get(sequence).operation;
    }

    void publish(long sequence) {
        ring.publish(sequence);
        engine.noteActivity();
    }

    /** Drains without polling any backend, if the role is free: all that an operation on mapped memory needs. */
    boolean drain() {
        if (!engine.tryTakeRole()) {
            return false;
        }
        int work = 0;
        try {
            work = work(false);
        } finally {
            engine.releaseRole(work > 0);
        }
        return work > 0;
    }

    /** Waits until everything published so far has reached its route. */
    void awaitDrained() {
        long cursor = ring.getCursor();
        engine.await(() -> poller.getSequence().get() >= cursor);
    }

    @Override
    public int work(boolean thorough) {
        routed = 0;
        try {
            poller.poll(router);
        } catch (Exception e) {
            throw new IllegalStateException("a route threw", e);
        }
        return routed;
    }

    private boolean route(Slot slot, long sequence, boolean endOfBatch) {
        Operation spare = Objects.requireNonNull(slot.operation.route).accept(slot.operation);
        if (spare != slot.operation) {
            slot.operation = spare;
        }
        routed++;
        return true;
    }

    @Override
    public boolean arm() {
        return poller.getSequence().get() == ring.getCursor();
    }

    /** Refuses later operations. */
    public void close() {
        closed = true;
    }
}
