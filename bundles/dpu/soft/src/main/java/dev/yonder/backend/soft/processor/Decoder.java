package dev.yonder.backend.soft.processor;

import static dev.yonder.backend.soft.processor.Operation.*;

import java.util.List;

/**
 * Decodes one 48-bit word. Bits 47 to 44 choose a group, and most forms then have these fields:
 *
 * <pre>
 * 43..39  register c          31..28  the operation in its group
 * 38..34  register a          27..24  the condition
 * 33..32  3, or with 19..17   23..0   an immediate, or 8 bits of one and the jump's target in 15..0
 *         register b
 * </pre>
 *
 * Only 24 registers can be written, so the other values of a register's field select more forms.
 */
final class Decoder {
    // Each list is in the order of its operations' codes.
    private static final List<Integer> WIDE = List.of(ADD, ADDC, RSUB, RSUBC, XOR, AND, OR);
    private static final List<Integer> WIDE_TO_PAIR = List.of(ADD, AND, OR);
    private static final List<Integer> ARITHMETIC = List.of(ADD, ADDC, RSUB, RSUBC, SUB, SUBC, SUB, SUBC);
    private static final List<Integer> LOGIC_FROM_8 = List.of(XOR, NXOR, AND, OR, ANDN, ORN, NOR, NAND);
    private static final List<Integer> UNARY = List.of(CAO, CLO, CLS, CLZ, EXTUB, EXTSB, EXTUH, EXTSH);
    private static final List<Integer> SHIFT_AND_ADD = List.of(ROL_ADD, LSR_ADD, LSL_ADD, LSL_SUB);
    private static final List<Integer> LOADS = List.of(LBU, LBS, LHU, LHS, LW, LW, LD, LD);
    private static final List<Integer> STORES = List.of(SB, SH, SW, SD_WORD);
    private static final List<Integer> DMA = List.of(LDMA, LDMAI, SDMA);
    private static final List<Integer> MULTIPLY = List.of(
            MUL_UL_UL, MUL_UL_UH, MUL_UH_UL, MUL_UH_UH, MUL_SL_SL, MUL_SL_SH, MUL_SH_SL, MUL_SH_SH, MUL_SL_UL,
            MUL_SL_UH, MUL_SH_UL, MUL_SH_UH);
    private static final List<Integer> SHIFTS = List.of(
            ILLEGAL, ILLEGAL, ROL, ILLEGAL, LSL, LSLX, LSL1, LSL1X, ASR, ILLEGAL, ROR, ILLEGAL, LSR, LSRX, LSR1, LSR1X);

    /** The code of a condition that marks arithmetic on a safe pointer instead. */
    private static final int SAFE = 16;

    private final long word;
    private final Instruction out;
    private final int fieldC;
    private final int fieldA;
    private final int fieldB;
    private final int code;
    private final boolean hasB;
    private final boolean hasPairB;
    private boolean legal = true;

    private Decoder(long word) {
        this.word = word;
        out = new Instruction(word);
        fieldC = bits(43, 39);
        fieldA = bits(38, 34);
        fieldB = bits(33, 32) << 3 | bits(19, 17);
        code = bits(31, 28);
        hasB = fieldB < Registers.GENERAL;
        hasPairB = hasB && bit(16);
        out.a = fieldA;
        out.b = hasB ? fieldB : Registers.ZERO;
    }

    /** Any word gives an instruction, which may be {@link Operation#ILLEGAL}. IRAM has no bits above the 48th. */
    static Instruction decode(long word) {
        Decoder decoder = new Decoder(word);
        Instruction out = decoder.out;
        out.operation = decoder.group();
        if (out.high == Registers.DISCARD && out.target != Instruction.SETS) {
            out.isPlain = out.condition == Condition.FALSE;
            out.isSimpleJump =
                    out.condition == Condition.Z || out.condition == Condition.NZ || out.condition == Condition.TRUE;
        }
        return decoder.legal && out.operation != ILLEGAL ? out : new Instruction(word);
    }

    private int group() {
        int group = bits(47, 44);
        if (group < 7) {
            require(!hasPairB);
            return fieldC < Registers.GENERAL ? wide(group) : arithmeticGroup();
        }
        if (group == 7) {
            return hasB ? storeRegisterOrDma() : fieldC < Registers.GENERAL ? load() : storeImmediateOrControl();
        }
        return group > 9 ? ILLEGAL : hasPairB ? pairs() : logicGroup();
    }

    /** Forms with a 32-bit immediate and no condition. */
    private int wide(int group) {
        out.immediate = bits(31, 24) << 24 | immediate24();
        if (!hasB) {
            int operation = WIDE.get(group);
            writes(fieldC, operation == AND && fieldA >= Registers.GENERAL);
            return operation;
        }
        // The source is in b's field, so four bits of the immediate have moved.
        require(fieldA >= Registers.GENERAL);
        out.a = fieldB;
        out.b = Registers.ZERO;
        boolean drops = group == 6;
        out.immediate = (out.immediate & ~0xf0) | bits(36, 34) << 4 | (bit(drops ? 39 : 44) ? 0x80 : 0);
        if (drops) {
            return fieldC / 2 < WIDE.size() ? WIDE.get(fieldC / 2) : ILLEGAL;
        }
        writes(fieldC, true);
        return WIDE_TO_PAIR.get(group / 2);
    }

    private int arithmeticGroup() {
        int register = bits(45, 44) << 3 | bits(41, 39);
        if (register < Registers.GENERAL) {
            writes(register, bit(46));
        }
        int kind = bits(23, 20);
        if (!hasB || kind >= MULTIPLY.size()) {
            return bits(28, 24) == SAFE ? safeArithmetic() : arithmetic();
        }
        if (!bit(29)) {
            requireExtension(kind >= MULTIPLY.indexOf(MUL_SL_SL));
            jumpsOrSets(ConditionCodes.MULTIPLY, bits(27, 24) == 0 ? 0 : conditionWithFifthBit(28));
            return MULTIPLY.get(kind);
        }
        require(!bit(28) && kind == 8);
        out.zeroFlag = Registers.DISCARD;
        jumps(ConditionCodes.ALWAYS, bits(27, 24));
        return fieldA == Registers.ZERO ? TIME : fieldA == Registers.ONE ? TIME_CFG : ILLEGAL;
    }

    private int arithmetic() {
        int kind = bits(31, 29);
        int condition = bits(28, 24);
        if (kind >= 6) {
            require(condition != 0);
            jumps(ConditionCodes.SUBTRACT, condition);
            out.target = Instruction.SETS;
        } else {
            jumpsOrSets(kind < 2 ? ConditionCodes.ADD : ConditionCodes.SUBTRACT, condition);
        }
        out.constant = condition - ConditionCodes.NC5 + 5;
        takesImmediate(3, bits(41, 39));
        return ARITHMETIC.get(kind);
    }

    private int safeArithmetic() {
        require(out.c != Registers.DISCARD && out.high == Registers.DISCARD);
        int kind = bits(31, 29);
        if (hasB) {
            require(fieldA < Registers.GENERAL);
            out.a = fieldB;
            out.b = fieldA;
            return kind == 0 ? ADD_SAFE : kind == 2 ? SUB_SAFE : ILLEGAL;
        }
        // Each of the bits above the 16th is the sign.
        out.immediate = (immediate24() & 0xffff) | (bits(11, 4) == 0 ? 0 : -1 << 16);
        return kind == 0 ? ADD_SAFE : kind == 4 || kind == 6 ? SUB_SAFE : ILLEGAL;
    }

    private int logicGroup() {
        if (fieldC < Registers.GENERAL) {
            writes(fieldC, bit(44));
        }
        if (!hasB) {
            return switch (code) {
                case 2, 3 -> unary();
                case 4, 5, 6, 7 -> {
                    out.immediate = shiftCount();
                    yield shift(bits(19, 16), ConditionCodes.SHIFT_BY_IMMEDIATE);
                }
                default -> logic(code);
            };
        }
        if (code < 8) {
            out.constant = shiftCount();
            out.zeroFlag = Registers.DISCARD;
            jumps(ConditionCodes.SOURCE, bits(27, 24));
            return SHIFT_AND_ADD.get(code / 2);
        }
        if (code < 12) {
            jumpsOrSets(ConditionCodes.LOGIC, bits(27, 24));
            return CMPB4;
        }
        return code == 12
                ? logic(bits(23, 20))
                : bit(28) ? shift(bits(23, 20), ConditionCodes.SHIFT_BY_REGISTER) : ILLEGAL;
    }

    private int logic(int kind) {
        jumpsOrSets(ConditionCodes.LOGIC, bits(27, 24));
        takesImmediate(4, bits(44, 44) << 3 | bits(41, 39));
        if (kind == 0) {
            require(out.condition == Condition.FALSE && out.high == Registers.DISCARD);
            return CALL;
        }
        return kind == 1 ? HASH : kind >= 8 ? LOGIC_FROM_8.get(kind - 8) : ILLEGAL;
    }

    private int unary() {
        if (code == 2) {
            jumpsOrSets(ConditionCodes.LOGIC, bits(27, 24));
            return bits(23, 22) == 0 ? SATS : ILLEGAL;
        }
        boolean extendsPart = bit(22);
        if (extendsPart) {
            requireExtension(bit(20));
        }
        jumpsOrSets(extendsPart ? ConditionCodes.LOGIC : ConditionCodes.COUNT, bits(27, 24));
        int operation = UNARY.get(bits(22, 20));
        out.constant = operation == CLS ? 31 : 32;
        return operation;
    }

    private int shift(int kind, ConditionCodes conditions) {
        jumpsOrSets(conditions, conditionWithFifthBit(29));
        return SHIFTS.get(kind);
    }

    /** Only a jump's condition has that bit. */
    private int conditionWithFifthBit(int position) {
        int low = bits(27, 24);
        return ConditionCodes.SET.get(low) == null ? bits(position, position) << 4 | low : low;
    }

    private int shiftCount() {
        return bits(28, 28) << 4 | bits(23, 20);
    }

    private int pairs() {
        require(fieldC < Registers.GENERAL && (fieldC | fieldB) % 2 == 0);
        out.c = fieldC;
        out.constant = shiftCount();
        int operation =
                switch (code) {
                    case 2 -> fieldA == Registers.ZERO ? MOVD : ILLEGAL;
                    case 10 -> fieldA == Registers.ZERO ? SWAPD : ILLEGAL;
                    case 4, 5 -> fieldA == Registers.ZERO ? ILLEGAL : MUL_STEP;
                    case 6, 7 -> DIV_STEP;
                    default -> ILLEGAL;
                };
        out.zeroFlag = operation == MUL_STEP ? Registers.LAST_RESULT : Registers.DISCARD;
        jumps(
                operation == MUL_STEP
                        ? ConditionCodes.RUN
                        : operation == DIV_STEP ? ConditionCodes.SOURCE : ConditionCodes.ALWAYS,
                bits(27, 24));
        return operation;
    }

    private int load() {
        int operation = LOADS.get(bits(26, 24));
        accessesWram(signed(immediate24(), 24));
        writes(fieldC, bit(29));
        out.zeroFlag = Registers.DISCARD;
        require(!(bit(29) && (out.safe || operation == LD)));
        if (operation == LD) {
            require(fieldC % 2 == 0);
        } else if (operation != LW) {
            requireExtension(bit(24));
        }
        return operation;
    }

    private int storeRegisterOrDma() {
        if (fieldC == 0) {
            out.constant = bits(31, 24);
            return bits(15, 0) < DMA.size() ? DMA.get(bits(15, 0)) : ILLEGAL;
        }
        int operation = STORES.get(bits(26, 25));
        require(fieldC >= Registers.GENERAL && hasPairB == (operation == SD_WORD));
        require(!hasPairB || fieldB % 2 == 0);
        accessesWram(signed(storeOffset(), 24));
        return hasPairB ? SD : operation;
    }

    private int storeImmediateOrControl() {
        if (code < 4 || code >= 8) {
            return control();
        }
        accessesWram(signed(storeOffset(), 12));
        out.immediate = signed(bits(11, 0) << 4 | bits(19, 16), 16);
        if (bit(29)) {
            out.b = Registers.ID;
            out.safe = false;
        }
        return STORES.get(bits(26, 25));
    }

    private void accessesWram(int offset) {
        require(bits(31, 30) == 1);
        out.constant = offset;
        out.bigEndian = bit(27);
        out.safe = bit(28);
    }

    /** A store needs bits 19 to 16 for its value, so those of its offset have moved. */
    private int storeOffset() {
        return (immediate24() & ~0xf0) | bits(41, 39) << 4 | bits(24, 24) << 7;
    }

    private int control() {
        int condition = bits(27, 24);
        if (code >= 8) {
            out.immediate = signed(bits(41, 39) << 13 | bits(30, 26) << 8 | (immediate24() & 0xff), 16);
            boolean releases = condition % 4 == 0;
            jumps(ConditionCodes.RUN, releases ? 3 : condition % 4);
            return releases ? RELEASE : ACQUIRE;
        }
        if (code < 2) {
            // The other forms are the debugger's `tell`, which has no effect either.
            boolean isNop = fieldA == Registers.ZERO && bits(19, 0) == 0;
            require(code == 0 && fieldC == 24 && condition == 0 && (isNop || fieldA < Registers.GENERAL));
            return NOP;
        }
        jumps(ConditionCodes.RUN, condition);
        out.immediate = signed(immediate24(), 8);
        out.constant = signed(immediate24(), 24);
        out.zeroFlag = fieldC == 29 ? Registers.DISCARD : Registers.LAST_RESULT;
        return switch (fieldC) {
            case 24 -> code == 3 ? READ_RUN : ILLEGAL;
            case 25 -> CLR_RUN;
            case 26, 30 -> RESUME;
            case 27, 31 -> BOOT;
            case 28 -> fieldA == Registers.ZERO && condition == 0 ? FAULT : ILLEGAL;
            default -> fieldA == Registers.ID ? STOP : ILLEGAL;
        };
    }

    /** Of a pair, the lowest bit of the number says whether the result is sign-extended. */
    private void writes(int register, boolean pair) {
        out.c = pair ? register | 1 : register;
        out.high = pair ? register & ~1 : Registers.DISCARD;
        out.signMask = pair ? -(register & 1) : 0;
    }

    private void requireExtension(boolean signed) {
        require(out.high == Registers.DISCARD || signed == (out.signMask != 0));
    }

    private void jumpsOrSets(ConditionCodes conditions, int conditionCode) {
        boolean sets = ConditionCodes.SET.get(conditionCode) != null;
        jumps(sets ? ConditionCodes.SET : conditions, conditionCode);
        out.target = sets ? Instruction.SETS : out.target;
    }

    private void jumps(ConditionCodes conditions, int conditionCode) {
        Condition condition = conditions.get(conditionCode);
        require(condition != null);
        if (condition != null && condition != Condition.FALSE) {
            out.condition = condition;
            out.truthTable = condition.truthTable();
            out.target = bits(15, 0);
        }
    }

    /** A jump's target leaves 8 bits of the 24. A form that drops its result has more, where the destination would be. */
    private void takesImmediate(int spareWidth, int spareBits) {
        if (!hasB) {
            int width = out.condition == Condition.FALSE || out.target == Instruction.SETS ? 24 : 8;
            int value = (immediate24() & ((1 << width) - 1)) | spareBits << width;
            out.immediate = signed(value, out.c == Registers.DISCARD ? width + spareWidth : width);
        }
    }

    /** Bits 11 to 8 of the value are stored backwards. */
    private int immediate24() {
        return bits(11, 0) << 12 | Integer.reverse(bits(15, 12)) >>> 20 | bits(19, 16) << 4 | bits(23, 20);
    }

    private static int signed(int value, int width) {
        return value << -width >> -width;
    }

    private void require(boolean rule) {
        legal &= rule;
    }

    private int bits(int high, int low) {
        return (int) (word >>> low) & ((2 << (high - low)) - 1);
    }

    private boolean bit(int position) {
        return bits(position, position) != 0;
    }
}
