package dev.yonder.backend.soft.processor;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds that a DPU's whole state repeats, and so that it will loop until the host writes to its WRAM. It watches the DPU for
 * short periods, at growing intervals. Meanwhile each turn must be one instruction, as on the chip. With longer turns, a
 * tasklet's loop could always be cut at the same place, and the others would never see what it stores elsewhere in the loop.
 */
final class LoopDetector {
    // Intervals are in cycles.
    private static final int INTERVAL_AFTER_WRITE = 1 << 12;
    private static final int INTERVAL_AFTER_BOOT = 1 << 16;
    private static final int LONGEST_INTERVAL = 1 << 22;
    /** A period has a round for so many cycles of the interval before it, and at least {@link #SHORTEST_PERIOD} rounds. */
    private static final int CYCLES_PER_WATCHED_ROUND = 1 << 10;

    private static final int SHORTEST_PERIOD = 256;

    private final int[][] registers;
    private final Supplier<int[]> sharedState;
    private final MemorySegment wram;
    private int interval = INTERVAL_AFTER_BOOT;
    private long nextPeriodCycle = INTERVAL_AFTER_BOOT;
    /** Of the current period, or 0 between periods. */
    private int roundsLeft;

    private int roundsWatched;
    private boolean usedOutside;
    private boolean hasEarlier;
    private int[][] earlierRegisters = {};
    private int[] earlierSharedState = {};
    /** Copied only once the rest has repeated. */
    private @Nullable MemorySegment earlierWram;

    /** @param sharedState gives all state but the tasklets' registers, the memories and the clock */
    LoopDetector(int[][] registers, Supplier<int[]> sharedState, MemorySegment wram) {
        this.registers = registers;
        this.sharedState = sharedState;
        this.wram = wram;
    }

    boolean isWatching() {
        return roundsLeft > 0;
    }

    /** Called when the DPU uses MRAM or the clock. */
    void noteOutsideUse() {
        usedOutside = true;
        hasEarlier = false;
    }

    void noteHostWrite(long cycle) {
        interval = INTERVAL_AFTER_WRITE;
        endPeriod(cycle);
    }

    private void endPeriod(long cycle) {
        roundsLeft = 0;
        nextPeriodCycle = cycle + interval;
        hasEarlier = false;
        earlierWram = null;
    }

    /** Call it at the start of each round. */
    boolean hasRepeated(Timeline timeline) {
        if (roundsLeft > 0) {
            return watch(timeline);
        }
        if (timeline.cycles() >= nextPeriodCycle) {
            // Watching is slow, and a DPU that has just used MRAM is most likely at work.
            boolean skips = usedOutside && interval < LONGEST_INTERVAL;
            roundsLeft = skips ? 0 : periodRounds();
            roundsWatched = 0;
            usedOutside = false;
            interval = Math.min(2 * interval, LONGEST_INTERVAL);
            nextPeriodCycle = timeline.cycles() + interval;
        }
        return false;
    }

    private int periodRounds() {
        return Math.max(SHORTEST_PERIOD, interval / CYCLES_PER_WATCHED_ROUND);
    }

    private boolean watch(Timeline timeline) {
        if (--roundsLeft == 0) {
            endPeriod(timeline.cycles());
            return false;
        }
        // By then the last long turn is over.
        if (++roundsWatched == Timeline.MAX_ROUNDS && !timeline.hasDma()) {
            remember();
            return false;
        }
        if (!hasEarlier || timeline.due() == 0 || !matchesEarlier(Integer.numberOfTrailingZeros(timeline.due()))) {
            return false;
        }
        if (earlierWram == null) {
            earlierWram = MemorySegment.ofArray(wram.toArray(JAVA_LONG));
            roundsLeft = periodRounds();
            return false;
        }
        boolean repeats = wram.mismatch(earlierWram) < 0;
        endPeriod(timeline.cycles());
        return repeats;
    }

    private void remember() {
        hasEarlier = true;
        earlierRegisters = registers.clone();
        Arrays.setAll(earlierRegisters, tasklet -> registers[tasklet].clone());
        earlierSharedState = sharedState.get();
    }

    /** The cheapest test comes first. */
    private boolean matchesEarlier(int nextTasklet) {
        return Arrays.equals(registers[nextTasklet], earlierRegisters[nextTasklet])
                && Arrays.deepEquals(registers, earlierRegisters)
                && Arrays.equals(sharedState.get(), earlierSharedState);
    }
}
