package dev.yonder.backend.soft.processor;

import java.util.stream.Stream;

/** When an instruction jumps, or gives 1. The names are the assembler's. */
enum Condition {
    FALSE,
    TRUE,
    Z,
    NZ,
    XZ,
    XNZ,
    PL,
    MI,
    SZ,
    SNZ,
    SPL,
    SMI,
    E,
    O,
    SE,
    SO,
    SH32,
    NSH32,
    MAX,
    NMAX,
    SMALL,
    LARGE,
    C,
    NC,
    /** {@code nc5} to {@code nc14}: no carry into the bit that the instruction's constant names. */
    NC_BIT,
    OV,
    NOV,
    LTU,
    GEU,
    LEU,
    GTU,
    LTS,
    GES,
    LES,
    GTS,
    XLEU,
    XGTU,
    XLES,
    XGTS;

    /** The flags of a result, whose sum is an index into {@link #truthTable}. */
    static final int ZERO = 1;

    static final int NEGATIVE = 2;
    /** Of a subtraction, it says that there was no borrow. */
    static final int CARRY = 4;

    static final int OVERFLOW = 8;
    /** The instruction before gave zero, as the low half of a 64-bit comparison does. */
    static final int WAS_ZERO = 16;

    private static final int[] TRUTH_TABLES =
            Stream.of(values()).mapToInt(Condition::tabulate).toArray();

    /** Returns a bit for each sum of flags under which it holds; 0 if it depends on the operands instead. */
    @SuppressWarnings("EnumOrdinal")
    int truthTable() {
        return TRUTH_TABLES[ordinal()];
    }

    private int tabulate() {
        int table = 0;
        for (int flags = 0; flags < Integer.SIZE; flags++) {
            table |= holdsUnder(flags) ? 1 << flags : 0;
        }
        return table;
    }

    private boolean holdsUnder(int flags) {
        boolean zero = (flags & ZERO) != 0;
        boolean bothZero = zero && (flags & WAS_ZERO) != 0;
        boolean negative = (flags & NEGATIVE) != 0;
        boolean carry = (flags & CARRY) != 0;
        boolean overflow = (flags & OVERFLOW) != 0;
        boolean less = negative != overflow;
        return switch (this) {
            case TRUE -> true;
            case Z -> zero;
            case NZ -> !zero;
            case XZ -> bothZero;
            case XNZ -> !bothZero;
            case PL -> !negative;
            case MI -> negative;
            case C, GEU -> carry;
            case NC, LTU -> !carry;
            case OV -> overflow;
            case NOV -> !overflow;
            case LEU -> !carry || zero;
            case GTU -> carry && !zero;
            case LTS -> less;
            case GES -> !less;
            case LES -> less || zero;
            case GTS -> !less && !zero;
            case XLEU -> !carry || bothZero;
            case XGTU -> carry && !bothZero;
            case XLES -> less || bothZero;
            case XGTS -> !less && !bothZero;
            default -> false;
        };
    }

    /** Decides a condition that has no truth table, from the two operands, the result and the instruction's constant. */
    boolean holdsFor(int a, int b, int result, int constant) {
        return switch (this) {
            case SZ -> a == 0;
            case SNZ -> a != 0;
            case SPL -> a >= 0;
            case SMI -> a < 0;
            case E -> (result & 1) == 0;
            case O -> (result & 1) != 0;
            case SE -> (a & 1) == 0;
            case SO -> (a & 1) != 0;
            case SH32 -> (b & 32) != 0;
            case NSH32 -> (b & 32) == 0;
            case MAX -> result == constant;
            case NMAX -> result != constant;
            case SMALL -> ((a | b) & 0xff00) == 0;
            case LARGE -> ((a | b) & 0xff00) != 0;
            case NC_BIT -> ((a ^ b ^ result) >>> constant & 1) == 0;
            default -> false;
        };
    }
}
