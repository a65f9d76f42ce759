package dev.yonder.backend.soft.processor;

/** The slots of the array that holds one tasklet's state. Slots 0 to 31 are the numbers that instructions use. */
final class Registers {
    static final int GENERAL = 24;
    static final int ZERO = 24;
    static final int ONE = 25;
    static final int ID = 28;
    /** Takes the results that an instruction drops. */
    static final int DISCARD = 32;

    static final int PC = 33;
    /** The zero flag is set if this is 0. */
    static final int LAST_RESULT = 34;
    /** The carry out of each bit of the last sum. The highest is the carry flag. */
    static final int CARRIES = 35;

    private Registers() {}

    static int[] forTasklet(int id) {
        int[] registers = new int[CARRIES + 1];
        int[] readOnly = {0, 1, -1, Integer.MIN_VALUE, id, 2 * id, 4 * id, 8 * id};
        System.arraycopy(readOnly, 0, registers, ZERO, readOnly.length);
        registers[LAST_RESULT] = 1;
        return registers;
    }
}
