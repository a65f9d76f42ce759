package dev.yonder.backend.soft.processor;

import static dev.yonder.backend.soft.processor.Condition.*;

import org.jspecify.annotations.Nullable;

/** The conditions of one family of instructions, by their 5-bit code. Families give one code different meanings. */
final class ConditionCodes {
    /** The code of {@code nc5}, which {@code nc6} to {@code nc14} follow. */
    static final int NC5 = 22;

    static final ConditionCodes ALWAYS = new ConditionCodes(new Condition[32]).with(0, FALSE, TRUE);
    static final ConditionCodes SOURCE = ALWAYS.with(12, SZ, SNZ, SPL, SMI);
    static final ConditionCodes RUN = SOURCE.with(2, Z, NZ, XZ, XNZ);
    static final ConditionCodes LOGIC = RUN.with(8, PL, MI);
    static final ConditionCodes COUNT = RUN.with(8, MAX, NMAX);
    static final ConditionCodes MULTIPLY = RUN.with(30, SMALL, LARGE);
    static final ConditionCodes SHIFT_BY_IMMEDIATE = LOGIC.with(24, E, O).with(30, SE, SO);
    static final ConditionCodes SHIFT_BY_REGISTER = SHIFT_BY_IMMEDIATE.with(28, NSH32, SH32);
    static final ConditionCodes ADD = LOGIC.with(18, OV, NOV, C, NC)
            .with(NC5, NC_BIT, NC_BIT, NC_BIT, NC_BIT, NC_BIT, NC_BIT, NC_BIT, NC_BIT, NC_BIT, NC_BIT);
    static final ConditionCodes SUBTRACT =
            LOGIC.with(18, OV, NOV, LTU, GEU, LTS, GES, LES, GTS, LEU, GTU, XLES, XGTS, XLEU, XGTU);

    /** With these codes, most instructions give 1 or 0 in place of their result, and do not jump. */
    static final ConditionCodes SET =
            new ConditionCodes(new Condition[32]).with(6, Z, NZ).with(10, XZ, XNZ);

    private final @Nullable Condition[] byCode;

    private ConditionCodes(@Nullable Condition[] byCode) {
        this.byCode = byCode;
    }

    private ConditionCodes with(int firstCode, Condition... conditions) {
        @Nullable Condition[] more = byCode.clone();
        System.arraycopy(conditions, 0, more, firstCode, conditions.length);
        return new ConditionCodes(more);
    }

    @Nullable
    Condition get(int code) {
        return byCode[code];
    }
}
