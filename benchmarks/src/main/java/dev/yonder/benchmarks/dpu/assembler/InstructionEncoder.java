package dev.yonder.benchmarks.dpu.assembler;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * Encodes one line. It shares nothing with the device's decoder, so that each tests the other. A load or a store may start
 * with the operand {@code !big}, and a register named {@code sN} is a safe pointer.
 */
final class InstructionEncoder {
    // Each list is in the order of the codes, and has a dash where a code is unused.
    private static final List<String> READ_ONLY = words("zero one lneg mneg id id2 id4 id8");
    private static final List<String> ARITHMETIC = words("add addc rsub rsubc sub subc");
    private static final List<String> WIDE = words("add addc rsub rsubc xor and or");
    private static final List<String> LOGIC = words("call hash - - - - - - xor nxor and or andn orn nor nand");
    private static final List<String> SHIFTS = words("- - rol - lsl lslx lsl1 lsl1x asr - ror - lsr lsrx lsr1 lsr1x");
    private static final List<String> UNARY = words("cao clo cls clz extub extsb extuh extsh");
    private static final List<String> SHIFT_AND_ADD = words("rol_add lsr_add lsl_add lsl_sub");
    private static final List<String> BYTES =
            words("ul_ul ul_uh uh_ul uh_uh sl_sl sl_sh sh_sl sh_sh sl_ul sl_uh sh_ul sh_uh");
    private static final List<String> LOADS = words("lbu lbs lhu lhs lw - ld");
    private static final List<String> STORES = words("sb sh sw sd");
    private static final List<String> DMA = words("ldma ldmai sdma");
    private static final List<String> RUN_BITS = words("read_run clr_run resume boot");
    private static final List<String> SET_CONDITIONS = words("- - - - - - z nz - - xz xnz");
    private static final List<List<String>> JUMP_CONDITIONS = List.of(
            words("false true z nz xz xnz - - pl mi - - sz snz spl smi - - ov nov c nc"
                    + " nc5 nc6 nc7 nc8 nc9 nc10 nc11 nc12 nc13 nc14"),
            words(
                    "- - eq neq - - - - max nmax - - - - - - - - - - ltu geu lts ges les gts leu gtu xles xgts xleu xgtu"),
            words("- ".repeat(24) + "e o - - nsh32 sh32 se so"),
            words("- ".repeat(30) + "small large"));
    private static final int ZERO = 24;

    private final String line;
    private final ToLongFunction<String> evaluator;
    private final List<String> operands = new ArrayList<>();
    private final String name;
    /** Empty, or how the result is extended to a pair: {@code s} or {@code u}. */
    private final String extension;

    private long word;

    InstructionEncoder(String line, ToLongFunction<String> evaluator) {
        this.line = line;
        this.evaluator = evaluator;
        String[] parts = withoutAlias(line).split("\\s+", 2);
        String[] mnemonic = parts[0].split("\\.", 2);
        name = mnemonic[0];
        extension = mnemonic.length > 1 ? mnemonic[1] : "";
        if (parts.length > 1) {
            operands.addAll(List.of(parts[1].split("\\s*,\\s*", -1)));
        }
    }

    private static List<String> words(String text) {
        return List.of(text.split(" ", -1));
    }

    private static String withoutAlias(String line) {
        return line.replaceFirst("^move (\\w+), (r\\d+|id\\d?)$", "or $1, $2, 0")
                .replaceFirst("^move (\\w+), ", "or $1, zero, ")
                .replaceFirst("^jump (r\\d+)$", "call zero, $1, 0")
                .replaceFirst("^jump ", "call zero, zero, ")
                .replaceFirst("^j(n?z) (\\w+), ", "sub zero, $2, 0, $1, ")
                .replaceFirst("^j(\\w+) ([^,]+, [^,]+), ", "sub zero, $2, $1, ");
    }

    long encode() {
        if (ARITHMETIC.contains(name)) {
            arithmetic();
        } else if (LOGIC.contains(name)) {
            logic();
        } else if (SHIFTS.contains(name)) {
            shift();
        } else if (LOADS.contains(name) || STORES.contains(name.replace("_id", ""))) {
            loadOrStore();
        } else if (name.startsWith("time") || BYTES.contains(name.replace("mul_", ""))) {
            multiplyOrTime();
        } else if (UNARY.contains(name) || name.equals("sats")) {
            logicDestination();
            put(28, name.equals("sats") ? 2 : 3).put(20, Math.max(0, UNARY.indexOf(name)));
            a(1).noB().put(24, condition(2));
        } else if (SHIFT_AND_ADD.contains(name)) {
            logicDestination();
            put(29, SHIFT_AND_ADD.indexOf(name)).b(1).a(2).shiftCount(3).put(24, condition(4));
        } else {
            other();
        }
        return word;
    }

    private void arithmetic() {
        boolean reversed = !isRegister(1);
        if (reversed) {
            operands.add(2, operands.remove(1));
        }
        String operation = reversed ? "r" + name : name;
        if (needsWideForm()) {
            wide(operation);
            return;
        }
        arithmeticDestination();
        boolean safe = operands.get(0).startsWith("s");
        if (safe && isRegister(2)) {
            put(29, operation.equals("sub") ? 2 : 0)
                    .put(24, 16)
                    .put(20, 12)
                    .b(1)
                    .a(2);
            return;
        }
        boolean setsByComparing = operands.size() == 4 && !SET_CONDITIONS.contains(operands.get(3));
        put(29, ARITHMETIC.indexOf(operation) + (setsByComparing ? 2 : 0)).a(1);
        put(24, safe ? 16 : setsByComparing ? jumpCondition(3) : condition(3));
        if (isRegister(2)) {
            b(2).put(20, 12);
        } else {
            immediateOperand(3);
        }
    }

    private void logic() {
        if (needsWideForm()) {
            wide(name);
            return;
        }
        logicDestination();
        a(1).put(24, condition(3));
        if (isRegister(2)) {
            put(28, 12).put(20, LOGIC.indexOf(name)).b(2);
        } else {
            put(28, LOGIC.indexOf(name)).immediateOperand(4);
        }
    }

    private boolean needsWideForm() {
        return operands.size() == 3 && !isRegister(2) && (int) value(2) != (int) value(2) << 8 >> 8;
    }

    private void wide(String operation) {
        int code = WIDE.indexOf(operation);
        boolean drops = register(0) == ZERO;
        require(code >= 0);
        long immediate = value(2);
        put(24, immediate >> 24 & 0xff);
        if (!drops && (extension.isEmpty() || register(1) >= ZERO)) {
            require((operation.equals("and") && register(1) >= ZERO) != extension.isEmpty());
            put(44, code).put(39, destination()).a(1).noB().immediate24(immediate);
            return;
        }
        int pairCode = words("add and or").indexOf(operation);
        require(drops || pairCode >= 0);
        put(45, drops ? 3 : pairCode).put(39, drops ? 2 * code : destination()).b(1);
        put(34, ZERO | (immediate >> 4 & 7)).put(drops ? 39 : 44, immediate >> 7 & 1);
        immediate24(immediate & ~0xf0);
    }

    private void shift() {
        logicDestination();
        int condition = condition(3);
        a(1).put(24, condition & 15).put(29, condition >> 4);
        if (isRegister(2)) {
            put(28, 13).put(20, SHIFTS.indexOf(name)).b(2);
        } else {
            put(28, 4).put(16, SHIFTS.indexOf(name)).noB().shiftCount(2);
        }
    }

    private void multiplyOrTime() {
        arithmeticDestination();
        switch (name) {
            case "time" -> put(29, 1).put(20, 8).put(34, ZERO).put(24, condition(1));
            case "time_cfg" -> put(29, 1).put(20, 8).put(34, ZERO + 1).b(1).put(24, condition(2));
            default ->
                put(20, BYTES.indexOf(name.replace("mul_", ""))).a(1).b(2).put(24, condition(3));
        }
    }

    private void loadOrStore() {
        put(44, 7).put(30, 1).put(27, operands.remove("!big") ? 1 : 0);
        boolean loads = LOADS.contains(name);
        put(28, operands.get(loads ? 1 : 0).startsWith("s") ? 1 : 0);
        if (loads) {
            put(24, LOADS.indexOf(name)).put(29, extension.isEmpty() ? 0 : 1).put(39, destination());
            a(1).noB().immediate24(signed(2, 24));
            return;
        }
        long offset = signed(1, isRegister(2) ? 24 : 12);
        put(42, 3).put(25, STORES.indexOf(name.replace("_id", ""))).put(29, name.endsWith("_id") ? 1 : 0);
        a(0).put(39, offset >> 4 & 7).put(24, offset >> 7 & 1).immediate24(offset & ~0xf0);
        if (isRegister(2)) {
            b(2).put(16, name.equals("sd") ? 1 : 0);
        } else {
            long immediate = signed(2, 16);
            noB().put(16, immediate & 15).put(0, immediate >> 4);
        }
    }

    private void other() {
        switch (name) {
            case "cmpb4" -> logicDestination().put(28, 8).a(1).b(2).put(24, condition(3));
            case "movd", "swapd" ->
                pairs(name.equals("movd") ? 2 : 10, 1).put(34, ZERO).put(24, condition(2));
            case "mul_step", "div_step" ->
                pairs(name.equals("mul_step") ? 4 : 6, 2).a(1).shiftCount(3).put(24, condition(4));
            case "ldma", "ldmai", "sdma" ->
                put(44, 7).put(0, DMA.indexOf(name)).a(0).b(1).put(24, value(2) & 0xff);
            case "acquire", "release" -> {
                long offset = signed(1, 16);
                int condition = condition(2);
                control(24 | offset >> 13, 8).put(26, offset >> 8 & 31).immediate24(offset & 0xff);
                a(0).put(24, name.equals("release") ? 0 : condition);
            }
            case "stop" -> control(29, 2).put(34, 28).put(24, condition(0));
            case "fault" -> control(28, 2).put(34, ZERO).immediate24(signed(0, 24));
            case "nop" -> control(24, 0).put(34, ZERO);
            default -> {
                require(RUN_BITS.contains(name));
                control(24 + RUN_BITS.indexOf(name), 3)
                        .a(0)
                        .immediate24(signed(1, 8))
                        .put(24, condition(2));
            }
        }
    }

    private InstructionEncoder pairs(int code, int source) {
        return put(44, 8).put(39, register(0)).put(28, code).put(16, 1).b(source);
    }

    private InstructionEncoder control(long fieldC, int code) {
        return put(44, 7).put(39, fieldC).put(28, code).noB();
    }

    private int destination() {
        return register(0) + (extension.equals("s") ? 1 : 0);
    }

    private void arithmeticDestination() {
        int register = destination();
        put(46, extension.isEmpty() ? 0 : 1).put(44, register >> 3).put(42, 3).put(39, register & 7);
    }

    private InstructionEncoder logicDestination() {
        return put(44, extension.isEmpty() ? 8 : 9).put(39, destination());
    }

    /** Encodes the third operand. Without a destination it has so many more bits. */
    private void immediateOperand(int spareWidth) {
        int width = operands.size() == 5 ? 8 : 24;
        long immediate = signed(2, register(0) == ZERO ? width + spareWidth : width);
        long spare = immediate >> width;
        noB().immediate24(immediate & ((1 << width) - 1)).put(39, spare & 7).put(44, spare >> 3);
    }

    private InstructionEncoder immediate24(long value) {
        int backwards = Integer.reverse((int) value & 0xf00) >>> 20;
        return put(20, value & 15).put(16, value >> 4 & 15).put(12, backwards).put(0, value >> 12 & 0xfff);
    }

    private InstructionEncoder shiftCount(int index) {
        require(value(index) >>> 5 == 0);
        return put(20, value(index) & 15).put(28, value(index) >> 4);
    }

    /** Returns the code of the condition that the operand may name, and encodes the target that may follow it. */
    private int condition(int index) {
        if (operands.size() <= index) {
            return 0;
        }
        if (operands.size() == index + 1) {
            require(SET_CONDITIONS.contains(operands.get(index)));
            return SET_CONDITIONS.indexOf(operands.get(index));
        }
        put(0, value(index + 1) & 0xffff);
        return jumpCondition(index);
    }

    private int jumpCondition(int index) {
        int code = JUMP_CONDITIONS.stream()
                .mapToInt(names -> names.indexOf(operands.get(index)))
                .reduce(-1, Math::max);
        require(code >= 0);
        return code;
    }

    private InstructionEncoder a(int index) {
        return put(34, register(index));
    }

    private InstructionEncoder b(int index) {
        require(register(index) < ZERO);
        return put(32, register(index) >> 3).put(17, register(index) & 7);
    }

    private InstructionEncoder noB() {
        return put(32, 3);
    }

    private boolean isRegister(int index) {
        return operands.get(index).matches("[rds]\\d+") || READ_ONLY.contains(operands.get(index));
    }

    private int register(int index) {
        require(isRegister(index));
        String operand = operands.get(index);
        return READ_ONLY.contains(operand) ? ZERO + READ_ONLY.indexOf(operand) : Integer.parseInt(operand.substring(1));
    }

    private long value(int index) {
        return evaluator.applyAsLong(operands.get(index));
    }

    /** Returns the low bits of a value that must fit them. */
    private long signed(int index, int width) {
        long value = (int) value(index);
        require(value >> (width - 1) == value >> 63);
        return value & ((1L << width) - 1);
    }

    private InstructionEncoder put(int lowestBit, long field) {
        word |= field << lowestBit;
        return this;
    }

    private void require(boolean rule) {
        if (!rule) {
            throw new IllegalArgumentException("cannot encode '" + line + "'");
        }
    }
}
