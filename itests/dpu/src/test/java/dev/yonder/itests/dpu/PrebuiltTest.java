package dev.yonder.itests.dpu;

import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.read;
import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuSet;
import dev.yonder.harness.Job;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Runs programs that UPMEM's compiler built, and that public copies of its SDK carry. The property
 * {@code yonder.test.upmem.programs} names a folder that has some of them anywhere below it. With
 * {@code yonder.test.upmem.sdk} too, the same host code runs the same files on UPMEM's simulator.
 */
class PrebuiltTest {
    /** Too slow for UPMEM's simulator. */
    private static final String SLOW = "4_vmutex/vmutex_example";

    private interface Check {
        void run(Dpu dpu, Path file) throws IOException;
    }

    @Test
    void eachGivesItsKnownOutput() {
        String folder = System.getProperty("yonder.test.upmem.programs", "");
        String sdk = System.getProperty("yonder.test.upmem.sdk", "");
        assumeTrue(!folder.isEmpty(), "needs the UPMEM SDK's prebuilt programs: set yonder.test.upmem.programs");
        try (Job job = sdk.isEmpty()
                ? Job.start(1, Sandbox.OPTIMISED)
                : Job.start(1, Sandbox.OPTIMISED, "--set", TestDouble.SETTING + "=" + sdk)) {
            String report = job.ask(0, rank -> {
                StringBuilder passed = new StringBuilder();
                List<Path> files;
                try (Stream<Path> all = Files.walk(Path.of(folder))) {
                    files = all.filter(Files::isRegularFile).sorted().toList();
                }
                for (Map.Entry<String, Check> known : checks().entrySet()) {
                    boolean softOnly = sdk.isEmpty() || known.getKey().equals(SLOW);
                    for (Path file : files.stream()
                            .filter(each -> each.endsWith(known.getKey()))
                            .toList()) {
                        for (String backend : softOnly ? List.of("soft") : List.of("soft", "simulator")) {
                            try (DpuSet set = DpuSet.allocate(rank.yonder(), 1, "backend=" + backend)) {
                                set.load(file);
                                known.getValue().run(set.dpus().getFirst(), file);
                            } catch (AssertionError | RuntimeException e) {
                                throw new AssertionError(file + " on " + backend + ": " + e.getMessage(), e);
                            }
                            passed.append("ok on ")
                                    .append(backend)
                                    .append(": ")
                                    .append(file)
                                    .append('\n');
                        }
                    }
                }
                return passed.toString();
            });
            System.out.print(report);
            assertFalse(report.isEmpty(), folder + " has none of " + checks().keySet());
            job.finish().succeeded();
        }
    }

    /** By the end of each program's path. */
    private static Map<String, Check> checks() {
        Map<String, Check> checks = new LinkedHashMap<>();
        checks.put("checksum_example/checksum", (dpu, _) -> {
            byte[] ramp = new byte[65_536];
            IntStream.range(0, ramp.length).forEach(i -> ramp[i] = (byte) i);
            dpu.copyTo("QUERY", 0, MemorySegment.ofArray(ramp));
            dpu.launch();
            assertEquals(0x7F8000, ints(dpu, "checksum", 1)[0]);
        });
        checks.put("dpu_cpu_compare/DPU", (dpu, _) -> {
            dpu.copyTo(
                    "A",
                    0,
                    MemorySegment.ofArray(
                            IntStream.range(0, 10_000).map(i -> i * 400_000).toArray()));
            dpu.launch();
            assertEquals(400_000L * 9999 * 5000, read(dpu, "sum"));
        });
        checks.put("STRING_MATCHING/string_matching", PrebuiltTest::matchStrings);
        checks.put("helloworld_example/helloworld", (dpu, _) -> {
            dpu.launch();
            assertDpuError(DpuError.LOG_CONTEXT_MISSING, dpu::log);
        });
        checks.put("helloworld_example/printf_example", prints(lines(32, "hello %02d=0x%<02x times"::formatted)));

        checks.put("Helloworld/helloworld", prints("Hello world".repeat(5)));
        checks.put("Helloworld/hellowworld", prints("Hello world".repeat(5)));
        checks.put(
                "barriers/barriers",
                printsInAnyOrder("\n" + lines(4, " I am tasklet %d and I read glbal_var as 1"::formatted)));
        checks.put("checksum_transfer/checksum", prints("\nThe checksum is 0"));
        checks.put("mutex/mutex", prints("The first thread that reach shared_var is 0 4\n"));
        String stackReport = "\n\t\t******\nI am thread number 0%sand my unused stack size is %d words\n";
        checks.put("Tests/tasklet_stack_check", prints(stackReport.formatted("\n", 1008)));
        checks.put("tasklets/tasklet_stack_check", prints(stackReport.formatted("\t", 1000)));

        checks.put("1_helloworld/helloworld", prints("Hello World!\n"));
        checks.put(
                "2_tasklet_stack_check/tasklet_stack_check",
                printsInAnyOrder(lines(16, "tasklet %d: stack = 2024"::formatted)));
        checks.put(
                "3_mutex/mutex_example",
                prints(lines(16, id -> "{%d :} shared_variable = %d".formatted(id, id == 0 ? -1 : 1 << (id - 1)))));
        // Unlike the source beside it, this build adds 1 to the element at each index.
        checks.put(SLOW, prints(lines(256, "histogram[%d] = 1"::formatted)));
        checks.put(
                "7_barrier/barrier_example",
                printsInAnyOrder(lines(4, id -> "tasklet[%d]: %d".formatted(id, 496 + 1024 * id))));
        int[] sums = {69, 10_068, 79, 10_080};
        checks.put(
                "8_fixed_size_buffer/fsb_example",
                prints(lines(4, id -> "tasklet[%d]: result = %d".formatted(id, sums[id]))
                        .replace("\n", "")));
        checks.put("NTT/NTT", (dpu, file) -> {
            dpu.launch();
            assertEquals(
                    Files.readAllLines(file.resolveSibling("temp2.out")),
                    dpu.log().lines().filter(line -> line.contains("result[")).toList());
        });
        checks.put("test/test", (dpu, _) -> {
            assertDpuError(DpuError.DPU_FAULT, dpu::launch);
            assertTrue(dpu.log().contains("Tasklet 15: from 1920 to 2048\n"));
        });
        return checks;
    }

    /** The folder has a text, and the places where its author found the query in it. */
    private static void matchStrings(Dpu dpu, Path file) throws IOException {
        MemorySegment corpus = MemorySegment.ofArray(Files.readAllBytes(file.resolveSibling("corpus.txt")));
        dpu.copyTo("QUERY", 0, MemorySegment.ofArray(new byte[] {'A', 'A', 'T', 'A', 'C', 'C', 'A', 'C'}));
        List<String> found = new ArrayList<>();
        for (long start = 0; start < corpus.byteSize(); start += 4096) {
            dpu.copyTo("CORPUS", 0, corpus.asSlice(start, 4096));
            dpu.launch();
            for (int place : Arrays.copyOf(ints(dpu, "marker", 64), ints(dpu, "count", 1)[0])) {
                found.add(String.valueOf(start + place));
            }
        }
        assertEquals(Files.readAllLines(file.resolveSibling("golden_ans.txt")), found);
    }

    private static int[] ints(Dpu dpu, String symbol, int count) {
        int[] values = new int[count];
        dpu.copyFrom(symbol, 0, MemorySegment.ofArray(values));
        return values;
    }

    private static String lines(int count, IntFunction<String> line) {
        return IntStream.range(0, count).mapToObj(line).collect(joining("\n", "", "\n"));
    }

    private static Check prints(String text) {
        return (dpu, _) -> {
            dpu.launch();
            assertEquals(text, dpu.log());
        };
    }

    private static Check printsInAnyOrder(String text) {
        return (dpu, _) -> {
            dpu.launch();
            assertEquals(
                    text.lines().sorted().toList(), dpu.log().lines().sorted().toList());
        };
    }
}
