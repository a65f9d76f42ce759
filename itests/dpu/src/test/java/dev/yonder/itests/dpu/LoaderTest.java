package dev.yonder.itests.dpu;

import static dev.yonder.itests.dpu.Executables.load;
import static dev.yonder.itests.dpu.Executables.main;
import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.assertSays;
import static dev.yonder.itests.dpu.Rig.longs;
import static dev.yonder.itests.dpu.Rig.random;
import static dev.yonder.itests.dpu.Rig.read;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.benchmarks.dpu.assembler.Assembler;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What a load of an executable puts into a DPU, and what it refuses. */
class LoaderTest extends OneJob {
    // Offsets in the ELF header.
    private static final int SEGMENTS = 28;
    private static final int SECTIONS = 32;
    /** Of the assembler's section headers, from the first. */
    private static final int SYMBOL_TABLE = 6 * 40;

    private static final int STRING_TABLE = 7 * 40;

    LoaderTest() {
        super(Target.EXECUTABLE);
    }

    @Test
    void fillsTheMemoriesAndShowsTheHostItsSymbols() {
        check(rig -> {
            byte[] table = random(1, 4096);
            Assembler program = main(1, "ld d0, zero, hidden; sd zero, result, d0")
                    .mram("table", table)
                    .mram("kept", 8)
                    .data("hidden", new byte[] {42})
                    .host("CLOCKS_PER_SEC", 4);
            rig.set.copyTo("input", table.length, longs(77));
            load(rig.set, program);
            rig.set.launch();
            Dpu dpu = rig.dpu(11);
            assertArrayEquals(table, read(dpu, "table", 0, table.length));
            assertEquals(List.of(77L, 42L), List.of(read(dpu, "kept"), read(dpu, "result")));
            assertEquals(350_000_000, bytes(read(dpu, "CLOCKS_PER_SEC", 0, 4)).getInt());
            assertEquals(new DpuSymbol("main", DpuMemory.IRAM, 32, 24), dpu.symbol("main"));
            assertEquals(
                    new DpuSymbol(DpuSymbol.MRAM_HEAP, DpuMemory.MRAM, 4104, (64 << 20) - 4104),
                    dpu.symbol(DpuSymbol.MRAM_HEAP));
            assertDpuError(DpuError.UNKNOWN_SYMBOL, () -> dpu.symbol("hidden"));
            assertDpuError(DpuError.UNKNOWN_SYMBOL, () -> dpu.symbol("NR_TASKLETS"));

            dpu.copyTo(
                    "main",
                    0,
                    MemorySegment.ofArray(new Assembler(1).code("move r1, 43").instructions()));
            rig.set.launch();
            assertEquals(List.of(42L, 43L), List.of(read(rig.dpu(10), "result"), read(dpu, "result")));
        });
    }

    @Test
    void refusesWhatDoesNotFitAndKeepsTheOldProgram() {
        check(rig -> {
            rig.set.copyTo("length", 0, longs(8));
            assertRefused(rig.set, DpuError.TOO_MANY_TASKLETS, "needs 25 tasklets, and a DPU has 24", main(25, "nop"));
            assertRefused(
                    rig.set,
                    DpuError.INVALID_IRAM_ACCESS,
                    "byte 32776 of IRAM, and a DPU has 32768",
                    main(1, "nop;".repeat(4092)));
            assertRefused(
                    rig.set,
                    DpuError.INVALID_WRAM_ACCESS,
                    "byte 65544 of WRAM",
                    main(1, "nop").host("large", 65_288));
            assertRefused(
                    rig.set,
                    DpuError.INVALID_MRAM_ACCESS,
                    "byte 67108872 of MRAM",
                    main(1, "nop").mram("large", (64 << 20) + 8));
            assertRefused(
                    rig.set,
                    DpuError.INTERNAL,
                    "for the chip v1B, and these DPUs are v1A",
                    main(1, "nop").chip("v1B"));
            assertEquals(8, read(rig.dpu(0), "length"));
            rig.set.launch();

            load(rig.set, main(24, "nop;".repeat(4091)).host("large", 65_280).mram("all", 64 << 20));
            rig.set.launch();
            try (DpuSet v1b = rig.allocate(1, "chipId=0x42")) {
                assertRefused(v1b, DpuError.INTERNAL, "for the chip v1A", main(1, "nop"));
                assertRefused(
                        v1b,
                        DpuError.TOO_MANY_TASKLETS,
                        "a DPU has 16",
                        main(17, "nop").chip("v1B"));
                load(v1b, main(16, "nop").chip("v1B"));
                v1b.launch();
            }
        });
    }

    private static void assertRefused(DpuSet set, DpuError error, String words, Assembler program) {
        assertSays(assertDpuError(error, () -> load(set, program)), words);
    }

    @Test
    void saysWhatIsWrongWithADamagedFile() {
        check(rig -> {
            assertSays(
                    assertDpuError(DpuError.ELF_INVALID_FILE, () -> rig.set.load(Path.of("/proc/self/exe"))),
                    "it is not for a DPU: its ELF class is 2");
            assertDamage(rig, "not a linked executable", file -> file.putShort(16, (short) 1));
            assertDamage(rig, "cut short or damaged: it has 51 bytes, and the header", file -> file.limit(51));
            assertDamage(rig, "its section headers would be", file -> file.limit(file.limit() - 1));
            assertDamage(rig, "at offset 4294967295", file -> file.putInt(file.getInt(SEGMENTS) + 4, -1));
            assertDamage(rig, "but only 8 in memory", file -> file.putInt(file.getInt(SEGMENTS) + 20, 8));
            assertDamage(rig, "has no instructions at 0x80000000", file -> file.putInt(file.getInt(SEGMENTS), 0));
            assertDamage(
                    rig,
                    "it has 65 segments, and the limit is 64",
                    file -> file.putInt(SEGMENTS, 0).putShort(44, (short) 65));
            assertDamage(rig, "overlaps", file -> file.putInt(file.getInt(SEGMENTS) + 8, 8));
            assertDamage(rig, "must not be stripped", file -> file.putInt(file.getInt(SECTIONS) + SYMBOL_TABLE + 4, 0));
            assertDamage(
                    rig,
                    "symbols, and the limit is 262144",
                    file -> file.putInt(file.getInt(SECTIONS) + SYMBOL_TABLE + 20, -16));
            assertDamage(
                    rig,
                    "does not end in its table",
                    file -> file.putInt(file.getInt(SECTIONS) + STRING_TABLE + 20, 3));
        });
    }

    private static void assertDamage(Rig rig, String words, Consumer<ByteBuffer> damage) {
        ByteBuffer file = bytes(rig.target.image());
        damage.accept(file);
        assertSays(assertDpuError(DpuError.ELF_INVALID_FILE, () -> rig.set.load(MemorySegment.ofBuffer(file))), words);
    }

    @Test
    void refusesManyNamesThatShareOneLongString() {
        check(rig -> {
            int symbols = 100_000;
            int nameBytes = 1 << 20;
            byte[] small = rig.target.image();
            ByteBuffer file = bytes(Arrays.copyOf(small, small.length + 16 * symbols + nameBytes + 1));
            int names = small.length + 16 * symbols;
            file.put(names, "x".repeat(nameBytes).getBytes(UTF_8));
            int sections = file.getInt(SECTIONS);
            file.putInt(sections + SYMBOL_TABLE + 16, small.length).putInt(sections + SYMBOL_TABLE + 20, 16 * symbols);
            file.putInt(sections + STRING_TABLE + 16, names).putInt(sections + STRING_TABLE + 20, nameBytes + 1);
            assertSays(
                    assertDpuError(DpuError.ELF_INVALID_FILE, () -> rig.set.load(MemorySegment.ofBuffer(file))),
                    "its names pass the limit of 16777216 bytes");
        });
    }

    @Test
    void mutatedFilesFailByNameAndTouchNoOtherMemory() {
        check(rig -> {
            Set<DpuError> named = Set.of(
                    DpuError.ELF_INVALID_FILE,
                    DpuError.TOO_MANY_TASKLETS,
                    DpuError.INVALID_WRAM_ACCESS,
                    DpuError.INVALID_MRAM_ACCESS,
                    DpuError.INVALID_IRAM_ACCESS,
                    DpuError.DPU_FAULT,
                    DpuError.TIMEOUT,
                    DpuError.UNKNOWN_SYMBOL,
                    DpuError.LOG_CONTEXT_MISSING,
                    DpuError.LOG_FORMAT,
                    DpuError.LOG_BUFFER_TOO_SMALL);
            int mramBytes = 2 << 20;
            List<DpuSymbol> memories = List.of(
                    new DpuSymbol("WRAM", DpuMemory.WRAM, 0, 65_536),
                    new DpuSymbol("IRAM", DpuMemory.IRAM, 0, 32_768),
                    new DpuSymbol("MRAM", DpuMemory.MRAM, 0, mramBytes));
            try (DpuSet set = rig.allocate(3, "launchTimeoutMs=5,mramSize=" + mramBytes)) {
                memories.forEach(memory -> set.copyTo(memory, 0, pattern(memory)));
                Dpu dpu = set.dpus().get(1);
                byte[] original = rig.target.image();
                SplittableRandom random = new SplittableRandom(20);
                Map<DpuError, Integer> failures = new EnumMap<>(DpuError.class);
                int successes = 0;
                for (int round = 0; round < 2000; round++) {
                    try {
                        dpu.load(MemorySegment.ofArray(mutate(original, random)));
                        DpuSymbol _ = dpu.symbol(DpuSymbol.MRAM_HEAP);
                        dpu.launch();
                        String _ = dpu.log();
                        successes++;
                    } catch (DpuException e) {
                        assertTrue(named.contains(e.error()) || e.detail().contains("for the chip"), round + ": " + e);
                        assertFalse(e.detail().contains("java."), round + ": " + e);
                        failures.merge(e.error(), 1, Integer::sum);
                    }
                }
                assertTrue(successes > 100 && failures.size() >= 7, successes + " ran, and " + failures);
                for (DpuSymbol memory : memories) {
                    for (Dpu neighbour :
                            List.of(set.dpus().getFirst(), set.dpus().getLast())) {
                        MemorySegment now = MemorySegment.ofArray(new byte[(int) memory.byteSize()]);
                        neighbour.copyFrom(memory, 0, now);
                        assertEquals(-1, now.mismatch(pattern(memory)), memory.name());
                    }
                }
            }
        });
    }

    private static MemorySegment pattern(DpuSymbol memory) {
        return MemorySegment.ofArray(random(memory.byteSize(), (int) memory.byteSize()));
    }

    /** Prefers the header, the code at the start and the tables at the end, and values at the edges of their ranges. */
    private static byte[] mutate(byte[] original, SplittableRandom random) {
        int[] edges = {
            0, 1, -1, -8, 0xffff, 0x10000, 0x7ff_fff8, 0x800_0000, 0xc00_0000, Integer.MAX_VALUE, Integer.MIN_VALUE
        };
        byte[] mutant = original.clone();
        ByteBuffer file = bytes(mutant);
        for (int changes = random.nextInt(1, 4); changes > 0; changes--) {
            int at =
                    switch (random.nextInt(4)) {
                        case 0 -> random.nextInt(4, 700);
                        case 1 -> original.length - random.nextInt(1, 400);
                        case 2 -> original.length - random.nextInt(400, 1100);
                        default -> random.nextInt(original.length);
                    };
            if (random.nextBoolean()) {
                file.putInt(at & -4, edges[random.nextInt(edges.length)]);
            } else {
                file.put(at, (byte) (file.get(at) ^ 1 << random.nextInt(8)));
            }
        }
        return random.nextInt(20) == 0 ? Arrays.copyOf(mutant, random.nextInt(original.length)) : mutant;
    }

    private static ByteBuffer bytes(byte[] array) {
        return ByteBuffer.wrap(array).order(ByteOrder.LITTLE_ENDIAN);
    }
}
