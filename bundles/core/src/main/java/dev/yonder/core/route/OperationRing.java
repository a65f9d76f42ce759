package dev.yonder.core.route;

import com.lmax.disruptor.BusySpinWaitStrategy;
import com.lmax.disruptor.EventPoller;
import com.lmax.disruptor.RingBuffer;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.memory.Region;
import dev.yonder.core.memory.Words;
import dev.yonder.core.progress.Duty;
import dev.yonder.core.progress.Engine;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The Disruptor ring that every operation off the direct lane crosses. Any thread publishes; the role's holder drains. */
public final class OperationRing implements Duty {
    private static final int SLOTS = 1024;

    private final Engine engine;
    private final RingBuffer<Slot> ring = RingBuffer.createMultiProducer(Slot::new, SLOTS, new BusySpinWaitStrategy());
    private final EventPoller<Slot> poller = ring.newPoller();
    private final EventPoller.Handler<Slot> router = this::route;
    private final EventPoller.Handler<Slot> wordRouter = this::routeWord;
    private volatile boolean closed;
    private int routed;
    private boolean wordDone;
    private long wordResult;
    private boolean slotsHoldWords;

    private static final class Slot {
        Operation operation = new Operation();

        // A word's operation, under the role. Storing a reference costs a barrier, so these stay until the next tick.
        @Nullable
        PeerRoute route;

        @Nullable
        Region region;

        int op;
        long offset;
        long operand;
        long expected;
    }

    public OperationRing(Engine engine) {
        this.engine = engine;
        ring.addGatingSequences(poller.getSequence());
    }

    /** Takes a credit and a slot. The caller fills {@link #at} and must {@link #publish}, in a {@code finally}. */
    long claim(Route route) {
        checkOpen();
        route.takeCredit();
        return claimSlot(route);
    }

    /** As {@link #claim}, but returns -1 if the route has no credit. */
    long tryClaim(Route route) {
        checkOpen();
        return route.tryTakeCredit() ? claimSlot(route) : -1;
    }

    private void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "this rank has left its job");
        }
    }

    private long claimSlot(Route route) {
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

    /**
     * Takes one of the {@link Words} through the ring at once, if the role is free and nothing is ahead of it. It needs no
     * credit, as it never waits in its route. After true the caller has the role, and must call {@link #endWord()}. After
     * false nothing has happened.
     */
    @SuppressWarnings("ReferenceEquality")
    boolean tryWord(PeerRoute route, Region region, int op, long offset, long operand, long expected) {
        if (!route.isIdle() || !engine.tryTakeRole()) {
            return false;
        }
        wordDone = false;
        try {
            long head = poller.getSequence().get() + 1;
            if (closed || ring.getCursor() >= head) {
                return false;
            }
            long sequence = ring.tryNext();
            Slot slot = ring.get(sequence);
            if (slot.region != region || slot.route != route) {
                slot.region = region;
                slot.route = route;
                slotsHoldWords = true;
            }
            slot.op = op;
            slot.offset = offset;
            slot.operand = operand;
            slot.expected = expected;
            ring.publish(sequence);
            // If another producer got ahead, the slot is skipped when its turn comes, as it has no operation with a
            // route.
            if (sequence == head) {
                poller.poll(wordRouter);
            }
            return wordDone;
        } catch (Exception _) {
            // The ring filled up meanwhile.
            return false;
        } finally {
            if (!wordDone) {
                engine.releaseRole(false);
            }
        }
    }

    /** Gives up the role, and returns what the word held before. */
    long endWord() {
        long result = wordResult;
        engine.countRouted(1);
        engine.releaseRole(false);
        return result;
    }

    private boolean routeWord(Slot slot, long sequence, boolean endOfBatch) {
        PeerRoute route = Objects.requireNonNull(slot.route);
        Region region = Objects.requireNonNull(slot.region);
        try {
            if (route.takesWord(region, slot.op, slot.offset)) {
                wordResult = route.runWord(region, slot.op, slot.offset, slot.operand, slot.expected);
                wordDone = true;
            }
        } catch (IllegalStateException | InternalError _) {
            // The memory has been closed, which the longer way reports.
        }
        return false;
    }

    @Override
    public void tick(long elapsedNs) {
        for (int i = 0; slotsHoldWords && i < SLOTS; i++) {
            ring.get(i).route = null;
            ring.get(i).region = null;
        }
        slotsHoldWords = false;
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
        } catch (Exception | Error e) {
            // The route has not taken that operation. The poller stays before its slot, which keeps the order.
            engine.report(e);
        }
        engine.countRouted(routed);
        return routed;
    }

    private boolean route(Slot slot, long sequence, boolean endOfBatch) {
        Route route = slot.operation.route;
        Operation spare = route == null ? slot.operation : route.accept(slot.operation);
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
