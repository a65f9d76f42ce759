package dev.yonder.backend.soft.processor;

import static dev.yonder.backend.soft.processor.Operation.*;
import static dev.yonder.backend.soft.processor.Registers.CARRIES;
import static dev.yonder.backend.soft.processor.Registers.LAST_RESULT;
import static dev.yonder.backend.soft.processor.Registers.PC;

/** Executes the instructions that use only a tasklet's registers and WRAM. */
final class Pipeline {
    private Pipeline() {}

    /** Stops before an ordered instruction and at the end of the code. Returns how many it executed. */
    static int run(Instruction[] code, int[] r, Wram wram, int most) throws Fault {
        int left = most;
        while ((left = runCommon(code, r, wram, left)) > 0 && r[PC] < code.length) {
            int pc = r[PC];
            Instruction in = code[pc];
            if (isOrdered(in.operation)) {
                break;
            }
            if (in.operation == MUL_STEP) {
                left -= Steps.multiply(r, in, pc, left);
            } else if (in.operation == DIV_STEP) {
                left -= Steps.divide(r, in, pc, left);
            } else {
                int a = r[in.a];
                int b = r[in.b] | in.immediate;
                r[PC] = finish(r, in, a, b, Arithmetic.compute(in.operation, a, b), pc + 1);
                left--;
            }
        }
        return most - left;
    }

    /** The hot loop, which stops at an operation that it lacks. Returns how many of the instructions are left. */
    private static int runCommon(Instruction[] code, int[] r, Wram wram, int most) throws Fault {
        int pc = r[PC];
        int left = most;
        try {
            for (; left > 0 && pc < code.length; left--) {
                Instruction in = code[pc];
                int a = r[in.a];
                int b = r[in.b] | in.immediate;
                int x;
                switch (in.operation) {
                    case ADD -> x = add(r, a, b, 0);
                    case ADDC -> x = add(r, a, b, r[CARRIES] >>> 31);
                    case SUB -> x = add(r, a, ~b, 1);
                    case SUBC -> x = add(r, a, ~b, r[CARRIES] >>> 31);
                    case RSUB -> x = add(r, ~a, b, 1);
                    case RSUBC -> x = add(r, ~a, b, r[CARRIES] >>> 31);
                    case ADD_SAFE -> x = add(r, checkSafeStep(a, b), b, 0);
                    case SUB_SAFE -> x = add(r, checkSafeStep(a, -b), ~b, 1);
                    case AND -> x = a & b;
                    case OR -> x = a | b;
                    case XOR -> x = a ^ b;
                    case LSL -> x = a << b;
                    case LSR -> x = a >>> b;
                    case ASR -> x = a >> b;
                    case LSLX -> x = Arithmetic.shiftedOutLeft(a, b);
                    case LSRX -> x = Arithmetic.shiftedOutRight(a, b);
                    case CLZ -> x = Integer.numberOfLeadingZeros(a);
                    case MUL_UL_UL -> x = (a & 0xff) * (b & 0xff);
                    case MUL_UL_UH -> x = (a & 0xff) * (b >> 8 & 0xff);
                    case MUL_UH_UL -> x = (a >> 8 & 0xff) * (b & 0xff);
                    case MUL_UH_UH -> x = (a >> 8 & 0xff) * (b >> 8 & 0xff);
                    // The zero flag of these four is that of the shifted operand.
                    case LSL_ADD -> x = b + setZeroFlag(r, a << in.constant);
                    case LSL_SUB -> x = b - setZeroFlag(r, a << in.constant);
                    case LSR_ADD -> x = b + setZeroFlag(r, a >>> in.constant);
                    case ROL_ADD -> x = b + setZeroFlag(r, Integer.rotateLeft(a, in.constant));
                    case MOVD -> {
                        r[in.c + 1] = r[in.b + 1];
                        x = b;
                    }
                    case SWAPD -> {
                        x = r[in.b + 1];
                        r[in.c + 1] = b;
                    }
                    case LBU -> x = wram.loadByte(in, a) & 0xff;
                    case LBS -> x = wram.loadByte(in, a);
                    case LHU -> x = wram.loadHalf(in, a) & 0xffff;
                    case LHS -> x = wram.loadHalf(in, a);
                    case LW -> x = wram.loadWord(in, a);
                    case LD -> {
                        long pair = wram.loadPair(in, a);
                        r[in.c + 1] = (int) pair;
                        x = (int) (pair >>> 32);
                    }
                    case SB -> {
                        wram.storeByte(in, a, b);
                        pc++;
                        continue;
                    }
                    case SH -> {
                        wram.storeHalf(in, a, b);
                        pc++;
                        continue;
                    }
                    case SW -> {
                        wram.storeWord(in, a, b);
                        pc++;
                        continue;
                    }
                    case SD -> {
                        wram.storePair(in, a, (long) b << 32 | Integer.toUnsignedLong(r[in.b + 1]));
                        pc++;
                        continue;
                    }
                    case SD_WORD -> {
                        wram.storePair(in, a, b);
                        pc++;
                        continue;
                    }
                    case NOP -> {
                        pc++;
                        continue;
                    }
                    case CALL -> {
                        r[in.c] = pc + 1;
                        pc = (a + b) & 0xffff;
                        continue;
                    }
                    default -> {
                        return left;
                    }
                }
                if (in.isPlain) {
                    r[in.c] = x;
                    r[in.zeroFlag] = x;
                    pc++;
                } else if (in.isSimpleJump) {
                    r[in.c] = x;
                    r[in.zeroFlag] = x;
                    if (x == 0 ? in.condition != Condition.NZ : in.condition != Condition.Z) {
                        pc = in.target;
                        continue;
                    }
                    pc++;
                } else {
                    pc = finish(r, in, a, b, x, pc + 1);
                }
            }
            return left;
        } finally {
            r[PC] = pc;
        }
    }

    /** Writes a result and decides the condition. Returns the jump's target, or else {@code next}. */
    static int finish(int[] r, Instruction in, int a, int b, int x, int next) {
        int holds = in.truthTable == 0 && in.condition != Condition.FALSE
                ? in.condition.holdsFor(a, b, x, in.constant) ? 1 : 0
                : in.truthTable >>> flags(r, x) & 1;
        r[in.zeroFlag] = x;
        int result = in.target == Instruction.SETS ? holds : x;
        r[in.high] = result >> 31 & in.signMask;
        // A store in each arm keeps this a branch. As a conditional move, it would stall the next fetch.
        if (holds != 0 && in.target != Instruction.SETS) {
            r[in.c] = result;
            return in.target;
        }
        r[in.c] = result;
        return next;
    }

    private static int flags(int[] r, int x) {
        int carries = r[CARRIES];
        return isZero(x) * Condition.ZERO
                | (x >>> 31) * Condition.NEGATIVE
                | (carries >>> 31) * Condition.CARRY
                | ((carries ^ carries << 1) >>> 31) * Condition.OVERFLOW
                | isZero(r[LAST_RESULT]) * Condition.WAS_ZERO;
    }

    /** Returns 1 or 0. */
    private static int isZero(int x) {
        return (~x & (x - 1)) >>> 31;
    }

    /** All sums and differences, as the chip makes them: a subtraction adds the complement and a carry. */
    private static int add(int[] r, int left, int right, int carry) {
        int x = left + right + carry;
        r[CARRIES] = (left & right) | ((left | right) & ~x);
        return x;
    }

    private static int setZeroFlag(int[] r, int value) {
        r[LAST_RESULT] = value;
        return value;
    }

    /** Returns the pointer, unless the step takes its address out of its 16 bits. */
    private static int checkSafeStep(int pointer, int step) throws Fault {
        if (((pointer & 0xffff) + step) >> 16 != 0) {
            throw new Fault("moved the safe pointer 0x%x by %d, out of WRAM".formatted(pointer, step));
        }
        return pointer;
    }
}
