package dev.yonder.backend.soft.processor;

/**
 * A decoded instruction. Its first operand is register {@code a}, and its second is register {@code b} or-ed with the
 * immediate, so a form that has only one of the two has zero for the other. {@link Decoder} fills the fields, and nothing
 * changes them afterwards.
 */
final class Instruction {
    /** The {@link #target} of an instruction that gives 1 or 0 for its condition. */
    static final int SETS = -1;

    /** How a result becomes a pair of registers. */
    enum Extension {
        NONE,
        UNSIGNED,
        SIGNED
    }

    final long word;
    Operation operation = Operation.ILLEGAL;
    int a = Registers.ZERO;
    /** Of a pair, the even register. */
    int b = Registers.ZERO;
    /** The destination. Of a pair, the odd register, which is the low half. */
    int c = Registers.DISCARD;

    Extension extension = Extension.NONE;
    int immediate;
    /** An address's offset, the shift of {@code a}, a fault's code, or the number that the condition needs. */
    int constant;

    Condition condition = Condition.FALSE;
    /** That of the condition. */
    int truthTable;

    int target;
    boolean bigEndian;
    /** Whether a load or store goes through a safe pointer, which has an address in its low 16 bits and a bound in the others. */
    boolean safe;

    Instruction(long word) {
        this.word = word;
    }
}
