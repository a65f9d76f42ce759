package dev.yonder.backend.soft.processor;

import java.util.stream.IntStream;

/**
 * The DPU's clock, and whose turn it is. Time passes in rounds, in each of which every active tasklet has one instruction. A
 * round takes a cycle for each of them, and at least {@link #PIPELINE_CYCLES}. A tasklet is active while it runs and does not
 * wait for a DMA. Sets of tasklets have a bit for each.
 */
final class Timeline {
    /** The farthest that a turn can be scheduled ahead. */
    static final int MAX_ROUNDS = Long.SIZE - 1;

    /** A tasklet issues an instruction at most once in so many cycles. */
    private static final int PIPELINE_CYCLES = 11;

    private final DmaQueue dma = new DmaQueue();
    /** A ring with the tasklets whose next turn is in each round. */
    private final int[] turns = new int[Long.SIZE];
    /** Bit n says that there may be a turn n rounds from now. */
    private long occupied;

    private int now;
    private int running;
    /** Those of the current round. A change takes effect in the next. */
    private int active;
    /** The totals before the current round. */
    private long cycles;

    private long instructions;

    /** Starts with tasklet 0. */
    Timeline() {
        running = 1;
        active = 1;
        schedule(0, 0);
    }

    long cycles() {
        return cycles;
    }

    long instructions() {
        return instructions;
    }

    /** Returns how many instructions of the current round come before the tasklet's, and so how many cycles. */
    int placeInRound(int tasklet) {
        return Integer.bitCount(active & ((1 << tasklet) - 1));
    }

    int running() {
        return running;
    }

    /** Returns the tasklets that have yet to take their turn in the current round. */
    int due() {
        return turns[now];
    }

    /** Removes the next turn of the current round, which has one, and returns its tasklet. */
    int takeTurn() {
        int due = turns[now];
        turns[now] = due & (due - 1);
        return Integer.numberOfTrailingZeros(due);
    }

    void schedule(int tasklet, int roundsFromNow) {
        turns[(now + roundsFromNow) & MAX_ROUNDS] |= 1 << tasklet;
        occupied |= 1L << roundsFromNow;
    }

    void start(int tasklet) {
        running |= 1 << tasklet;
        if ((dma.waiting() & 1 << tasklet) == 0) {
            schedule(tasklet, 1);
        }
    }

    /** Takes a tasklet that has no turn scheduled. */
    void stop(int tasklet) {
        running &= ~(1 << tasklet);
    }

    void cancelTurn(int tasklet) {
        for (int round = 0; round < turns.length; round++) {
            turns[round] &= ~(1 << tasklet);
        }
    }

    /** The tasklet gets its next turn when the transfer is over. */
    void awaitDma(int tasklet, boolean readsMram, int bytes) {
        dma.add(tasklet, cycles + placeInRound(tasklet), readsMram, bytes);
    }

    boolean hasDma() {
        return dma.waiting() != 0;
    }

    /** Ends the current round, and moves on to the next in which something is due. Returns false if there will be none. */
    boolean advance() {
        pass(1);
        active = running & ~dma.waiting();
        if (occupied == 0 && !hasDma()) {
            return false;
        }
        int rounds = occupied == 0 ? Integer.MAX_VALUE : Long.numberOfTrailingZeros(occupied);
        long cyclesToDma = dma.nextEnd() - cycles;
        if (cyclesToDma > (long) rounds * roundCycles()) {
            pass(rounds);
            return true;
        }
        if (cyclesToDma > 0 && active == 0) {
            cycles += cyclesToDma;
        } else if (cyclesToDma > 0) {
            pass(Math.ceilDiv((int) cyclesToDma, roundCycles()));
        }
        int woken = dma.endUntil(cycles) & running;
        active |= woken;
        turns[now] |= woken;
        return true;
    }

    private void pass(int rounds) {
        cycles += (long) rounds * roundCycles();
        instructions += (long) rounds * Integer.bitCount(active);
        now = (now + rounds) & MAX_ROUNDS;
        // More than 63 rounds pass only when no turn is scheduled.
        occupied >>>= rounds;
    }

    private int roundCycles() {
        return Math.max(PIPELINE_CYCLES, Integer.bitCount(active));
    }

    /** Returns the tasklets that run, and then those of each coming round. */
    IntStream state() {
        return IntStream.concat(
                IntStream.of(running),
                IntStream.range(now, now + turns.length).map(round -> turns[round & MAX_ROUNDS]));
    }
}
