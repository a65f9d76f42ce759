package dev.yonder.backend.soft.processor;

/**
 * A decoded instruction. Its first operand is register {@code a}, and its second is register {@code b} or-ed with the
 * immediate, so a form that has only one of the two has zero for the other. Nothing changes the fields once a
 * {@link Code} has been made of it.
 */
final class Instruction {
    /** The {@link #target} of an instruction that gives 1 or 0 for its condition. */
    static final int SETS = -1;

    final long word;
    int operation = Operation.ILLEGAL;
    int a = Registers.ZERO;
    /** Of a pair, the even register. */
    int b = Registers.ZERO;
    /** The destination. Of a pair it is the even register, unless the result is extended to the pair. */
    int c = Registers.DISCARD;
    /** Takes the extension of the result: its sign, and-ed with {@link #signMask}. */
    int high = Registers.DISCARD;

    int signMask;
    /** The slot that takes the result for the zero flag. */
    int zeroFlag = Registers.LAST_RESULT;
    /** Whether it has neither a condition nor an extension. */
    boolean isPlain;
    /** Whether it has no extension, and jumps on {@code z}, {@code nz} or {@code true}. */
    boolean isSimpleJump;

    int immediate;
    /** An address's offset, the shift of {@code a}, a fault's code, or the number that the condition needs. */
    int constant;

    Condition condition = Condition.FALSE;
    /** That of the condition. */
    int truthTable;

    int target;
    /** How many instructions from here on are one series of {@link Steps}. */
    int steps = 1;

    boolean bigEndian;
    /** Whether a load or store goes through a safe pointer, which has an address in its low 16 bits and a bound in the others. */
    boolean safe;

    Instruction(long word) {
        this.word = word;
    }
}
