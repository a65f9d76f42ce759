package dev.yonder.itests.dpu;

import static dev.yonder.itests.dpu.Executables.load;
import static dev.yonder.itests.dpu.Executables.main;
import static dev.yonder.itests.dpu.Rig.read;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.dpu.Dpu;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Runs each instruction that computes, loads or stores, with each of its conditions and in each of its forms. */
class InstructionsTest extends OneJob {
    private static final String SOURCE = "true sz snz spl smi";
    private static final String RESULT = SOURCE + " z nz xz xnz";
    private static final String LOGIC = RESULT + " pl mi";
    private static final String COMPARISONS = LOGIC + " ov nov ltu geu lts ges les gts leu gtu xles xgts xleu xgtu";
    private static final String SETS = "z nz xz xnz";
    private static final int[] EDGES = {
        0,
        1,
        -1,
        2,
        31,
        32,
        63,
        127,
        128,
        255,
        256,
        0x7fff,
        0x8000,
        0xffff,
        0x10000,
        Integer.MAX_VALUE,
        Integer.MIN_VALUE
    };
    private static final int SAMPLES = 64;
    /** What the destination pair holds before. */
    private static final int UNTOUCHED = 0x5a5a5a5a;

    /**
     * Calls each variant for each sample, with a in r0, b in r1 and the flags set. A variant is its instruction and a jump to
     * {@code .fell}. The output is the pair d2, and whether it jumped, the zero flag and the carry.
     */
    private static final String DRIVER = """
            move r10, variants; move r12, outputs
            .variant:
                move r11, samples
            .sample:
                lw r0, r11, 0; lw r1, r11, 4; lw r4, r11, 8; lw r5, r11, 12
                move r2, %1$d; move r3, %1$d
                add zero, r4, -1
                or zero, r5, 0
                jump r10
            .fell:
                or r4, zero, 0, xz
                or r5, zero, 0, true, .record
            .jumped:
                or r4, zero, 0, xz
                move r5, 1
            .record:
                addc r6, zero, 0
                sw zero, result, r2; sw zero, result + 4, r3
                lsl_add r5, r5, r4, 1; lsl_add r5, r5, r6, 2; sw zero, result + 8, r5
                move r4, result; sdma r4, r12, 1
                add r12, r12, 16; add r11, r11, 16
                move r4, samples + %2$d; jltu r11, r4, .sample
                add r10, r10, 2; move r4, end
                jltu r10, r4, .variant
                jump r23
            variants:
            """.formatted(UNTOUCHED, 16 * SAMPLES);

    /**
     * @param destination {@code r3}, {@code zero}, or {@code s} or {@code u} for the pair d2
     * @param immediate null if the second operand is r1
     * @param condition empty if there is none
     */
    private record Variant(String name, String destination, Integer immediate, String condition, boolean sets) {
        String text() {
            boolean pair = destination.length() == 1;
            String second = immediate == null ? "r1" : immediate.toString();
            String mnemonic = name;
            String operands = "r0, " + second;
            if (name.matches("c(ao|l.)|ext..|sats")) {
                operands = "r0";
            } else if (name.matches("..._(add|sub)")) {
                operands = "r1, r0, " + second;
            } else if (name.startsWith("rsub") && immediate != null) {
                mnemonic = name.substring(1);
                operands = second + ", r0";
            }
            return mnemonic + (pair ? "." + destination + " d2" : " " + destination) + ", " + operands
                    + (condition.isEmpty() ? "" : ", " + condition + (sets ? "" : ", .jumped"));
        }

        int[] expected(int a, int b, boolean zero, boolean carry) {
            boolean shifts = name.matches("..._(add|sub)");
            InstructionModel model = new InstructionModel(
                    name, a, immediate == null || shifts ? b : immediate, shifts ? immediate : 0, zero, carry);
            boolean holds = !condition.isEmpty() && model.holds(condition);
            int x = sets ? holds ? 1 : 0 : model.result();
            return new int[] {
                destination.equals("s") ? x >> 31 : destination.equals("u") ? 0 : UNTOUCHED,
                destination.equals("zero") ? UNTOUCHED : x,
                (holds && !sets ? 1 : 0) + (model.zeroAfter() ? 2 : 0) + (model.carryAfter() ? 4 : 0)
            };
        }
    }

    private enum Second {
        REGISTER,
        IMMEDIATE,
        SHIFT
    }

    InstructionsTest() {
        super(Target.EXECUTABLE);
    }

    private static List<String> words(String text) {
        return text.isEmpty() ? List.of() : List.of(text.split(" ", -1));
    }

    /** Gives each condition one kind of destination, and gives all kinds to the form without a condition. */
    private static List<Variant> variants(String names, Second second, String jumps, String sets) {
        SplittableRandom random = new SplittableRandom(names.hashCode());
        List<Variant> variants = new ArrayList<>();
        for (String name : words(names)) {
            List<String> destinations = words(
                    name.matches("(ext|mul_)s.*")
                            ? "r3 zero s"
                            : name.matches("(ext|mul_)u.*") ? "r3 zero u" : "r3 zero s u");
            for (String destination : destinations) {
                variants.add(new Variant(name, destination, immediate(second, 24, random), "", false));
            }
            for (boolean setting : List.of(false, true)) {
                for (String condition : words(setting ? sets : jumps)) {
                    String destination = destinations.get(random.nextInt(destinations.size()));
                    int width = (setting ? 24 : 8) + (destination.equals("zero") ? 3 : 0);
                    variants.add(new Variant(name, destination, immediate(second, width, random), condition, setting));
                }
            }
        }
        return variants;
    }

    private static Integer immediate(Second second, int width, SplittableRandom random) {
        return switch (second) {
            case REGISTER -> null;
            case SHIFT -> random.nextInt(32);
            case IMMEDIATE -> operand(random) << -width >> -width;
        };
    }

    private static int operand(SplittableRandom random) {
        return random.nextBoolean() ? EDGES[random.nextInt(EDGES.length)] : random.nextInt();
    }

    private static void compareWithModel(Dpu dpu, List<Variant> variants) {
        SplittableRandom random = new SplittableRandom(20);
        int[] samples = new int[4 * SAMPLES];
        for (int at = 0; at < samples.length; at += 4) {
            samples[at] = at / 4 < EDGES.length ? EDGES[at / 4] : operand(random);
            samples[at + 1] = random.nextInt(3) == 0 ? samples[at] * random.nextInt(-1, 2) : operand(random);
            samples[at + 2] = random.nextInt(2);
            samples[at + 3] = random.nextInt(2);
        }
        String code = variants.stream()
                .map(variant -> variant.text() + "; jump .fell\n")
                .collect(Collectors.joining());
        int[] outputs = new int[samples.length * variants.size()];
        load(
                dpu,
                main(1, DRIVER + code + "end:")
                        .host("samples", 4 * samples.length)
                        .mram("outputs", 4L * outputs.length));
        dpu.copyTo("samples", 0, MemorySegment.ofArray(samples));
        dpu.launch();
        dpu.copyFrom("outputs", 0, MemorySegment.ofArray(outputs));
        for (int at = 0; at < outputs.length; at += 4) {
            Variant variant = variants.get(at / samples.length);
            int a = samples[at % samples.length];
            int b = samples[at % samples.length + 1];
            boolean carry = samples[at % samples.length + 2] != 0;
            boolean zero = samples[at % samples.length + 3] == 0;
            assertArrayEquals(
                    variant.expected(a, b, zero, carry),
                    new int[] {outputs[at], outputs[at + 1], outputs[at + 2]},
                    () -> "%s with r0=0x%x, r1=0x%x, zero=%s, carry=%s".formatted(variant.text(), a, b, zero, carry));
        }
    }

    @Test
    void sumsAndDifferences() {
        check(rig -> {
            String carries =
                    IntStream.rangeClosed(5, 14).mapToObj(bit -> " nc" + bit).collect(Collectors.joining());
            for (Second second : List.of(Second.REGISTER, Second.IMMEDIATE)) {
                compareWithModel(rig.dpu(0), variants("add addc", second, LOGIC + " ov nov c nc" + carries, SETS));
                compareWithModel(rig.dpu(0), variants("sub subc", second, COMPARISONS, COMPARISONS));
                compareWithModel(rig.dpu(0), variants("rsub rsubc", second, COMPARISONS, SETS));
            }
        });
    }

    @Test
    void logicAndShifts() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            for (Second second : List.of(Second.REGISTER, Second.IMMEDIATE)) {
                compareWithModel(dpu, variants("and andn nand or orn nor xor nxor", second, LOGIC, SETS));
            }
            String shifts = "lsl lsl1 lslx lsl1x lsr lsr1 lsrx lsr1x asr rol ror";
            compareWithModel(dpu, variants(shifts, Second.REGISTER, LOGIC + " e o se so sh32 nsh32", SETS));
            compareWithModel(dpu, variants(shifts, Second.SHIFT, LOGIC + " e o se so", SETS));
            compareWithModel(dpu, variants("lsl_add lsl_sub lsr_add rol_add", Second.SHIFT, SOURCE, ""));
        });
    }

    @Test
    void countsExtensionsAndByteProducts() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            compareWithModel(dpu, variants("cao clo cls clz", Second.REGISTER, RESULT + " max nmax", SETS));
            compareWithModel(dpu, variants("extub extsb extuh extsh sats cmpb4", Second.REGISTER, LOGIC, SETS));
            String products = "ul_ul ul_uh uh_ul uh_uh sl_sl sl_sh sh_sl sh_sh sl_ul sl_uh sh_ul sh_uh";
            compareWithModel(
                    dpu,
                    variants(products.replaceAll("\\S+", "mul_$0"), Second.REGISTER, RESULT + " small large", SETS));
        });
    }

    @Test
    void immediatesOf32Bits() {
        check(rig -> {
            SplittableRandom random = new SplittableRandom(32);
            List<Variant> variants = new ArrayList<>();
            for (String name : words("add addc rsub rsubc xor and or")) {
                for (String destination : words(name.matches("add|and|or") ? "r3 zero s u" : "r3 zero")) {
                    random.ints(8).forEach(value -> variants.add(new Variant(name, destination, value, "", false)));
                }
            }
            compareWithModel(rig.dpu(0), variants);
        });
    }

    @Test
    void stepsMultiplyAndDivide() {
        check(rig -> {
            String multiply = IntStream.range(0, 32)
                    .mapToObj(shift -> "mul_step d0, r2, d0, " + shift + ", z, .product\n")
                    .collect(Collectors.joining());
            String divide = IntStream.range(0, 16)
                    .mapToObj(step -> "div_step d0, r2, d0, " + (15 - step) + "\n")
                    .collect(Collectors.joining());
            Dpu dpu = rig.dpu(0);
            load(
                    dpu,
                    main(
                            1,
                            "lw r0, zero, result; lw r2, zero, result + 4; move r1, 0\n" + multiply
                                    + ".product:; sw zero, result + 8, r1; lw r1, zero, result + 16; lw r2, zero, result + 20; move r0, 0\n"
                                    + divide + "sd zero, result + 24, d0"));
            SplittableRandom random = new SplittableRandom(64);
            for (int round = 0; round < 100; round++) {
                int divisor = random.nextInt(1, 1 << 16);
                int dividend = (int) random.nextLong((long) divisor << 16);
                int[] io = {operand(random), operand(random), 0, 0, dividend, divisor, 0, 0};
                int[] expected = io.clone();
                expected[2] = io[0] * io[1];
                expected[6] = Integer.remainderUnsigned(dividend, divisor);
                expected[7] = Integer.divideUnsigned(dividend, divisor);
                dpu.copyTo("result", 0, MemorySegment.ofArray(io));
                dpu.launch();
                dpu.copyFrom("result", 0, MemorySegment.ofArray(io));
                assertArrayEquals(expected, io);
            }
        });
    }

    /** Runs the code on tasklet 3, with r5 at the bytes f1 to f8, s6 a safe pointer to them, and 0x0102030405060708 in d8. */
    private static void assertLeaves(Dpu dpu, String code, long pair, String bytes) {
        load(dpu, main(4, """
                        jneq id, 3, .end
                        move r5, bytes; move r6, 0x7fff0000 + bytes; move r8, 0x01020304; move r9, 0x05060708
                        move r2, 0; move r3, 0
                        %s
                        sd zero, result, d2
                        .end:
                        """.formatted(code)).host("bytes", HexFormat.of().parseHex("f1f2f3f4f5f6f7f8")));
        dpu.launch();
        assertEquals(
                List.of(Long.toHexString(pair), bytes),
                List.of(Long.toHexString(read(dpu, "result")), HexFormat.of().formatHex(read(dpu, "bytes", 0, 8))),
                code);
    }

    private static void assertGives(Dpu dpu, String code, long pair) {
        assertLeaves(dpu, code, pair, "f1f2f3f4f5f6f7f8");
    }

    @Test
    void loads() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            for (String pointer : List.of("r5", "s6")) {
                assertGives(dpu, "lbu r3, %s, 1; lbs r2, %<s, 7".formatted(pointer), 0xfffffff8_000000f2L);
                assertGives(dpu, "lhu r3, %s, 2; lhs r2, %<s, 6".formatted(pointer), 0xfffff8f7_0000f4f3L);
                assertGives(dpu, "lhu !big, r3, %s, 2; lhs !big, r2, %<s, 6".formatted(pointer), 0xfffff7f8_0000f3f4L);
                assertGives(dpu, "lw r3, %s, 4; lw !big, r2, %<s, 0".formatted(pointer), 0xf1f2f3f4_f8f7f6f5L);
                assertGives(dpu, "ld d2, %s, 0".formatted(pointer), 0xf8f7f6f5_f4f3f2f1L);
                assertGives(dpu, "ld !big, d2, %s, 0".formatted(pointer), 0xf1f2f3f4_f5f6f7f8L);
            }
            assertGives(dpu, "lbs.s d2, r5, 0", 0xffffffff_fffffff1L);
            assertGives(dpu, "move r2, 1; lbu.u d2, r5, 0", 0xf1);
            assertGives(dpu, "lhs.s d2, r5, 0", 0xffffffff_fffff2f1L);
            assertGives(dpu, "move r2, 1; lhu.u d2, r5, 0", 0xf2f1);
            assertGives(dpu, "lw.s d2, r5, 0", 0xffffffff_f4f3f2f1L);
            assertGives(dpu, "add r5, r5, 0x123454; move r2, 1; lw.u d2, r5, -0x123450", 0xf8f7f6f5L);
            // A load leaves the zero flag.
            assertGives(dpu, "or zero, zero, 0; lw r4, r5, 0; ld d10, r5, 0; or r3, zero, 0, xz", 1);
        });
    }

    @Test
    void stores() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            for (String pointer : List.of("r5", "s6")) {
                assertLeaves(
                        dpu,
                        "sb %s, 1, r9; sh %<s, 2, r9; sh !big, %<s, 6, r8".formatted(pointer),
                        0,
                        "f1080807f5f60304");
                assertLeaves(dpu, "sw %s, 0, r9; sw !big, %<s, 4, r8".formatted(pointer), 0, "0807060501020304");
                assertLeaves(dpu, "sd %s, 0, d8".formatted(pointer), 0, "0807060504030201");
                assertLeaves(dpu, "sd !big, %s, 0, d8".formatted(pointer), 0, "0102030405060708");
                assertLeaves(
                        dpu,
                        "sb %s, 0, -2; sh %<s, 2, 0x1234; sw %<s, 4, -0x1235".formatted(pointer),
                        0,
                        "fef23412cbedffff");
                assertLeaves(dpu, "sd !big, %s, 0, -0x1235".formatted(pointer), 0, "ffffffffffffedcb");
            }
            assertLeaves(dpu, "sb_id r5, 0, 0x10; sh_id r5, 2, 0x1201; sw_id r5, 4, 0x100", 0, "13f2031203010000");
            assertLeaves(dpu, "add r5, r5, 2040; sd_id r5, -2040, -256", 0, "03ffffffffffffff");
            assertLeaves(dpu, "add r5, r5, 0x1234d4; sw r5, -0x1234d0, r9", 0, "f1f2f3f408070605");
        });
    }

    @Test
    void pairsCallsSafePointersAndConstantRegisters() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            assertGives(dpu, "movd d2, d8, true, . + 2; fault 3", 0x01020304_05060708L);
            assertGives(dpu, "swapd d8, d8; movd d2, d8", 0x05060708_01020304L);
            assertGives(dpu, "move r4, . + 1; move r7, 3; call r3, r4, r7; fault 3; sub r3, r3, r4", 2);
            assertGives(dpu, "move r4, -2; call zero, r4, . + 4; fault 3", 0);
            assertGives(dpu, "add s3, s6, -256; move r4, 5; sub s2, s6, s4; sub r2, r6, r2", 0x5_7fff0000L);
            assertGives(dpu, "sub s3, s6, 256; move r4, 5; add s2, s6, s4; sub r2, r2, r6", 0x5_7fff0000L);
            assertGives(
                    dpu,
                    "add r2, id2, 0; add r2, id4, r2; add r2, id8, r2; add r3, mneg, 0; add r3, one, r3",
                    0x2a_80000001L);
            assertGives(dpu, "and.s d2, lneg, 0x87654321", 0xffffffff_87654321L);
            // A step that does not add or subtract leaves the low half of its destination.
            assertGives(dpu, "move r3, 9; mul_step d2, r5, d8, 3", 0x00810182_00000009L);
            assertGives(dpu, "move r3, 9; div_step d2, lneg, d8, 3, smi, . + 2; fault 3", 0x02040608_00000009L);
        });
    }
}
