package dev.yonder.itests.dpu;

import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.longs;
import static dev.yonder.itests.dpu.Rig.random;
import static dev.yonder.itests.dpu.Rig.read;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.benchmarks.Leaks;
import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.dpu.CallbackFlag;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuFifo;
import dev.yonder.dpu.DpuRank;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.TransferFlag;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Sandbox;
import dev.yonder.harness.Task;
import dev.yonder.launcher.job.JobControl;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Updates and removes DPU backends and bundles of kernels under open sets. */
class SwapTest {
    private static final int UPDATES = 50;

    @Test
    void setsOutliveUpdatesUnderLoadAndNothingLeaks() {
        try (Job job = TestDouble.start(2025)) {
            for (Target target : Target.values()) {
                Rig.check(job, target, rig -> {
                    byte[] treasure = random(1, 4096);
                    rig.set.copyTo(DpuSymbol.MRAM_HEAP, 0, MemorySegment.ofArray(treasure));
                    updateUnderLoad(rig, 2);
                    Leaks leaks = new Leaks();
                    updateUnderLoad(rig, UPDATES);
                    leaks.awaitNone();
                    rig.set.dpus().forEach(dpu -> assertArrayEquals(treasure, read(dpu, DpuSymbol.MRAM_HEAP, 0, 4096)));
                });
            }
            job.finish().succeeded();
        }
    }

    /** One rank is launched again and again, and the other runs one launch from before the first update until after the last. */
    private static void updateUnderLoad(Rig rig, int updates) throws IOException {
        JobControl control = JobControl.of(Job.NAME);
        DpuRank streaming = rig.dpuRank(1);
        DpuFifo in = streaming.linkInputFifo("in");
        DpuFifo out = streaming.linkOutputFifo("out");
        streaming.copyTo("mode", 0, longs(Probe.ECHO));
        Request<Void> stream = streaming.launchAsync();
        AtomicBoolean going = new AtomicBoolean(true);
        AtomicInteger rounds = new AtomicInteger();
        Task load = Task.start(() -> {
            while (going.get()) {
                sumOnce(rig, rounds.incrementAndGet());
                echoOnce(rig.dpu(8 + rounds.get() % 4), in, out, rounds.get());
            }
        });
        try {
            for (int i = 0; i < updates && !load.isDone(); i++) {
                int before = rounds.get();
                control.update("dpu-" + rig.target.backend);
                Await.until("the load goes on", () -> rounds.get() > before || load.isDone());
            }
        } finally {
            going.set(false);
        }
        load.join();
        assertFalse(stream.isDone());
        streaming.prepare(in, longs(0, 0));
        streaming.push(in);
        stream.await();
    }

    private static void sumOnce(Rig rig, int round) {
        DpuRank rank = rig.dpuRank(0);
        byte[] data = random(round, 1024);
        try (Arena arena = rig.rank.yonder().newArena()) {
            MemorySegment block = arena.allocateFrom(JAVA_BYTE, data);
            rank.scatterGatherAsync(Direction.TO_DPU, "input", 0, data.length, _ -> List.of(block));
            rank.broadcastAsync("length", 0, longs(data.length));
            rank.launch();
        }
        assertEquals("sum " + Rig.sum(data) + "\n", rig.dpu(round % 8).log());
        assertDpuError(DpuError.UNKNOWN_SYMBOL, () -> rank.symbol("absent"));
    }

    private static void echoOnce(Dpu dpu, DpuFifo in, DpuFifo out, long value) {
        dpu.prepare(in, longs(value, 0));
        dpu.push(in);
        long[] answers = new long[16];
        Await.until("an answer comes", () -> {
            dpu.prepare(out, MemorySegment.ofArray(answers));
            dpu.push(out);
            return out.size(dpu) > 0;
        });
        assertEquals(List.of(1, 2 * value), List.of(out.size(dpu), answers[0]));
    }

    /** Uses, only once its gate opens, what no launch of this version of the bundle has used before. */
    private static final class Late extends DpuKernel {
        final DpuSymbol gate = wram("gate", 8);
        final DpuSymbol data = mram("data", 8);
        final Barrier barrier = barrier();
        final Mutex mutex = mutex();
        final CountingSemaphore permits = semaphore(2);
        final Fifo out = outputFifo("out", 2, 8);

        Late() {
            super(2);
        }

        @Override
        public void run(Tasklet tasklet) {
            while (tasklet.memory(gate).get(JAVA_LONG, 0) == 0) {
                tasklet.pause();
            }
            tasklet.await(barrier);
            tasklet.acquire(permits);
            tasklet.lock(mutex);
            tasklet.put(out, tasklet.memory(gate));
            tasklet.print("late");
            tasklet.write(tasklet.memory(gate), tasklet.mramHeap(), 0);
            tasklet.read(data, 4, tasklet.allocate(8));
        }
    }

    @Test
    void anExecutableUsesAllOfTheDeviceAfterItsVersionIsGone() {
        try (Job job = Job.start(1)) {
            Rig.check(job, Target.EXECUTABLE, rig -> {
                List<String> endings = List.of("lw r0, one, 0", "hash r0, r0, 1", "fault 2", "jump 5000", "nop");
                for (int index = 0; index < endings.size(); index++) {
                    Executables.load(
                            rig.dpu(index),
                            Executables.withLog(Executables.main(2, """
                            lw r0, zero, result; jz r0, . + -1
                            acquire zero, 0, nz, .
                            call r21, zero, print
                            release zero, 0, nz, . + 1
                            time r0; cao r0, r0, max, . + 1; mul_step d0, r2, d0, 0; div_step d0, r2, d0, 0
                            move r0, 8000; move r1, __stdout_buffer; ldmai r0, r1, 0
                            """ + endings.get(index)), "%c\0x"));
                }
                Request<Void> launch = rig.dpuRank(0).launchAsync();
                rig.set.call((_, _) -> {}, CallbackFlag.PARALLEL);
                JobControl.of(Job.NAME).update("dpu-soft");
                for (int index = 0; index < endings.size(); index++) {
                    rig.dpu(index).broadcast("result", 0, longs(1), TransferFlag.PARALLEL);
                }
                Rig.assertSays(assertDpuError(DpuError.DPU_FAULT, launch::await), "and 3 more DPUs");
                for (int index = 0; index < 4; index++) {
                    assertEquals(
                            DpuError.DPU_FAULT,
                            rig.dpu(index).fault().orElseThrow().error());
                }
                assertEquals("xx", rig.dpu(4).log());
                assertTrue(rig.dpu(4).statistics().isPresent());
            });
            job.finish().succeeded();
        }
    }

    @Test
    void removalIsRefusedUnlessForcedAndNewSetsGoToWhatIsLeft() {
        try (Job job = TestDouble.start(2025)) {
            job.on(0, rank -> {
                JobControl control = JobControl.of(Job.NAME);
                try (Rig soft = new Rig(rank, Target.SOFT);
                        Rig upmem = new Rig(rank, Target.UPMEM)) {
                    soft.dpu(0).load(new Late());
                    upmem.dpu(0).copyTo("mode", 0, longs(Probe.GATE));
                    List<Request<Void>> launches =
                            List.of(soft.dpu(0).launchAsync(), upmem.dpu(0).launchAsync());
                    for (Rig rig : List.of(soft, upmem)) {
                        rig.set.call((_, _) -> {}, CallbackFlag.PARALLEL);
                        control.update("dpu-" + rig.target.backend);
                        Rig.open(rig.dpu(0));
                    }
                    Rig.assertSays(assertDpuError(DpuError.DPU_FAULT, launches.getFirst()::await), "misaligned DMA");
                    launches.getLast().await();
                }
                rank.keep("rig", new Rig(rank, Target.UPMEM));
            });
            for (String action : List.of("stop", "uninstall")) {
                Command.Result refusal = job.beginCtl(action, "dpu-upmem").awaitExit();
                assertNotEquals(0, refusal.exitCode());
                assertTrue(
                        refusal.err().contains("dpu-upmem holds 12 DPUs in 1 open set; with --force"), refusal.err());
            }
            job.on(0, rank -> {
                Rig rig = rank.kept("rig", Rig.class);
                rig.set.launch();
                DpuSet stuck = rig.allocate(1, "");
                rig.load(stuck);
                rank.keep("endless", Rig.launchGated(stuck));
                stuck.call((_, _) -> {}, CallbackFlag.PARALLEL);
            });
            job.ctl("--force", "uninstall", "dpu-upmem");
            job.on(0, rank -> {
                try (Rig gone = rank.kept("rig", Rig.class)) {
                    assertFails(ErrorCode.BACKEND_GONE, gone.set::launch);
                }
                Request<?> endless = rank.kept("endless", Request.class);
                assertFails(ErrorCode.BACKEND_GONE, () -> endless.await(Await.DEADLINE));
                Await.until("only the set whose DPU still runs is left", () -> TestDouble.counter("open_sets") == 1);

                JobControl control = JobControl.of(Job.NAME);
                DpuSet set = DpuSet.allocate(rank.yonder(), 2);
                assertEquals("soft", set.backend());
                set.load(new Probe());
                Request<Void> running = Rig.launchGated(set);
                control.change(Action.FORCE_STOP, List.of("dpu-soft"));
                assertFails(ErrorCode.BACKEND_GONE, running::await);
                control.start("dpu-soft");
                assertFails(ErrorCode.BACKEND_GONE, set::sync);
                set.close();
                DpuSet.allocate(rank.yonder(), 1).close();
                control.change(Action.UNINSTALL, List.of("dpu-soft"));
            });
            job.finish().succeeded();
        }
    }

    @Test
    void aSetOfAReplacedLibraryCanStillBeFreed() throws IOException {
        Path library = TestDouble.build(2025);
        try (Sandbox folder = new Sandbox()) {
            Path link = Files.createSymbolicLink(folder.directory().resolve("libdpu.so"), library);
            String setting = link.toString();
            try (Job job = TestDouble.start(link)) {
                Rig.check(job, Target.UPMEM, rig -> {
                    Path named = Path.of(setting);
                    Path first = named.toRealPath();
                    Files.delete(named);
                    Files.createSymbolicLink(named, Files.copy(first, named.resolveSibling("second.so")));
                    JobControl.of(Job.NAME).update("dpu-upmem");
                    assertFails(ErrorCode.BACKEND_GONE, rig.set::launch);

                    Files.delete(named);
                    Files.createSymbolicLink(named, first);
                    assertEquals(1, TestDouble.counter("open_sets"));
                    rig.set.close();
                    assertEquals(0, TestDouble.counter("open_sets"));
                });
            }
        }
    }

    @Test
    void bundlesOfKernelsComeAndGoWhileDpusKeepTheirPrograms() throws IOException {
        try (Sandbox folder = new Sandbox();
                Job job = Job.start(1, "--set", "deploy.dir=" + folder.directory())) {
            String deployed = folder.directory().resolve("kernels.jar").toString();
            Rig.check(job, Target.SOFT, rig -> {
                String kernel = Probe.class.getName();
                JobControl control = JobControl.of(Job.NAME);
                Path jar = rig.rank.directory().resolve("kernels.jar");
                assertDpuError(DpuError.ELF_NO_SUCH_FILE, () -> rig.set.loadInstalled(kernel));
                Files.write(jar, Jars.kernel("com.example.kernels", "com.example.Absent", Probe.class));
                Rig.assertSays(
                        assertThrows(IOException.class, () -> control.change(Action.INSTALL, List.of(jar.toString()))),
                        "lacks its kernel com.example.Absent");

                Files.write(jar, Jars.kernel("com.example.kernels", kernel, Probe.class));
                control.change(Action.INSTALL, List.of(jar.toString()));
                control.update("com.example.kernels");
                rig.set.loadInstalled(kernel);
                control.stop("com.example.kernels");
                assertDpuError(DpuError.ELF_NO_SUCH_FILE, () -> rig.set.loadInstalled(kernel));
                control.change(Action.UNINSTALL, List.of("com.example.kernels"));
                sumOnce(rig, 1);

                Files.move(jar, Path.of(deployed));
                Await.until(
                        "the folder's bundle is active",
                        () -> control.bundles().byRank().get(0).stream()
                                .anyMatch(bundle -> bundle.name().equals("com.example.kernels")
                                        && bundle.state().equals("ACTIVE")));
                rig.set.loadInstalled(kernel);
                sumOnce(rig, 2);
            });
        }
    }
}
