package dev.yonder.backend.soft.processor;

/** The slots of one tasklet in the array that holds the state of all. Slots 0 to 31 are the numbers that instructions use. */
final class Registers {
    static final int GENERAL = 24;
    static final int ZERO = 24;
    static final int ONE = 25;
    static final int ID = 28;
    /** Takes the results that an instruction drops. */
    static final int DISCARD = 32;

    static final int PC = 33;
    /** Each flag is 1 or 0. */
    static final int ZERO_FLAG = 34;

    static final int CARRY_FLAG = 35;
    static final int STRIDE = 36;

    private Registers() {}

    static int[] forTasklets(int tasklets) {
        int[] registers = new int[tasklets * STRIDE];
        for (int id = 0; id < tasklets; id++) {
            int[] readOnly = {0, 1, -1, Integer.MIN_VALUE, id, 2 * id, 4 * id, 8 * id};
            System.arraycopy(readOnly, 0, registers, id * STRIDE + ZERO, readOnly.length);
        }
        return registers;
    }
}
