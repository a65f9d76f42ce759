package dev.yonder.backend.soft.processor;

import static dev.yonder.backend.soft.processor.Registers.CARRY_FLAG;
import static dev.yonder.backend.soft.processor.Registers.PC;
import static dev.yonder.backend.soft.processor.Registers.STRIDE;
import static dev.yonder.backend.soft.processor.Registers.ZERO_FLAG;

import dev.yonder.backend.soft.processor.Instruction.Extension;

/**
 * Executes rounds, in each of which every ready tasklet gets one instruction. This is the hot loop. Instructions that concern
 * time or other tasklets go to the {@link Processor}.
 *
 * <p>{@code base} is the first of a tasklet's {@link Registers}. A method that takes {@code next}, the index of the following
 * instruction, completes the instruction and returns where the tasklet goes on.
 */
final class Pipeline {
    private final Processor processor;
    private final int[] r;
    private final boolean[] atomicBits;
    private final Wram wram;
    /** How many whole rounds the last call executed, also if it threw. */
    int roundsDone;

    Pipeline(Processor processor, int[] registers, boolean[] atomicBits, Wram wram) {
        this.processor = processor;
        this.r = registers;
        this.atomicBits = atomicBits;
        this.wram = wram;
    }

    /** Takes a bit for each ready tasklet. Returns early after a round that may have changed which are ready. */
    void execute(Instruction[] code, int ready, int mostRounds) throws Fault {
        int[] r = this.r;
        int rounds = mostRounds;
        int round = 0;
        try {
            for (int rest = ready; ; ) {
                int base = Integer.numberOfTrailingZeros(rest) * STRIDE;
                int pc = r[base + PC];
                if (pc < 0 || pc >= code.length) {
                    throw new Fault(r, base, "left the IRAM, which has " + code.length + " instructions");
                }
                Instruction in = code[pc];
                int next = pc + 1;
                int a = r[base + in.a];
                int b = r[base + in.b] | in.immediate;
                r[base + PC] = switch (in.operation) {
                    case ADD -> add(r, base, in, a, b, a, b, 0, next);
                    case SUB -> add(r, base, in, a, b, a, ~b, 1, next);
                    case RSUB -> add(r, base, in, a, b, b, ~a, 1, next);
                    case ADDC -> add(r, base, in, a, b, a, b, r[base + CARRY_FLAG], next);
                    case SUBC -> add(r, base, in, a, b, a, ~b, r[base + CARRY_FLAG], next);
                    case RSUBC -> add(r, base, in, a, b, b, ~a, r[base + CARRY_FLAG], next);
                    case ADD_SAFE -> add(r, base, in, a, b, checkSafeStep(base, a, b), b, 0, next);
                    case SUB_SAFE -> add(r, base, in, a, b, checkSafeStep(base, a, -b), ~b, 1, next);
                    case AND -> give(r, base, in, a, b, a & b, next);
                    case OR -> give(r, base, in, a, b, a | b, next);
                    case XOR -> give(r, base, in, a, b, a ^ b, next);
                    case LSL -> give(r, base, in, a, b, a << b, next);
                    case LSR -> give(r, base, in, a, b, a >>> b, next);
                    case ASR -> give(r, base, in, a, b, a >> b, next);
                    case LSL_ADD -> addShifted(r, base, in, a, b, a << in.constant, next);
                    case LSL_SUB -> addShifted(r, base, in, a, b, -(a << in.constant), next);
                    case LSR_ADD -> addShifted(r, base, in, a, b, a >>> in.constant, next);
                    case ROL_ADD -> addShifted(r, base, in, a, b, Integer.rotateLeft(a, in.constant), next);
                    case MUL_STEP -> multiplyStep(r, base, in, a, b, next);
                    case DIV_STEP -> divideStep(r, base, in, a, b, next);
                    case MOVD -> movePair(r, base, in, b, r[base + in.b + 1], next);
                    case SWAPD -> movePair(r, base, in, r[base + in.b + 1], b, next);
                    case CALL -> write(r, base, in, next, (a + b) & 0xffff);
                    case LBU -> write(r, base, in, wram.loadByte(base, in, a) & 0xff, next);
                    case LBS -> write(r, base, in, wram.loadByte(base, in, a), next);
                    case LHU -> write(r, base, in, wram.loadHalf(base, in, a) & 0xffff, next);
                    case LHS -> write(r, base, in, wram.loadHalf(base, in, a), next);
                    case LW -> write(r, base, in, wram.loadWord(base, in, a), next);
                    case LD -> {
                        long pair = wram.loadPair(base, in, a);
                        yield movePair(r, base, in, (int) (pair >>> 32), (int) pair, next);
                    }
                    case SB -> {
                        wram.storeByte(base, in, a, b);
                        yield next;
                    }
                    case SH -> {
                        wram.storeHalf(base, in, a, b);
                        yield next;
                    }
                    case SW -> {
                        wram.storeWord(base, in, a, b);
                        yield next;
                    }
                    case SD -> {
                        wram.storePair(base, in, a, (long) b << 32 | Integer.toUnsignedLong(r[base + in.b + 1]));
                        yield next;
                    }
                    case SD_WORD -> {
                        wram.storePair(base, in, a, b);
                        yield next;
                    }
                    case ACQUIRE -> give(r, base, in, a, b, swapAtomicBit(a + b, true), next);
                    case RELEASE -> give(r, base, in, a, b, swapAtomicBit(a + b, false), next);
                    case NOP -> next;
                    case LDMA,
                            LDMAI,
                            SDMA,
                            BOOT,
                            RESUME,
                            READ_RUN,
                            CLR_RUN,
                            STOP,
                            TIME,
                            TIME_CFG,
                            FAULT,
                            HASH,
                            ILLEGAL -> {
                        rounds = round + 1;
                        yield control(base, in, a, b, round, next);
                    }
                    default -> give(r, base, in, a, b, Arithmetic.compute(in.operation, a, b), next);
                };
                rest &= rest - 1;
                if (rest == 0) {
                    if (++round == rounds) {
                        return;
                    }
                    rest = ready;
                }
            }
        } finally {
            roundsDone = round;
        }
    }

    private int control(int base, Instruction in, int a, int b, int round, int next) throws Fault {
        return switch (in.operation) {
            case LDMA, LDMAI, SDMA -> {
                processor.transfer(base, in, a, b, round);
                yield next;
            }
            case BOOT, RESUME, READ_RUN, CLR_RUN ->
                give(r, base, in, a, b, processor.changeRunBit(base, in.operation, bitIndex(a + b)), next);
            case STOP -> {
                processor.stop(base);
                yield jump(in, a, b, 1, r[base + ZERO_FLAG] * Condition.WAS_ZERO, next);
            }
            case TIME, TIME_CFG ->
                write(r, base, in, processor.time(base, in.operation, b, round), jump(in, a, b, 0, 0, next));
            case FAULT -> throw new Fault(r, base, Fault.describe(in.constant));
            case HASH -> throw new Fault(r, base, "executed 'hash', whose result UPMEM has not published");
            default ->
                throw new Fault(r, base, "executed 0x%012x, which is no published instruction".formatted(in.word));
        };
    }

    /** All sums and differences, as the chip makes them: a subtraction adds the complement and a carry. */
    private static int add(int[] r, int base, Instruction in, int a, int b, int left, int right, int carry, int next) {
        long sum = Integer.toUnsignedLong(left) + Integer.toUnsignedLong(right) + carry;
        int x = (int) sum;
        int carryOut = (int) (sum >>> 32);
        r[base + CARRY_FLAG] = carryOut;
        int overflow = ((left ^ x) & (right ^ x)) >>> 31;
        return finish(r, base, in, a, b, x, carryOut * Condition.CARRY | overflow * Condition.OVERFLOW, next);
    }

    /** Gives a result that sets the zero flag and leaves the carry. */
    private static int give(int[] r, int base, Instruction in, int a, int b, int x, int next) {
        return finish(r, base, in, a, b, x, 0, next);
    }

    private static int finish(int[] r, int base, Instruction in, int a, int b, int x, int sumFlags, int next) {
        int wasZero = r[base + ZERO_FLAG];
        int zero = isZero(x);
        r[base + ZERO_FLAG] = zero;
        if (in.condition == Condition.FALSE) {
            return write(r, base, in, x, next);
        }
        int flags = sumFlags | zero * Condition.ZERO | (x >>> 31) * Condition.NEGATIVE | wasZero * Condition.WAS_ZERO;
        int holds = holds(in, a, b, x, flags);
        return in.target == Instruction.SETS
                ? write(r, base, in, holds, next)
                : write(r, base, in, x, holds != 0 ? in.target : next);
    }

    /** Returns 1 or 0, as do {@link #holds} and the flags' slots. */
    private static int isZero(int x) {
        return (~x & (x - 1)) >>> 31;
    }

    private static int holds(Instruction in, int a, int b, int x, int flags) {
        return in.truthTable != 0 ? in.truthTable >>> flags & 1 : in.condition.holdsFor(a, b, x, in.constant) ? 1 : 0;
    }

    private static int jump(Instruction in, int a, int b, int x, int flags, int next) {
        return in.condition != Condition.FALSE && holds(in, a, b, x, flags) != 0 ? in.target : next;
    }

    private static int write(int[] r, int base, Instruction in, int x, int next) {
        r[base + in.c] = x;
        if (in.extension != Extension.NONE) {
            r[base + in.c - 1] = in.extension == Extension.SIGNED ? x >> 31 : 0;
        }
        return next;
    }

    /** The zero flag is that of the shifted operand, and not of the sum. */
    private static int addShifted(int[] r, int base, Instruction in, int a, int b, int shifted, int next) {
        r[base + ZERO_FLAG] = isZero(shifted);
        return write(r, base, in, b + shifted, jump(in, a, b, 0, 0, next));
    }

    /** The pair holds the multiplier's remaining bits, and the sum so far. */
    private static int multiplyStep(int[] r, int base, Instruction in, int a, int bits, int next) {
        int sum = r[base + in.b + 1] + (a << in.constant);
        int kept = r[base + in.c];
        r[base + in.c] = kept ^ ((kept ^ sum) & -(bits & 1));
        r[base + in.c - 1] = bits >>> 1;
        int zero = isZero(bits >>> 1);
        int flags = zero * Condition.ZERO | r[base + ZERO_FLAG] * Condition.WAS_ZERO;
        r[base + ZERO_FLAG] = zero;
        return jump(in, a, bits, 0, flags, next);
    }

    /** The pair holds the quotient so far, and the remainder. */
    private static int divideStep(int[] r, int base, Instruction in, int a, int quotient, int next) {
        long difference = Integer.toUnsignedLong(r[base + in.b + 1]) - Integer.toUnsignedLong(a << in.constant);
        int fits = (int) (~difference >>> 63);
        int kept = r[base + in.c];
        r[base + in.c] = kept ^ ((kept ^ (int) difference) & -fits);
        r[base + in.c - 1] = quotient << 1 | fits;
        return jump(in, a, quotient, 0, 0, next);
    }

    private static int movePair(int[] r, int base, Instruction in, int high, int low, int next) {
        r[base + in.c - 1] = high;
        r[base + in.c] = low;
        return in.condition == Condition.TRUE ? in.target : next;
    }

    /** Returns the pointer, unless the step takes its address out of its 16 bits. */
    private int checkSafeStep(int base, int pointer, int step) throws Fault {
        if (((pointer & 0xffff) + step) >> 16 != 0) {
            throw new Fault(r, base, "moved the safe pointer 0x%x by %d, out of WRAM".formatted(pointer, step));
        }
        return pointer;
    }

    private int swapAtomicBit(int address, boolean value) {
        int index = bitIndex(address);
        boolean before = atomicBits[index];
        atomicBits[index] = value;
        return before ? 1 : 0;
    }

    private static int bitIndex(int address) {
        return (address ^ address >>> 8) & 0xff;
    }
}
