package dev.yonder.backend.soft.processor;

/**
 * The counter that {@code time} reads. A v1B chip has a second one, so that it can count cycles and instructions at once.
 * The state is an array that outlives the launch, since a program may configure the counter in one launch and read it in
 * the next. All zeros is a stopped counter.
 */
public final class PerformanceCounter {
    public static final int STATE_LENGTH = 5;

    // The slots of the state. The first two are the values.
    private static final int FIRST_MODE = 2;
    private static final int SECOND_MODE = 3;
    private static final int SELECTED = 4;

    private static final int CYCLES = 1;
    private static final int INSTRUCTIONS = 2;
    private static final int NOTHING = 3;
    private static final int CLEAR = 1;
    private static final int BOTH = 8;
    /** The lowest bits of the count cannot be read. */
    private static final int HIDDEN_BITS = 4;

    private final long[] state;
    private final boolean hasSecond;
    private long lastCycles;
    private long lastInstructions;

    public PerformanceCounter(long[] state, boolean hasSecond) {
        this.state = state;
        this.hasSecond = hasSecond;
    }

    /** Catches up with the launch's totals, and returns what {@code time} gives. */
    int read(long cycles, long instructions) {
        for (int counter = 0; counter < 2; counter++) {
            long mode = state[FIRST_MODE + counter];
            state[counter] +=
                    mode == CYCLES ? cycles - lastCycles : mode == INSTRUCTIONS ? instructions - lastInstructions : 0;
        }
        lastCycles = cycles;
        lastInstructions = instructions;
        return (int) (state[(int) state[SELECTED]] >>> HIDDEN_BITS);
    }

    /** Takes the operand of {@code time_cfg}. Call {@link #read} first. */
    void configure(int operand) {
        int mode = operand >>> 1 & 3;
        if ((operand & CLEAR) != 0) {
            state[0] = 0;
            state[1] = 0;
        }
        if (hasSecond && (operand & BOTH) != 0) {
            switch (mode) {
                case CYCLES -> state[SELECTED] = 0;
                case INSTRUCTIONS -> set(NOTHING, NOTHING, 1);
                case NOTHING -> set(CYCLES, INSTRUCTIONS, 0);
                default -> {}
            }
        } else if (mode != 0) {
            set(mode, NOTHING, 0);
        }
    }

    private void set(int firstMode, int secondMode, int selected) {
        state[FIRST_MODE] = firstMode;
        state[SECOND_MODE] = secondMode;
        state[SELECTED] = selected;
    }
}
