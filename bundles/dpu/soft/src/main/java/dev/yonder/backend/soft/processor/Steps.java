package dev.yonder.backend.soft.processor;

import static dev.yonder.backend.soft.processor.Operation.DIV_STEP;
import static dev.yonder.backend.soft.processor.Operation.MUL_STEP;
import static dev.yonder.backend.soft.processor.Registers.PC;

/**
 * Executes {@code mul_step} and {@code div_step}. Every 32-bit multiplication and division of a C program is a series of up to
 * 32 of them, so a series is executed at once. The result is that of its steps.
 */
final class Steps {
    private Steps() {}

    /** Gives each step the length of the series that it starts. */
    static void measureSeries(Instruction[] code) {
        for (int pc = code.length - 2; pc >= 0; pc--) {
            if (continues(code[pc], code[pc + 1])) {
                code[pc].steps = code[pc + 1].steps + 1;
            }
        }
    }

    private static boolean continues(Instruction in, Instruction next) {
        boolean multiplies =
                in.operation == MUL_STEP && in.condition == Condition.Z && next.constant == in.constant + 1;
        boolean divides =
                in.operation == DIV_STEP && in.condition == Condition.FALSE && next.constant == in.constant - 1;
        return (multiplies || divides)
                && next.operation == in.operation
                && next.condition == in.condition
                && next.target == in.target
                && next.a == in.a
                && (in.a & ~1) != in.c
                && in.b == in.c
                && next.b == in.c
                && next.c == in.c;
    }

    /** The pair holds the multiplier's remaining bits, and the sum so far. Returns how many steps it took, and moves the PC. */
    static int multiply(int[] r, Instruction in, int pc, int most) {
        int a = r[in.a];
        int bits = r[in.b];
        int steps = Math.min(Math.min(in.steps, most), Integer.SIZE - Integer.numberOfLeadingZeros(bits | 1));
        int used = bits & -1 >>> -steps;
        if (used != 0) {
            r[in.c + 1] = r[in.b + 1] + (a << in.constant) * used;
        }
        r[PC] = Pipeline.finish(r, in, a, bits, bits >>> 1 >>> (steps - 1), pc + steps);
        return steps;
    }

    /** The pair holds the quotient so far, and the remainder. Returns how many steps it took, and moves the PC. */
    static int divide(int[] r, Instruction in, int pc, int most) {
        int a = r[in.a];
        int steps = Math.min(in.steps, most);
        long remainder = Integer.toUnsignedLong(r[in.b + 1]);
        int bits = 0;
        for (int shift = in.constant; shift > in.constant - steps; shift--) {
            long part = Integer.toUnsignedLong(a << shift);
            long fits = ~(remainder - part) >> 63;
            remainder -= part & fits;
            bits = 2 * bits - (int) fits;
        }
        int quotient = r[in.b] << 1 << (steps - 1) | bits;
        if (bits != 0) {
            r[in.c + 1] = (int) remainder;
        }
        r[PC] = Pipeline.finish(r, in, a, 0, quotient, pc + steps);
        return steps;
    }
}
