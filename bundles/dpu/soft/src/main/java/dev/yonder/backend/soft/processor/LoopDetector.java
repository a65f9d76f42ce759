package dev.yonder.backend.soft.processor;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds that a DPU's whole state repeats, and so that it will loop until the host writes to its WRAM. It compares each step
 * with one earlier state, which it replaces at growing intervals (Brent's method). It changes nothing in the DPU.
 */
final class LoopDetector {
    private static final int FIRST_INTERVAL = 16;
    private static final int LONGEST_INTERVAL = 1 << 14;

    private final int[][] registers;
    private final Supplier<int[]> sharedState;
    private final MemorySegment wram;
    private int interval = FIRST_INTERVAL;
    private int stepsLeft = FIRST_INTERVAL;
    private boolean hasEarlier;
    private int earlierDue;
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

    /** Called when the DPU uses MRAM or the clock. */
    void forget() {
        hasEarlier = false;
    }

    /** Also starts with short intervals again. */
    void restart() {
        forget();
        interval = FIRST_INTERVAL;
        stepsLeft = FIRST_INTERVAL;
    }

    /** Call it at the start of each round without a DMA under way, with the tasklets that have a turn in it. */
    boolean hasRepeated(int due) {
        if (--stepsLeft == 0) {
            remember(due);
            return false;
        }
        if (!hasEarlier || due != earlierDue || due == 0 || !matchesEarlier(Integer.numberOfTrailingZeros(due))) {
            return false;
        }
        if (earlierWram == null) {
            earlierWram = MemorySegment.ofArray(wram.toArray(JAVA_LONG));
            stepsLeft = interval;
            return false;
        }
        forget();
        return wram.mismatch(earlierWram) < 0;
    }

    private void remember(int due) {
        interval = Math.min(2 * interval, LONGEST_INTERVAL);
        stepsLeft = interval;
        hasEarlier = true;
        earlierDue = due;
        earlierRegisters = registers.clone();
        Arrays.setAll(earlierRegisters, tasklet -> registers[tasklet].clone());
        earlierSharedState = sharedState.get();
        earlierWram = null;
    }

    /** The cheapest test comes first. */
    private boolean matchesEarlier(int next) {
        return Arrays.equals(registers[next], earlierRegisters[next])
                && Arrays.deepEquals(registers, earlierRegisters)
                && Arrays.equals(sharedState.get(), earlierSharedState);
    }
}
