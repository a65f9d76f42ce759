package dev.yonder.itests.dpu;

import static dev.yonder.dpu.Direction.FROM_DPU;
import static dev.yonder.dpu.Direction.TO_DPU;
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
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.dpu.CallbackFlag;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuCallback;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuFifo;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuProgram;
import dev.yonder.dpu.DpuRank;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuStatus;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.TransferFlag;
import dev.yonder.harness.Await;
import dev.yonder.harness.Task;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What every DPU backend does, through the public API. */
abstract class DpuContract extends OneJob {
    /** As a buildpack sets it. No transfer may need more. */
    static final String LITTLE_DIRECT_MEMORY = "--jvm-option=-XX:MaxDirectMemorySize=10M";

    /** Stands for a class of a bundle that carries a program. */
    static final class Anchor {}

    DpuContract(Target target) {
        super(target);
    }

    @Test
    void iteratesRanksAndDpusInOrder() {
        check(rig -> {
            assertEquals(rig.target.backend, rig.set.backend());
            assertEquals(
                    List.of(8, 4),
                    rig.set.ranks().stream().map(rank -> rank.dpus().size()).toList());
            assertEquals(
                    IntStream.range(0, 12).boxed().toList(),
                    rig.set.dpus().stream().map(Dpu::index).toList());
            assertSame(rig.dpuRank(1), rig.dpu(8).rank());
            assertEquals(1, rig.dpuRank(1).index());
            assertEquals(List.of(rig.dpuRank(0)), rig.dpu(7).ranks());
        });
    }

    @Test
    void allocatesByRanksOrAllThatAreFree() {
        check(rig -> {
            Yonder yonder = rig.rank.yonder();
            int free;
            try (DpuSet all = rig.allocate(DpuSet.ALL, "")) {
                free = all.ranks().size();
                assertEquals(8 * free, all.dpus().size());
                assertDpuError(DpuError.ALLOCATION, () -> rig.allocate(1, ""));
                assertDpuError(DpuError.ALLOCATION, () -> rig.allocate(DpuSet.ALL, ""));
            }
            try (DpuSet one = DpuSet.allocateRanks(yonder, 1, rig.target.profile);
                    DpuSet rest = DpuSet.allocateRanks(yonder, DpuSet.ALL, rig.target.profile)) {
                assertEquals(8, one.dpus().size());
                assertEquals(free - 1, rest.ranks().size());
            }
            for (int count : new int[] {0, -2, 8 * free + 1, Integer.MAX_VALUE}) {
                assertDpuError(DpuError.ALLOCATION, () -> rig.allocate(count, ""));
                assertDpuError(DpuError.ALLOCATION, () -> DpuSet.allocateRanks(yonder, count, rig.target.profile));
            }
        });
    }

    @Test
    void refusesBadProfiles() {
        check(rig -> {
            for (String profile : List.of(
                    "backend=abacus",
                    "chipId=7",
                    "nonsense",
                    "sgXferEnable=perhaps",
                    "sgXferMaxBlocksPerDpu=4",
                    "nrJobsPerRank=0",
                    "a=\0")) {
                assertDpuError(DpuError.INVALID_PROFILE, () -> rig.allocate(1, profile));
            }
        });
    }

    @Test
    void loadsFromAPathBytesOrAResource() {
        check(rig -> {
            byte[] image = rig.target.image();
            Path file = Files.write(rig.rank.directory().resolve("a program, \"quoted\""), image);
            Path jar = Files.write(
                    rig.rank.directory().resolve("carrier.jar"),
                    Jars.pack(Map.of(), Map.of("probe.bin", image), Anchor.class));
            try (URLClassLoader loader =
                            new URLClassLoader(new URL[] {jar.toUri().toURL()}, null);
                    Arena arena = Arena.ofConfined()) {
                Class<?> anchor = loader.loadClass(Anchor.class.getName());
                for (Supplier<DpuProgram> load : List.<Supplier<DpuProgram>>of(
                        () -> rig.set.load(file),
                        () -> rig.set.load(arena.allocateFrom(JAVA_BYTE, image)),
                        () -> rig.set.loadResource(anchor, "/probe.bin"))) {
                    rig.set.copyTo("length", 0, longs(8));
                    assertSame(load.get(), rig.set.program());
                    assertEquals(0, read(rig.dpu(11), "length"));
                    rig.set.launch();
                    assertEquals("sum 0\n", rig.dpu(11).log());
                }
                assertDpuError(DpuError.ELF_NO_SUCH_FILE, () -> rig.set.loadResource(anchor, "/absent"));
            }
            DpuProgram kept = rig.set.program();
            assertDpuError(DpuError.SYSTEM, () -> rig.set.load(file.resolveSibling("absent")));
            assertDpuError(DpuError.SYSTEM, () -> rig.set.load(rig.rank.directory()));
            assertDpuError(DpuError.ELF_INVALID_FILE, () -> rig.set.load(longs(1, 2, 3)));
            assertDpuError(DpuError.ELF_INVALID_FILE, () -> rig.set.load(longs()));
            assertSame(kept, rig.set.program());
        });
    }

    @Test
    void findsSymbolsInTheCommonProgram() {
        check(rig -> {
            DpuProgram first = rig.set.program();
            assertEquals(new DpuSymbol("input", DpuMemory.MRAM, 0, Probe.INPUT_BYTES), first.symbol("input"));
            assertEquals(DpuMemory.WRAM, rig.set.symbol("result").memory());
            DpuSymbol heap = rig.set.symbol(DpuSymbol.MRAM_HEAP);
            assertEquals(64 << 20, heap.address() + heap.byteSize());
            for (String name : List.of("absent", "input\0", "")) {
                assertEquals(
                        Optional.of(name),
                        assertDpuError(DpuError.UNKNOWN_SYMBOL, () -> rig.set.symbol(name))
                                .symbol());
            }

            rig.load(rig.dpu(9));
            assertEquals(
                    OptionalInt.of(9),
                    assertDpuError(DpuError.DIFFERENT_DPU_PROGRAMS, () -> rig.set.symbol("input"))
                            .dpu());
            assertSame(first, rig.dpuRank(0).program());
            rig.set.copyTo(first.symbol("length"), 0, longs(16));
            assertEquals(16, read(rig.dpu(9), "length"));
            rig.set.ranks().forEach(rig::load);
            assertDpuError(DpuError.NO_PROGRAM_LOADED, () -> first.symbol("input"));
            try (DpuSet empty = rig.allocate(1, "")) {
                assertDpuError(DpuError.NO_PROGRAM_LOADED, () -> empty.symbol("input"));
                assertDpuError(DpuError.NO_PROGRAM_LOADED, empty::launch);
            }
        });
    }

    @Test
    void computesOnWhatWasPushed() {
        check(rig -> {
            rig.set.dpus().forEach(dpu -> dpu.prepare(MemorySegment.ofArray(random(dpu.index(), 5000))));
            rig.set.push(TO_DPU, "input", 0, 5000);
            rig.set.broadcast("length", 0, longs(4999));
            rig.set.launch();
            for (Dpu dpu : rig.set.dpus()) {
                long sum = Rig.sum(Arrays.copyOf(random(dpu.index(), 5000), 4999));
                assertEquals(sum, read(dpu, "result"));
                assertEquals("sum " + sum + "\n", dpu.log());
            }
            assertEquals(new DpuStatus(true, false), rig.set.status());
        });
    }

    /** Seeded transfers of every kind, from every kind of buffer, against a model of each DPU's memory. */
    @Test
    void randomTransfersMatchAModel() {
        long seed = Long.getLong("yonder.test.seed", 1);
        check(rig -> new RandomTransfers(rig, seed).run(150));
    }

    @Test
    void checksRangesAtTheCall() {
        check(rig -> {
            Dpu dpu = rig.dpu(3);
            MemorySegment eight = longs(0);
            DpuException failure =
                    assertDpuError(DpuError.INVALID_MRAM_ACCESS, () -> dpu.copyFromAsync("input", 4, eight));
            assertEquals(OptionalInt.of(3), failure.dpu());
            assertEquals(Optional.of("input"), failure.symbol());
            assertDpuError(DpuError.INVALID_MRAM_ACCESS, () -> rig.set.copyTo("input", 0, eight.asSlice(4)));
            assertDpuError(DpuError.INVALID_WRAM_ACCESS, () -> rig.set.broadcastAsync("scratch", 2, eight));
            assertDpuError(DpuError.INVALID_WRAM_ACCESS, () -> rig.set.push(TO_DPU, "scratch", 0, 6));
            for (long offset : new long[] {-8, Probe.INPUT_BYTES, 1L << 32, Long.MAX_VALUE - 7}) {
                assertDpuError(DpuError.INVALID_SYMBOL_ACCESS, () -> dpu.copyTo("input", offset, eight));
            }
            assertDpuError(DpuError.INVALID_SYMBOL_ACCESS, () -> rig.set.push(TO_DPU, "input", 0, -8));
            DpuSymbol beyond = new DpuSymbol("beyond", DpuMemory.MRAM, 64 << 20, 8);
            assertDpuError(DpuError.INVALID_MRAM_ACCESS, () -> dpu.copyTo(beyond, 0, eight));
            assertDpuError(
                    DpuError.INVALID_IRAM_ACCESS,
                    () -> dpu.copyTo(new DpuSymbol("code", DpuMemory.IRAM, 4, 8), 0, eight));
            assertDpuError(
                    DpuError.INVALID_PARALLEL_MEMORY_TRANSFER,
                    () -> dpu.broadcast("input", 0, eight, TransferFlag.PARALLEL));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> dpu.copyFrom("input", 0, eight.asReadOnly()));

            long last = rig.set.symbol(DpuSymbol.MRAM_HEAP).byteSize() - 8;
            dpu.copyTo(DpuSymbol.MRAM_HEAP, last, MemorySegment.ofArray(random(1, 8)));
            assertArrayEquals(random(1, 8), read(dpu, DpuSymbol.MRAM_HEAP, last, 8));
            dpu.copyTo("scratch", 252, eight.asSlice(4));
            dpu.copyTo("input", Probe.INPUT_BYTES, longs());
        });
    }

    @Test
    void preparedBuffersAreSkippedKeptOrCleared() {
        check(rig -> {
            long[] value = {1};
            rig.dpu(2).prepare(MemorySegment.ofArray(value));
            rig.set.push(TO_DPU, "length", 0, 8, TransferFlag.NO_RESET);
            assertEquals(List.of(0L, 1L), List.of(read(rig.dpu(1), "length"), read(rig.dpu(2), "length")));
            for (long next : new long[] {2, 3}) {
                value[0] = next;
                rig.set.push(TO_DPU, "length", 0, 8);
                assertEquals(2, read(rig.dpu(2), "length"));
            }

            rig.dpu(2).prepare(longs(4));
            assertEquals(
                    OptionalInt.of(2),
                    assertDpuError(DpuError.TRANSFER_ALREADY_SET, () -> rig.set.prepare(longs(5)))
                            .dpu());
            assertDpuError(DpuError.INVALID_BUFFER_SIZE, () -> rig.set.push(TO_DPU, "scratch", 0, 16));
            rig.dpu(1).prepare(null);
            rig.set.push(TO_DPU, "length", 0, 8);
            assertEquals(List.of(0L, 5L), List.of(read(rig.dpu(1), "length"), read(rig.dpu(2), "length")));
        });
    }

    @Test
    void scatterGatherKeepsItsRules() {
        check(rig -> {
            assertDpuError(
                    DpuError.SG_NOT_MRAM_SYMBOL,
                    () -> rig.set.scatterGather(TO_DPU, "scratch", 0, 8, _ -> List.of(longs(1))));
            DpuException mismatch = assertDpuError(
                    DpuError.SG_LENGTH_MISMATCH,
                    () -> rig.set.scatterGather(
                            TO_DPU, "input", 0, 8, dpu -> List.of(dpu.index() == 10 ? longs(1, 2) : longs(1))));
            assertEquals(OptionalInt.of(10), mismatch.dpu());
            assertEquals(0, read(rig.dpu(0), "input"));
            assertDpuError(
                    DpuError.SG_TOO_MANY_BLOCKS,
                    () -> rig.set.scatterGather(TO_DPU, "input", 0, 13 * 8, _ -> Collections.nCopies(13, longs(1))));
            try (DpuSet plain = rig.allocate(1, "");
                    DpuSet two = rig.allocate(1, "sgXferEnable=true,sgXferMaxBlocksPerDpu=2")) {
                rig.load(plain);
                rig.load(two);
                assertDpuError(
                        DpuError.SG_NOT_ACTIVATED,
                        () -> plain.scatterGather(TO_DPU, "input", 0, 8, _ -> List.of(longs(1))));
                two.scatterGather(TO_DPU, "input", 0, 16, _ -> List.of(longs(1), longs(2)));
                assertDpuError(
                        DpuError.SG_TOO_MANY_BLOCKS,
                        () -> two.scatterGather(TO_DPU, "input", 0, 24, _ -> Collections.nCopies(3, longs(1))));
            }
        });
    }

    @Test
    void aRankRunsInOrderWhileAnotherGoesOn() {
        check(rig -> {
            DpuRank busy = rig.dpuRank(0);
            Request<Void> launch = Rig.launchGated(busy);
            CountDownLatch running = new CountDownLatch(1);
            CountDownLatch proceed = new CountDownLatch(1);
            busy.callAsync(
                    (group, _) -> {
                        running.countDown();
                        Rig.await(proceed);
                        group.broadcast("gate", 0, longs(42), TransferFlag.PARALLEL);
                    },
                    CallbackFlag.PARALLEL);
            long[] result = new long[1];
            Request<Void> after = rig.dpu(7).copyFromAsync("result", 0, MemorySegment.ofArray(result));
            Rig.await(running);

            rig.dpuRank(1).launch();
            assertEquals("sum 0\n", rig.dpu(8).log());
            assertFalse(rig.set.status().done());
            assertTrue(rig.dpuRank(1).status().done());
            assertFails(ErrorCode.TIMEOUT, () -> launch.await(Duration.ofMillis(5)));
            assertFalse(after.isDone());

            proceed.countDown();
            after.toCompletableFuture().get();
            assertTrue(launch.isDone());
            assertEquals(42, result[0]);
            assertTrue(rig.set.status().done());
        });
    }

    @Test
    void parallelTransfersReachRunningDpus() {
        check(rig -> {
            Request<Void> launch = Rig.launchGated(rig.set);
            long[] mode = new long[1];
            rig.dpu(9).prepare(MemorySegment.ofArray(mode));
            rig.set.push(FROM_DPU, "mode", 0, 8, TransferFlag.PARALLEL);
            assertEquals(Probe.GATE, mode[0]);
            assertFalse(launch.isDone());
            rig.set.dpus().forEach(dpu -> dpu.prepare(longs(100 + dpu.index())));
            rig.set.pushAsync(TO_DPU, "gate", 0, 8, TransferFlag.PARALLEL);
            rig.set.sync();
            assertTrue(launch.isDone());
            rig.set.dpus().forEach(dpu -> assertEquals(100 + dpu.index(), read(dpu, "result")));
        });
    }

    @Test
    void oneDpuLaunchesAlone() {
        check(rig -> {
            rig.dpu(1).launch();
            rig.dpu(2).launchAsync().await();
            assertEquals(
                    List.of("", "sum 0\n", "sum 0\n", ""),
                    IntStream.range(0, 4).mapToObj(i -> rig.dpu(i).log()).toList());
        });
    }

    @Test
    void aFaultNamesItsDpuAndSparesTheOthers() {
        check(rig -> {
            rig.dpu(9).copyTo("mode", 0, longs(Probe.FAULT));
            assertEquals(
                    OptionalInt.of(9),
                    assertDpuError(DpuError.DPU_FAULT, rig.set::launch).dpu());
            for (Dpu dpu : rig.set.dpus()) {
                assertEquals(new DpuStatus(true, dpu.index() == 9), dpu.status());
                assertEquals(dpu.index() == 9, dpu.fault().isPresent());
            }
            assertEquals("sum 0\n", rig.dpu(10).log());
            assertEquals(
                    OptionalInt.of(9),
                    assertDpuError(DpuError.DPU_FAULT, rig.set.launchAsync()::await)
                            .dpu());
            rig.set.copyTo("mode", 0, longs(Probe.SUM));
            rig.set.launch();
            assertFalse(rig.set.status().fault());
        });
    }

    @Test
    void aFailureDiscardsItsRanksJobsUntilItIsReported() {
        check(rig -> {
            rig.dpu(0).copyTo("mode", 0, longs(Probe.FAULT));
            Request<Void> launch = rig.set.launchAsync();
            rig.set.broadcastAsync("length", 0, longs(8));
            Await.until("the launch ends", launch::isDone);
            rig.set.broadcastAsync("gate", 0, longs(9));
            assertDpuError(DpuError.DPU_FAULT, rig.set::sync);
            rig.set.sync();
            assertEquals(List.of(0L, 0L), List.of(read(rig.dpu(1), "length"), read(rig.dpu(1), "gate")));
            assertEquals(List.of(8L, 9L), List.of(read(rig.dpu(8), "length"), read(rig.dpu(8), "gate")));
        });
    }

    @Test
    void blockingCallbacksOverlapAcrossRanksAndHoldTheirOwn() {
        check(rig -> {
            CountDownLatch both = new CountDownLatch(2);
            rig.dpu(0).prepare(longs(7));
            rig.set.broadcastAsync("length", 0, longs(8));
            rig.set
                    .callAsync((group, index) -> {
                        both.countDown();
                        Rig.await(both);
                        assertSame(rig.dpuRank(index), group);
                        assertEquals(8, read(group.dpus().getFirst(), "length"));
                        group.prepare(longs(index + 1));
                        group.push(TO_DPU, "input", 0, 8);
                        group.launch();
                        Request<Void> later = group.broadcastAsync("gate", 0, longs(5));
                        assertEquals(0, read(group.dpus().getFirst(), "gate"));
                        assertFails(ErrorCode.WRONG_STATE, later::await);
                        assertFails(ErrorCode.WRONG_STATE, rig.set::sync);
                    })
                    .await();
            rig.set.push(TO_DPU, "length", 0, 8);
            assertEquals(
                    List.of(1L, 2L, 5L, 7L),
                    List.of(
                            read(rig.dpu(0), "result"),
                            read(rig.dpu(8), "result"),
                            read(rig.dpu(8), "gate"),
                            read(rig.dpu(0), "length")));
            rig.dpu(9).call((group, index) -> assertEquals(List.of(rig.dpu(9), 1), List.of(group, index)));
        });
    }

    @Test
    void blockingCallbacksCannotWaitForEachOthersRanks() {
        check(rig -> {
            CountDownLatch tried = new CountDownLatch(2);
            Request<Void> earlier = rig.set.launchAsync();
            rig.set.call((_, index) -> {
                earlier.await();
                Request<Void> later = rig.dpuRank(1 - index).launchAsync();
                try {
                    assertFails(ErrorCode.WRONG_STATE, () -> later.await(Duration.ofSeconds(1)));
                } finally {
                    tried.countDown();
                }
                Rig.await(tried);
            });
            rig.set.sync();
        });
    }

    @Test
    void anAsyncTransferIntoAConfinedBufferHidesNoFailureAndOvertakesNothing() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            dpu.call((_, _) -> {
                try (Arena arena = Arena.ofConfined()) {
                    assertFails(ErrorCode.WRONG_STATE, () -> dpu.copyFromAsync("result", 0, arena.allocate(8)));
                }
            });
            dpu.copyTo("mode", 0, longs(Probe.FAULT));
            dpu.launchAsync();
            try (Arena arena = Arena.ofConfined()) {
                Request<Void> copy = dpu.copyFromAsync("result", 0, arena.allocate(8));
                assertTrue(copy.isDone());
                assertDpuError(DpuError.DPU_FAULT, dpu::sync);
                assertDpuError(DpuError.DPU_FAULT, copy::await);
            }
        });
    }

    @Test
    void aScatterRefusesBlocksThatItsFunctionHasFreed() {
        check(rig -> {
            Arena arena = Arena.ofConfined();
            MemorySegment first = arena.allocate(8);
            assertFails(
                    ErrorCode.CLOSED,
                    () -> rig.set.scatterGather(FROM_DPU, "input", 0, 8, dpu -> {
                        if (dpu.index() == 1) {
                            arena.close();
                        }
                        return List.of(dpu.index() == 0 ? first : longs(0));
                    }));
        });
    }

    @Test
    void aSingleCallIsABarrier() {
        check(rig -> {
            List<String> events = new CopyOnWriteArrayList<>();
            CountDownLatch late = new CountDownLatch(1);
            rig.dpuRank(1).callAsync((_, _) -> {
                Rig.await(late);
                events.add("late");
            });
            rig.set.callAsync(
                    (group, index) -> {
                        assertEquals(List.of(rig.set, DpuCallback.ALL_RANKS), List.of(group, index));
                        rig.load(group);
                        group.launch();
                        events.add("single");
                    },
                    CallbackFlag.SINGLE_CALL);
            Request<Void> after = rig.dpuRank(0).callAsync((_, _) -> events.add("after"));
            assertFails(ErrorCode.TIMEOUT, () -> after.await(Duration.ofMillis(20)));
            late.countDown();
            rig.set.call((_, _) -> events.add("last"), CallbackFlag.SINGLE_CALL);
            assertEquals(List.of("late", "single", "after", "last"), events);
        });
    }

    @Test
    void aNonBlockingCallbackLetsTheQueueGoOn() {
        check(rig -> {
            assertDpuError(
                    DpuError.NONBLOCKING_SYNC_CALLBACK, () -> rig.set.call((_, _) -> {}, CallbackFlag.NONBLOCKING));
            for (boolean single : new boolean[] {false, true}) {
                CountDownLatch release = new CountDownLatch(1);
                AtomicInteger calls = new AtomicInteger();
                Request<Void> request = rig.set.callAsync(
                        (group, _) -> {
                            Rig.await(release);
                            group.sync();
                            calls.incrementAndGet();
                            throw new IOException("on purpose");
                        },
                        CallbackFlag.NONBLOCKING,
                        single ? CallbackFlag.SINGLE_CALL : CallbackFlag.NONBLOCKING);
                rig.set.launch();
                release.countDown();
                Await.until("the callbacks end", request::isDone);
                rig.set.sync();
                assertEquals(
                        "on purpose",
                        assertFails(ErrorCode.HANDLER_FAILED, request::await)
                                .getCause()
                                .getMessage());
                assertEquals(single ? 1 : 2, calls.get());
            }
        });
    }

    @Test
    void aThrowingCallbackFailsItsQueueAndAnyBarrierInIt() {
        check(rig -> {
            rig.dpuRank(1).callAsync((_, _) -> {
                throw new StackOverflowError();
            });
            AtomicBoolean ran = new AtomicBoolean();
            assertFails(
                    ErrorCode.HANDLER_FAILED, () -> rig.set.call((_, _) -> ran.set(true), CallbackFlag.SINGLE_CALL));
            assertFalse(ran.get());
            rig.set.launch();
        });
    }

    @Test
    void aFullQueueHoldsTheCallerBack() {
        check(rig -> {
            try (DpuSet small = rig.allocate(1, "nrJobsPerRank=2")) {
                CountDownLatch release = new CountDownLatch(1);
                AtomicInteger calls = new AtomicInteger();
                small.callAsync((_, _) -> Rig.await(release));
                small.callAsync((_, _) -> calls.incrementAndGet());
                small.callAsync((_, _) -> calls.incrementAndGet());
                Task third = Task.start(() -> small.callAsync((_, _) -> calls.incrementAndGet()))
                        .awaitParked();
                release.countDown();
                third.join();
                small.sync();
                assertEquals(3, calls.get());
            }
        });
    }

    @Test
    void fifosStreamInOrderThroughRunningDpus() {
        check(rig -> {
            DpuFifo in = rig.set.linkInputFifo("in");
            DpuFifo out = rig.set.linkOutputFifo("out");
            assertEquals(
                    List.of(4, 16, 8, FROM_DPU),
                    List.of(in.capacity(), in.elementSize(), out.capacity(), out.direction()));
            in.setRetries(Integer.MAX_VALUE, Duration.ofMillis(1));
            List<List<Long>> sent =
                    Stream.<List<Long>>generate(ArrayList::new).limit(12).toList();
            List<List<Long>> answers =
                    Stream.<List<Long>>generate(ArrayList::new).limit(12).toList();
            DpuCallback collect = (group, _) -> {
                for (Dpu dpu : group.dpus()) {
                    MemorySegment buffer = longs(new long[16]);
                    dpu.prepare(out, buffer);
                    dpu.push(out);
                    for (MemorySegment element : out.elements(dpu, buffer)) {
                        assertEquals(dpu.index(), element.get(JAVA_LONG, 8));
                        answers.get(dpu.index()).add(element.get(JAVA_LONG, 0) / 2);
                    }
                }
            };
            rig.set.copyTo("mode", 0, longs(Probe.ECHO));
            rig.set.launchAsync();
            for (long round = 1; round <= 40; round++) {
                for (Dpu dpu : rig.set.dpus()) {
                    // So that the rings are not in step.
                    if (round % (dpu.index() + 2) != 0) {
                        dpu.prepare(in, longs(round, dpu.index()));
                        sent.get(dpu.index()).add(round);
                    }
                }
                rig.set.pushAsync(in);
                rig.set.callAsync(collect, CallbackFlag.PARALLEL);
            }
            rig.set.prepare(in, longs(0, 0));
            rig.set.push(in);
            rig.set.call(collect);
            assertEquals(sent, answers);
        });
    }

    @Test
    void fifosKeepTheirRules() {
        check(rig -> {
            DpuFifo in = rig.set.linkInputFifo("in");
            in.setRetries(2, Duration.ZERO);
            rig.dpu(5).prepare(in, longs(1, 1));
            IntStream.range(0, 4).forEach(_ -> rig.set.push(in, TransferFlag.NO_RESET));
            DpuException full = assertDpuError(DpuError.WRAM_FIFO_FULL, () -> rig.set.push(in));
            assertEquals(List.of(OptionalInt.of(5), Optional.of("in")), List.of(full.dpu(), full.symbol()));

            DpuFifo out = rig.set.linkOutputFifo("out");
            rig.set.prepare(out, longs(0, 0));
            assertDpuError(DpuError.INVALID_BUFFER_SIZE, () -> rig.set.push(out));
            assertDpuError(DpuError.UNKNOWN_SYMBOL, () -> rig.set.linkInputFifo("scratch"));
            rig.dpu(0).copyTo("in", 8, longs(5));
            rig.dpu(0).prepare(in, longs(1, 1));
            assertDpuError(DpuError.CORRUPTED_MEMORY, () -> rig.set.push(in));
            rig.load(rig.set);
            assertDpuError(DpuError.DIFFERENT_DPU_PROGRAMS, () -> rig.set.push(in));
        });
    }

    @Test
    void anArenaClosedUnderAJobFailsOnlyThatJob() {
        check(rig -> {
            CountDownLatch release = new CountDownLatch(1);
            rig.dpu(0).callAsync((_, _) -> Rig.await(release));
            Request<Void> request;
            try (Arena arena = Arena.ofShared()) {
                request = rig.dpu(0).copyFromAsync("input", 0, arena.allocate(4096));
            }
            release.countDown();
            assertFails(ErrorCode.CLOSED, request::await);
            rig.set.launch();
        });
    }

    @Test
    void yondersArenaWaitsForItsJobsAndAConfinedSourceIsCopied() {
        check(rig -> {
            CountDownLatch release = new CountDownLatch(1);
            rig.dpu(0).callAsync((_, _) -> Rig.await(release));
            try (Arena confined = Arena.ofConfined()) {
                rig.dpu(0).broadcastAsync("length", 0, confined.allocateFrom(JAVA_LONG, 24));
            }
            Arena own = rig.rank.yonder().newArena();
            rig.dpu(0).broadcastAsync("gate", 0, own.allocateFrom(JAVA_LONG, 25));
            Task closing = Task.start(own::close).awaitParked();
            release.countDown();
            closing.join();
            assertEquals(List.of(24L, 25L), List.of(read(rig.dpu(0), "length"), read(rig.dpu(0), "gate")));
        });
    }

    @Test
    void abandoningDiscardsQueuedJobsAndRefusesLaterCalls() {
        check(rig -> {
            CountDownLatch started = new CountDownLatch(1);
            CountDownLatch release = new CountDownLatch(1);
            Request<Void> holding = rig.dpu(0).callAsync((_, _) -> {
                started.countDown();
                Rig.await(release);
            });
            Request<Void> queued = rig.dpu(0).launchAsync();
            Rig.await(started);
            Task closing = Task.start(rig.set::abandon);
            assertFails(ErrorCode.CLOSED, queued::await);
            release.countDown();
            closing.join();
            holding.await();
            assertFails(ErrorCode.CLOSED, rig.set::sync);
            assertFails(ErrorCode.CLOSED, rig.set::status);
            assertFails(ErrorCode.CLOSED, () -> rig.dpu(0).copyTo("input", 0, longs(1)));
        });
    }

    @Test
    void closingASetOrItsLeaseFinishesQueuedJobs() {
        check(rig -> {
            for (boolean byLease : new boolean[] {false, true}) {
                try (Yonder lease = Yonder.join()) {
                    DpuSet set = DpuSet.allocate(lease, 1, rig.target.profile);
                    rig.load(set);
                    CountDownLatch release = new CountDownLatch(1);
                    long[] result = new long[1];
                    set.callAsync((_, _) -> Rig.await(release));
                    set.broadcastAsync("input", 0, longs(0x0304));
                    set.broadcastAsync("length", 0, longs(8));
                    set.launchAsync();
                    set.callAsync((group, _) ->
                            group.dpus().getFirst().copyFromAsync("result", 0, MemorySegment.ofArray(result)));
                    Task closing =
                            Task.start(byLease ? lease::close : set::close).awaitParked();
                    Await.until("the close refuses new jobs", () -> isRefused(set));

                    release.countDown();
                    closing.join();

                    assertEquals(7, result[0]);
                }
            }
        });
    }

    private static boolean isRefused(DpuSet set) {
        try {
            set.callAsync((_, _) -> {});
            return false;
        } catch (YonderException e) {
            return e.code() == ErrorCode.CLOSED;
        }
    }

    @Test
    void closingThrowsAFailureThatNobodySaw() {
        check(rig -> {
            rig.dpu(9).copyTo("mode", 0, longs(Probe.FAULT));
            rig.set.launchAsync();
            rig.set.broadcastAsync("gate", 0, longs(1));

            YonderException loss = assertFails(DpuError.DPU_FAULT.code(), rig.set::close);

            Rig.assertSays(loss, "2 jobs lost");
            Rig.assertSays(loss, "DPU_ERR_DPU_FAULT on DPU 9");
            assertFails(ErrorCode.CLOSED, rig.set::sync);
        });
    }

    @Test
    void aPushMayExceedTheLimitOnDirectMemory() {
        check(rig -> {
            int share = Probe.INPUT_BYTES;
            byte[] data = random(9, 12 * share);
            byte[] back = new byte[data.length];
            for (byte[] host : List.of(data, back)) {
                MemorySegment all = MemorySegment.ofArray(host);
                rig.set.dpus().forEach(dpu -> dpu.prepare(all.asSlice((long) dpu.index() * share, share)));
                rig.set.push(host == data ? TO_DPU : FROM_DPU, "input", 0, share);
            }
            assertArrayEquals(data, back);
        });
    }

    @Test
    void closingALeaseFreesItsSets() {
        check(rig -> {
            DpuSet forgotten;
            try (Yonder lease = Yonder.join()) {
                forgotten = DpuSet.allocate(lease, DpuSet.ALL, rig.target.profile);
            }
            assertFails(ErrorCode.CLOSED, forgotten::sync);
            rig.allocate(forgotten.dpus().size(), "").close();
        });
    }
}
