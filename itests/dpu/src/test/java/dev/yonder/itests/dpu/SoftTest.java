package dev.yonder.itests.dpu;

import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.longs;
import static dev.yonder.itests.dpu.Rig.read;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.dpu.CallbackFlag;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuFifo;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The contract on the software device, and the chip's rules for kernels. */
class SoftTest extends DpuContract {
    SoftTest() {
        super(Target.SOFT);
    }

    @Override
    Job start() {
        return Job.start(1, LITTLE_DIRECT_MEMORY);
    }

    /** A kernel with a little of everything, and a body that the test gives. */
    private static final class Scripted extends DpuKernel {
        interface Body {
            void run(Scripted kernel, Tasklet tasklet) throws Exception;
        }

        final DpuSymbol value = wram("value", 8);
        final DpuSymbol data = mram("data", 4096);
        final Mutex mutex = mutex();
        final CountingSemaphore two = semaphore(2);
        final Barrier barrier = barrier();
        final Fifo in = inputFifo("in", 1, 8);
        private final Body body;

        Scripted(int tasklets, Body body) {
            super(tasklets);
            this.body = body;
        }

        @Override
        public void run(Tasklet tasklet) throws Exception {
            body.run(this, tasklet);
        }

        long get(Tasklet tasklet) {
            return tasklet.memory(value).get(JAVA_LONG, 0);
        }

        void set(Tasklet tasklet, long next) {
            tasklet.memory(value).set(JAVA_LONG, 0, next);
        }
    }

    private static final class Sized extends DpuKernel {
        Sized(int tasklets, long wramBytes, long mramBytes, int mutexes) {
            super(tasklets);
            DpuSymbol _ = wram("small", wramBytes);
            DpuSymbol _ = mram("large", mramBytes);
            IntStream.range(0, mutexes).forEach(_ -> mutex());
        }

        @Override
        public void run(Tasklet tasklet) {}
    }

    @Test
    void hasFortyRanksOf64WhoseMramIsCommittedAsItIsTouched() {
        job.on(0, rank -> {
            try (DpuSet all = DpuSet.allocate(rank.yonder(), DpuSet.ALL, "backend=soft")) {
                assertEquals(
                        List.of(40, 2560),
                        List.of(all.ranks().size(), all.dpus().size()));
                all.load(new Scripted(
                        1,
                        (kernel, tasklet) -> tasklet.read(tasklet.mramHeap(), 63 << 20, tasklet.memory(kernel.value))));
                all.copyTo(DpuSymbol.MRAM_HEAP, 63 << 20, longs(77));
                all.launch();
                assertEquals(77, read(all.dpus().getLast(), "value"));
            }
            try (DpuSet spread = DpuSet.allocate(rank.yonder(), 81, "backend=soft,dispatchOnAllRanks=true")) {
                assertEquals(
                        List.of(40, 81, 3),
                        List.of(
                                spread.ranks().size(),
                                spread.dpus().size(),
                                spread.ranks().getFirst().dpus().size()));
            }
        });
    }

    @Test
    void refusesKernelsThatDoNotFit() {
        check(rig -> {
            assertDpuError(
                    DpuError.ELF_INVALID_FILE,
                    () -> rig.set.load(MemorySegment.ofArray(Jars.kernel("x", Target.class.getName(), Target.class))));
            assertDpuError(
                    DpuError.ELF_INVALID_FILE,
                    () -> rig.set.load(
                            MemorySegment.ofArray(Target.SOFT.image()).asSlice(0, 400)));
            rig.set.load(new Sized(24, 40 << 10, 64 << 20, 256));
            assertDpuError(DpuError.TOO_MANY_TASKLETS, () -> rig.set.load(new Sized(25, 8, 8, 0)));
            assertDpuError(DpuError.INVALID_WRAM_ACCESS, () -> rig.set.load(new Sized(24, (40 << 10) + 1, 8, 0)));
            assertDpuError(DpuError.INVALID_MRAM_ACCESS, () -> rig.set.load(new Sized(1, 8, (64 << 20) + 1, 0)));
            assertDpuError(DpuError.ELF_INVALID_FILE, () -> rig.set.load(new Sized(1, 8, 8, 257)));
            try (DpuSet v1b = rig.allocate(1, "chipId=0x42")) {
                assertDpuError(DpuError.TOO_MANY_TASKLETS, () -> v1b.load(new Sized(17, 8, 8, 0)));
            }
        });
    }

    @Test
    void barriersAndMutexesOrderTasklets() {
        check(rig -> {
            rig.dpuRank(1).load(new Scripted(24, (kernel, tasklet) -> {
                for (int round = 1; round <= 3; round++) {
                    tasklet.lock(kernel.mutex);
                    long before = kernel.get(tasklet);
                    tasklet.pause();
                    assertFalse(tasklet.tryLock(kernel.mutex));
                    kernel.set(tasklet, before + 1);
                    tasklet.unlock(kernel.mutex);
                    tasklet.await(kernel.barrier);
                    assertEquals(24L * round, kernel.get(tasklet));
                    tasklet.await(kernel.barrier);
                }
                tasklet.write(tasklet.memory(kernel.value), kernel.data, 8L * tasklet.id());
            }));
            rig.dpuRank(1).launch();
            long[] seen = new long[24];
            rig.dpu(11).copyFrom("data", 0, MemorySegment.ofArray(seen));
            assertArrayEquals(LongStream.generate(() -> 72).limit(24).toArray(), seen);
        });
    }

    @Test
    void aSemaphoreAdmitsItsPermitsInOrderAndStartsAfreshInEachLaunch() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            dpu.load(new Scripted(5, (kernel, tasklet) -> {
                tasklet.acquire(kernel.two);
                tasklet.print("+" + tasklet.id());
                tasklet.pause();
                tasklet.print("-" + tasklet.id());
                if (tasklet.id() < 3) {
                    tasklet.release(kernel.two);
                }
            }));
            for (int launch = 0; launch < 2; launch++) {
                dpu.launch();
                assertEquals("+0+1-0-1+2+3-2-3+4-4", dpu.log());
            }
        });
    }

    @Test
    void handshakesPassAValueDownAChainAndAllowOneWaiter() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            dpu.load(new Scripted(4, (kernel, tasklet) -> {
                for (int round = 0; round < 2; round++) {
                    if (tasklet.id() < 3) {
                        tasklet.awaitHandshake(tasklet.id() + 1);
                    }
                    kernel.set(tasklet, 10 * kernel.get(tasklet) + tasklet.id());
                    if (tasklet.id() > 0) {
                        tasklet.notifyHandshake();
                    }
                    tasklet.await(kernel.barrier);
                }
            }));
            dpu.launch();
            assertEquals(32_103_210, read(dpu, "value"));

            dpu.load(new Scripted(3, (_, tasklet) -> tasklet.awaitHandshake(2)));
            Rig.assertSays(
                    assertDpuError(DpuError.DPU_FAULT, dpu::launch),
                    "tasklet 1 waited for a handshake of tasklet 2, as another tasklet already does");
        });
    }

    @Test
    void aResetFreesTheWholeHeap() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            dpu.load(new Scripted(2, (kernel, tasklet) -> {
                MemorySegment piece = tasklet.allocate(60 << 10);
                piece.set(JAVA_LONG, 0, piece.get(JAVA_LONG, 0) + 1);
                kernel.set(tasklet, piece.get(JAVA_LONG, 0));
                tasklet.resetHeap();
            }));
            dpu.launch();
            assertEquals(2, read(dpu, "value"));
        });
    }

    @Test
    void anyCallOnTheDeviceStopsAKernelWhoseSetIsFreed() {
        check(rig -> {
            List<Scripted.Body> calls = List.of(
                    (_, t) -> t.id(),
                    (_, t) -> t.count(),
                    (_, t) -> t.mramHeap(),
                    (_, t) -> t.resetHeap(),
                    (_, t) -> t.print(""),
                    (k, t) -> t.memory(k.value),
                    (k, t) -> t.release(k.two),
                    (k, t) -> t.size(k.in));
            AtomicInteger running = new AtomicInteger();
            DpuSet set = rig.allocate(calls.size(), "launchTimeoutMs=0,dispatchOnAllRanks=true");
            for (Dpu dpu : set.dpus()) {
                dpu.load(new Scripted(1, (kernel, tasklet) -> {
                    running.incrementAndGet();
                    while (true) {
                        calls.get(dpu.index()).run(kernel, tasklet);
                    }
                }));
            }
            set.launchAsync();
            Await.until("all have started", () -> running.get() == calls.size());
            set.abandon();
            Await.until("no thread is in a kernel", () -> !Rig.anyThreadIsIn(Scripted.class.getName()));
        });
    }

    @Test
    void aBrokenRuleFaultsOnlyItsDpuAndSaysWhich() {
        check(rig -> {
            Map<String, Scripted.Body> breaches = new LinkedHashMap<>();
            breaches.put("misaligned DMA between MRAM address 4 ", (k, t) -> t.read(k.data, 4, t.allocate(8)));
            breaches.put(
                    "misaligned DMA between MRAM address 0 ",
                    (k, t) -> t.write(t.allocate(16).asSlice(4, 8), k.data, 0));
            breaches.put("DMA of 12 bytes", (k, t) -> t.read(k.data, 0, t.allocate(12)));
            breaches.put("DMA of 2056 bytes", (k, t) -> t.read(k.data, 0, t.allocate(2056)));
            breaches.put("at offset 4096 of data", (k, t) -> t.read(k.data, 4096, t.allocate(8)));
            breaches.put("not between its DPU's MRAM and WRAM", (k, t) -> t.read(k.data, 0, longs(0)));
            breaches.put("MRAM is not WRAM", (k, t) -> t.memory(k.data));
            breaches.put("heap full", (_, t) -> t.allocate(64 << 10));
            breaches.put("does not hold", (k, t) -> t.unlock(k.mutex));
            breaches.put("handshake of tasklet 2, which is not another of the 2", (_, t) -> t.awaitHandshake(2));
            breaches.put("tasklet 1 waits for a handshake of tasklet 0", (_, t) -> t.awaitHandshake(0));
            breaches.put("tasklet 1 waits for a tasklet to take its handshake", (_, t) -> t.notifyHandshake());
            breaches.put(
                    "tasklet 1 waits for semaphore 1",
                    (k, t) -> IntStream.range(0, 3).forEach(_ -> t.acquire(k.two)));
            breaches.put("host's end of FIFO in", (k, t) -> t.put(k.in, t.allocate(8)));
            breaches.put(
                    "ArithmeticException: / by zero at dev.yonder.itests.dpu.SoftTest",
                    (k, t) -> k.set(t, 1 / (k.get(t) - 1)));
            breaches.put("deadlocked: tasklet 0 waits for barrier 0, tasklet 1 waits for mutex 0", (k, t) -> {
                t.lock(k.mutex);
                t.lock(k.mutex);
            });
            breaches.forEach((words, breach) -> {
                rig.set.load(new Scripted(2, (kernel, tasklet) -> {
                    if (tasklet.id() == 1 && kernel.get(tasklet) == 1) {
                        breach.run(kernel, tasklet);
                    }
                    tasklet.await(kernel.barrier);
                    kernel.set(tasklet, 2);
                }));
                rig.dpu(5).copyTo("value", 0, longs(1));
                DpuException fault = assertDpuError(DpuError.DPU_FAULT, rig.set::launch);
                Rig.assertSays(fault, words);
                assertEquals(OptionalInt.of(5), fault.dpu());
                rig.set.dpus().forEach(dpu -> assertEquals(dpu.index() == 5 ? 1 : 2, read(dpu, "value")));
            });
        });
    }

    @Test
    void aKernelSeesHowFullItsFifoIs() {
        check(rig -> {
            Dpu dpu = rig.set.dpus().getFirst();
            dpu.load(new Scripted(
                    1, (kernel, tasklet) -> tasklet.memory(kernel.value).set(JAVA_LONG, 0, tasklet.size(kernel.in))));
            DpuFifo in = dpu.linkInputFifo("in");
            dpu.prepare(in, MemorySegment.ofArray(new byte[in.elementSize()]));
            MemorySegment seen = longs(-1);
            dpu.launch();
            dpu.copyFrom("value", 0, seen);
            assertEquals(0, seen.get(JAVA_LONG, 0));
            dpu.push(in);
            dpu.launch();
            dpu.copyFrom("value", 0, seen);
            assertEquals(1, seen.get(JAVA_LONG, 0));
        });
    }

    @Test
    void kernelsThatNeverEndTimeOutAlone() {
        check(rig -> {
            AtomicBoolean stubborn = new AtomicBoolean(true);
            AtomicInteger unwound = new AtomicInteger();
            try (DpuSet set = rig.allocate(8, "launchTimeoutMs=700")) {
                set.load(new Scripted(1, (kernel, tasklet) -> {
                    MemorySegment cell = tasklet.memory(kernel.value);
                    long kind = kernel.get(tasklet);
                    try {
                        while ((kind == 0 && cell.get(JAVA_LONG, 0) == 0) || (kind == 1 && stubborn.get())) {
                            Thread.onSpinWait();
                        }
                        if (kind == 2) {
                            tasklet.take(kernel.in, cell);
                        } else if (kind == 3) {
                            new CountDownLatch(1).await();
                        }
                        cell.set(JAVA_LONG, 0, 100);
                    } finally {
                        unwound.incrementAndGet();
                    }
                }));
                set.dpus().forEach(dpu -> dpu.copyTo("value", 0, longs(dpu.index())));
                Request<Void> launch = set.launchAsync();
                rig.set.launch();
                Rig.assertSays(assertDpuError(DpuError.TIMEOUT, launch::await), "launchTimeoutMs=700");
                Await.until("all but the stubborn one have unwound", () -> unwound.get() == 7);
                stubborn.set(false);
                Await.until("it has unwound too", () -> unwound.get() == 8);
                for (Dpu dpu : set.dpus()) {
                    assertEquals(dpu.index() < 4, dpu.fault().isPresent());
                    assertEquals(dpu.index() < 4 ? dpu.index() : 100, read(dpu, "value"));
                }
                rig.load(set);
                set.launch();
            } finally {
                stubborn.set(false);
            }
        });
    }

    @Test
    void abandoningStopsRunningKernels() {
        check(rig -> {
            Request<Void> launch = Rig.launchGated(rig.set);
            rig.set.call((_, _) -> {}, CallbackFlag.PARALLEL);
            rig.set.abandon();
            assertFails(ErrorCode.CLOSED, launch::await);
        });
    }

    @Test
    void theLogHoldsOneMebibyteOfEachLaunch() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            dpu.load(new Scripted(2, (kernel, tasklet) -> tasklet.print("é".repeat((int) kernel.get(tasklet)))));
            dpu.copyTo("value", 0, longs((1 << 18) + 1));
            dpu.launch();
            assertDpuError(DpuError.LOG_BUFFER_TOO_SMALL, dpu::log);
            dpu.copyTo("value", 0, longs(1 << 18));
            dpu.launch();
            assertEquals("é".repeat(1 << 19), dpu.log());
        });
    }
}
