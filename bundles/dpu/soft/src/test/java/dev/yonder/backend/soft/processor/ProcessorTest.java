package dev.yonder.backend.soft.processor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

/** Fuzzes the decoder and the processor with seeded random words. */
class ProcessorTest {
    private static final int INSTRUCTIONS = 64;
    private static final int MEMORY_BYTES = 4096;
    private static final int GUARD_BYTES = 4096;
    private static final int CYCLES = 100_000;

    private final SplittableRandom random = new SplittableRandom(245);

    /** Makes the rare values of fields likely, and offsets and targets small. */
    private long randomWord() {
        long word = random.nextLong() >>> 16;
        word = withField(word, 44, 4, 2, 7, 7, 8);
        word = withField(word, 39, 5, 4, 0, 24, 27, 28, 29);
        word = withField(word, 34, 5, 3, 24, 25, 28);
        word = withField(word, 32, 2, 4, 3);
        word = withField(word, 24, 4, 3, 0);
        word = withField(word, 16, 8, 3, 0);
        return withField(word, 0, 16, 2, 0, 1, 2, random.nextInt(INSTRUCTIONS));
    }

    private long withField(long word, int lowest, int width, int oneIn, int... values) {
        long mask = ((1L << width) - 1) << lowest;
        return random.nextInt(oneIn) != 0
                ? word
                : (word & ~mask) | (long) values[random.nextInt(values.length)] << lowest;
    }

    private long wordThat(Predicate<Instruction> wanted) {
        while (true) {
            long word = randomWord();
            if (wanted.test(Decoder.decode(word))) {
                return word;
            }
        }
    }

    @Test
    void everyWordDecodesToAnInstructionThatWritesOnlyItsOwnRegisters() {
        Set<Integer> operations = new HashSet<>();
        for (int round = 0; round < 500_000; round++) {
            Instruction in = Decoder.decode(round % 2 == 0 ? randomWord() : random.nextLong());
            operations.add(in.operation);
            boolean usesPair = List.of(
                            Operation.LD, Operation.MOVD, Operation.SWAPD, Operation.MUL_STEP, Operation.DIV_STEP)
                    .contains(in.operation);
            if (!isWritable(usesPair ? in.c + 1 : in.c) || !isWritable(in.high) || in.a > 31 || in.b > 31) {
                throw new AssertionError("0x%x uses a register that it must not".formatted(in.word));
            }
        }
        assertThat(operations).hasSize(Operation.ILLEGAL / 16 + 1);
    }

    private static boolean isWritable(int register) {
        return (register >= 0 && register < Registers.GENERAL) || register == Registers.DISCARD;
    }

    private record Outcome(String end, long cycles, long instructions, ByteBuffer memories) {}

    @Test
    void randomProgramsStayInTheirMemoryAndRunTheSameInAnySlices() {
        Set<String> ends = new HashSet<>();
        for (int round = 0; round < 600; round++) {
            long[] words = new long[INSTRUCTIONS];
            // Most have few causes of a fault, so that they run for a while.
            boolean tame = round % 3 != 0;
            Arrays.setAll(words, _ -> wordThat(in -> tame ? isTame(in) : in.operation != Operation.ILLEGAL));
            if (tame) {
                words[0] = wordThat(in -> in.operation == Operation.BOOT && in.a == Registers.ID && isTame(in));
                words[INSTRUCTIONS - 1] =
                        wordThat(in -> in.condition == Condition.TRUE && in.target >= 0 && isTame(in));
            }
            Outcome whole = run(words, () -> CYCLES);
            assertThat(run(words, () -> random.nextInt(1, 500)))
                    .as(Arrays.toString(words))
                    .isEqualTo(whole);
            ends.add(whole.end.replaceAll("[:\\d].*", ""));
        }
        assertThat(ends).contains("RUNNING", "LOOPING", "STOPPED", "had a memory fault", "had a DMA fault");
    }

    private static boolean isTame(Instruction in) {
        boolean accessesWram = in.operation >= Operation.LBU && in.operation <= Operation.SD_WORD;
        boolean usesRunBit = in.operation >= Operation.BOOT && in.operation <= Operation.CLR_RUN;
        boolean movesData = in.operation >= Operation.LDMA && in.operation <= Operation.SDMA;
        return in.operation < Operation.FAULT
                && !List.of(Operation.CALL, Operation.ADD_SAFE, Operation.SUB_SAFE)
                        .contains(in.operation)
                && in.target < INSTRUCTIONS
                && (!accessesWram || (in.a == Registers.ZERO && !in.safe && (in.constant & ~0x3f8) == 0))
                && (!usesRunBit || (in.a == Registers.ID && in.immediate >= 0 && in.immediate < 4))
                && (!movesData || in.a == Registers.ZERO);
    }

    /** Any exception but a fault fails the test. The three memories lie between guards. */
    private static Outcome run(long[] words, IntSupplier slices) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment all = arena.allocate(3 * (MEMORY_BYTES + GUARD_BYTES) + GUARD_BYTES, Long.BYTES);
            all.fill((byte) 0x55);
            MemorySegment iram = memory(all, 2).asSlice(0, 8L * words.length).copyFrom(MemorySegment.ofArray(words));
            Processor processor = new Processor(
                    new Processor.Chip(24, 64, true),
                    new Processor.Memories(memory(all, 0), memory(all, 1), iram, _ -> {}),
                    Code.NONE.updatedFrom(iram),
                    new long[PerformanceCounter.STATE_LENGTH]);
            String end;
            try {
                Processor.State state;
                do {
                    state = processor.run(Math.min(slices.getAsInt(), CYCLES - (int) processor.cycles()));
                } while (state == Processor.State.RUNNING && processor.cycles() < CYCLES);
                end = state.name();
            } catch (Fault fault) {
                end = fault.getMessage() + ": " + fault.tasklet() + " at " + fault.pc();
            }
            for (long guard = 0; guard < all.byteSize(); guard += MEMORY_BYTES + GUARD_BYTES) {
                assertThat(all.asSlice(guard, GUARD_BYTES).toArray(JAVA_LONG)).containsOnly(0x5555_5555_5555_5555L);
            }
            return new Outcome(
                    end, processor.cycles(), processor.instructions(), ByteBuffer.wrap(all.toArray(JAVA_BYTE)));
        }
    }

    private static MemorySegment memory(MemorySegment all, long index) {
        return all.asSlice(GUARD_BYTES + index * (MEMORY_BYTES + GUARD_BYTES), MEMORY_BYTES);
    }

    @Test
    void aSeriesOfStepsDoesWhatItsStepsDo() throws Fault {
        int longest = 0;
        for (int round = 0; round < 3000; round++) {
            boolean multiplies = random.nextBoolean();
            long c = 2L * random.nextInt(4);
            long b = random.nextInt(10) == 0 ? 2L * random.nextInt(4) : c;
            long a = random.nextInt(Registers.GENERAL);
            // A mul_step that jumps on z, or a div_step that does not jump. Each step adds its shift.
            long first = 8L << 44 | c << 39 | a << 34 | (multiplies ? 0x42L : 0x60L) << 24 | b << 17 | 1 << 16 | 32;
            Instruction[] single = new Instruction[32];
            Instruction[] series = new Instruction[32];
            for (int pc = 0; pc < single.length; pc++) {
                long shift = multiplies ? pc : 31 - pc;
                long word = first | (shift & 15) << 20 | shift >> 4 << 28;
                single[pc] = Decoder.decode(word);
                series[pc] = Decoder.decode(word);
            }
            Steps.measureSeries(series);
            longest = Math.max(longest, series[0].steps);
            int[] expected = Registers.forTasklet(3);
            for (int register = 0; register < Registers.GENERAL; register++) {
                expected[register] = random.nextInt() >>> random.nextInt(32);
            }
            expected[Registers.PC] = random.nextBoolean() ? 0 : random.nextInt(32);
            int[] actual = expected.clone();
            int most = random.nextInt(1, 40);
            Wram wram = new Wram(MemorySegment.ofArray(new byte[8]));
            assertThat(Pipeline.run(series, actual, wram, most)).isEqualTo(Pipeline.run(single, expected, wram, most));
            expected[Registers.DISCARD] = actual[Registers.DISCARD];
            assertThat(actual).as("0x%x", first).isEqualTo(expected);
        }
        assertThat(longest).isEqualTo(32);
    }
}
