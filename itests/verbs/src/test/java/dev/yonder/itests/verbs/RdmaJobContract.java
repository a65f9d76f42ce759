package dev.yonder.itests.verbs;

import static dev.yonder.DataType.INT32;
import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.BACKEND_GONE;
import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.OUTCOME_UNKNOWN;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.ErrorCode.UNSUPPORTED;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.AtomicOp;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.spi.transport.Transport;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a job does on an RDMA transport named {@code verbs}, be it the real one or its double. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class RdmaJobContract {
    LocalRanks job;

    /** Starts the transport on a rank. Does nothing if it runs. */
    abstract void start(int rank) throws Exception;

    abstract void stop(int rank) throws Exception;

    abstract Transport transport(int rank);

    /** Takes the adapter from under every rank. */
    abstract void removeAdapter() throws Exception;

    abstract void restoreAdapter() throws Exception;

    boolean mayRemoveAdapter() {
        return true;
    }

    /** Names the parts of the window suite to run. */
    abstract List<String> scenarios();

    /** Returns how often to repeat a disturbance. */
    abstract int repeats();

    @BeforeAll
    void startJob() {
        job = new LocalRanks();
    }

    @BeforeEach
    void startOnVerbs() {
        LocalRanks.sideBySide(LocalRanks.everyone(), this::start);
        job.awaitRoutes(_ -> true, "verbs");
    }

    @AfterAll
    void endJob() {
        job.close();
    }

    /** A window on every rank, in an epoch, whose ranks the test's own thread drives in turn. */
    final class Open implements AutoCloseable {
        private final Window[] windows = new Window[LocalRanks.SIZE];

        Open(Function<Rank, Window> maker) {
            job.onAll(rank -> {
                windows[rank.id()] = maker.apply(rank);
                windows[rank.id()].lockAll();
            });
        }

        Window of(int rank) {
            return windows[rank];
        }

        @Override
        public void close() {
            job.onAll(rank -> of(rank.id()).close());
        }
    }

    Open allocated(long size) {
        return new Open(rank -> Window.allocate(rank.communicator(), size));
    }

    Open withNicAtomics() {
        return new Open(rank -> Window.allocateWithNicAtomics(rank.communicator(), 64));
    }

    Tap tap(int rank) {
        Tap tap = new Tap(job.context(rank), transport(rank));
        job.awaitRoutes(_ -> true, "verbs");
        return tap;
    }

    /** Returns by how many bytes an action makes rank 0's rows for rank 1 grow: the stream, RDMA writes and RDMA reads. */
    List<Long> bytesMovedBy(Runnable action) {
        List<String> rows = List.of("verbs", "verbs:write", "verbs:read");
        List<Long> before = rows.stream().map(row -> job.row(0, 1, row).bytes()).toList();
        action.run();
        return rows.stream()
                .map(row -> job.row(0, 1, row).bytes() - before.get(rows.indexOf(row)))
                .toList();
    }

    static void putAndGetBack(Window window, MemorySegment buffer, long offset) {
        MemorySegment expected = Bytes.random(buffer.byteSize(), buffer.byteSize());
        window.put(buffer.copyFrom(expected), 1, offset);
        window.flush(1);
        window.get(buffer.fill((byte) 0), 1, offset);
        window.flush(1);
        assertSameBytes(expected, buffer, buffer.byteSize() + " bytes");
    }

    @TestFactory
    Stream<DynamicTest> shouldPassTheWindowSuite() {
        return scenarios().stream()
                .flatMap(WindowScenarios::named)
                .map(scenario -> DynamicTest.dynamicTest(scenario.getName(), () -> {
                    long links = linkCount();
                    WindowScenarios.run(job, scenario);
                    assertThat(linkCount()).as("moves to a new link").isEqualTo(links);
                }));
    }

    private long linkCount() {
        return LocalRanks.everyone().stream()
                .flatMap(rank -> job.monitor(rank).routes().stream())
                .mapToLong(row -> row.swaps())
                .sum();
    }

    @Test
    void shouldMoveEveryByteByRdmaWriteAndRead() {
        // Past Soft-RoCE's message limit.
        long largest = (8 << 20) + 4099;
        try (Open open = allocated(largest + 3);
                Arena owned = job.rank(0).yonder().newArena();
                Arena plain = Arena.ofShared()) {
            for (MemorySegment buffer : List.of(
                    Bytes.zeros(1),
                    Bytes.zeros(128),
                    Bytes.zeros(129),
                    owned.allocate(5000),
                    plain.allocate(700_001),
                    open.of(0).memory().asSlice(1, 70_000),
                    owned.allocate(largest))) {
                long size = buffer.byteSize();

                assertThat(bytesMovedBy(() -> putAndGetBack(open.of(0), buffer, 3)))
                        .containsExactly(0L, size, size);
                assertSameBytes(buffer, open.of(1).memory().asSlice(3, size), "the target's memory");
            }
        }
    }

    @Test
    void shouldGiveTheAdapterOnlyYondersOwnMemory() {
        try (Arena plain = Arena.ofShared();
                Arena owned = job.rank(1).yonder().newArena();
                Open open = new Open(rank -> Window.dynamic(rank.communicator()))) {
            long inPlain = open.of(1).attach(plain.allocate(1000));
            long inOwned = open.of(1).attach(owned.allocate(1000));

            assertThat(bytesMovedBy(() -> putAndGetBack(open.of(0), Bytes.zeros(1000), inPlain)))
                    .containsExactly(2000L, 0L, 0L);
            assertThat(bytesMovedBy(() -> putAndGetBack(open.of(0), Bytes.zeros(1000), inOwned)))
                    .containsExactly(0L, 1000L, 1000L);
        }
    }

    @Test
    void shouldMoveAnAllocatedHandleByRdmaUntilItCloses() {
        MemorySegment data = Bytes.random(1, 200_000);
        Registration block = Registration.allocate(job.rank(1).yonder(), data.byteSize());
        Handle handle = Handle.fromBytes(job.rank(0).yonder(), block.handle().toBytes());

        assertThat(bytesMovedBy(() -> {
                    handle.withNotice(3).putAsync(data, 0).await();
                    assertSameBytes(data, handle.fetchAsync(0, Handle.ALL).await(), "the fetched bytes");
                }))
                .containsExactly(0L, data.byteSize(), data.byteSize());
        assertThat(block.awaitNotice(Duration.ZERO).orElseThrow().length()).isEqualTo(data.byteSize());
        assertThat(handle.fetchAndAdd(8, 1)).isEqualTo(longAt(data, 8));

        block.close();
        assertFails(ErrorCode.NOT_FOUND, () -> handle.fetchAsync(0, 8).await());
    }

    @Test
    void shouldServeAnOutsiderByRdma() {
        try (LocalRanks others = new LocalRanks(Map.of("job.keyFile", job.keyFile));
                Registration block = Registration.allocate(job.rank(1).yonder(), 100_000)) {
            startOn(others);
            Handle handle =
                    Handle.fromBytes(others.rank(0).yonder(), block.handle().toBytes());
            assertThat(handle.peer().transport()).isEqualTo("verbs");

            handle.putAsync(Bytes.random(2, 100_000), 0).await();
            assertSameBytes(Bytes.random(2, 100_000), block.memory(), "the owner's memory");
            assertThat(others.row(0, -1, "verbs:write").bytes()).isEqualTo(100_000);
        }
    }

    /** Starts the transport on rank 0 of another job. */
    private void startOn(LocalRanks others) {
        others.context(0).registerService(Transport.class, transport(0), null);
    }

    @Test
    void shouldNeedNoCpuAtTheTarget() {
        try (Tap target = tap(1);
                Open data = allocated(200_000);
                Open words = withNicAtomics()) {
            // The first use of a window asks for its key.
            putAndGetBack(data.of(0), Bytes.zeros(8), 0);
            words.of(0).fetchAndAdd(1, 8, 5);

            target.whileFrozen(() -> {
                MemorySegment buffer = Bytes.zeros(200_000);
                putAndGetBack(data.of(0), buffer, 0);
                assertSameBytes(buffer, data.of(1).memory(), "the target's memory after a flush");
                assertThat(words.of(0).fetchAndAdd(1, 8, 2)).isEqualTo(5);
                assertThat(words.of(0).compareAndSwap(1, 8, 6, -1)).isEqualTo(7);
                assertThat(words.of(0).compareAndSwap(1, 8, 7, -2)).isEqualTo(7);
                assertThat(longAt(words.of(1).memory(), 8)).isEqualTo(-2);
            });
        }
    }

    @Test
    void shouldLetIdleRanksSleep() {
        try (Tap origin = tap(0);
                Tap target = tap(1);
                Open open = allocated(100_000)) {
            putAndGetBack(open.of(0), Bytes.zeros(100_000), 0);

            for (Tap tap : List.of(origin, target)) {
                Await.until("the rank sleeps", () -> tap.hasSleptFor(Duration.ofMillis(200)));
            }
        }
    }

    @Test
    void shouldLetNoTransferTouchMemoryOnceItIsDetachedOrFreed() {
        long swaps = linkCount();
        try (Open open = new Open(rank -> Window.dynamic(rank.communicator()))) {
            for (int round = 0; round < repeats(); round++) {
                boolean detach = round % 2 == 0;
                Arena arena = job.rank(1).yonder().newArena();
                MemorySegment memory = arena.allocate(50_000);
                long offset = open.of(1).attach(memory);
                MemorySegment ones = Bytes.zeros(50_000).fill((byte) 1);
                LocalRanks.sideBySide(List.of(0, 1), rank -> {
                    if (rank == 0) {
                        assertFails(detach ? OUT_OF_BOUNDS : CLOSED, () -> {
                            while (true) {
                                open.of(0).putAsync(ones, 1, offset).await();
                            }
                        });
                        return;
                    }
                    Await.until("a put has come", () -> longAt(memory, 0) != 0);
                    if (detach) {
                        open.of(1).detach(memory);
                        memory.fill((byte) 0);
                    } else {
                        arena.close();
                    }
                });
                if (detach) {
                    Bytes.assertZero(memory, "detached memory");
                    arena.close();
                } else {
                    open.of(1).detach(memory);
                }
            }
        }
        assertThat(linkCount()).as("moves to a new link").isEqualTo(swaps);
    }

    @Test
    void shouldSwapToTcpAndBackUnderLoad() throws Exception {
        TransferLoad.during(job, false, load -> {
            for (int round = 0; round < repeats(); round++) {
                // Each rank alone, and then all together.
                List<Integer> chosen = round % 2 == 0 ? List.of(round / 2 % LocalRanks.SIZE) : LocalRanks.everyone();
                int from = chosen.getFirst();
                int to = job.rank(from).next();

                LocalRanks.sideBySide(chosen, this::stop);
                job.awaitRoutes(chosen::contains, "tcp");
                assertGrows(load, from, to, "tcp");

                LocalRanks.sideBySide(chosen, this::start);
                job.awaitRoutes(_ -> true, "verbs");
                assertGrows(load, from, to, "verbs:write");
                assertGrows(load, from, to, "verbs:read");
            }
        });
    }

    private void assertGrows(TransferLoad load, int from, int to, String row) {
        long before = job.row(from, to, row).bytes();
        load.awaitProgress();
        Await.until(
                "the count of " + row + " grows", () -> job.row(from, to, row).bytes() > before);
    }

    @Test
    void shouldLoseNoNicAtomicInAnUpdateUnderLoad() throws Exception {
        TransferLoad.during(job, true, load -> {
            for (int round = 0; round < repeats(); round++) {
                int rank = round % LocalRanks.SIZE;
                try (Tap _ = tap(rank)) {
                    assertGrows(load, rank, job.rank(rank).next(), "verbs:atomic");
                }
            }
        });
    }

    @Test
    void shouldMoveToTcpWhenAQueuePairFailsAndReturnWhenANewOneWorks() throws Exception {
        try (Tap origin = tap(0);
                Tap target = tap(1)) {
            TransferLoad.during(job, false, load -> {
                // Each failure doubles the wait before verbs is tried again.
                for (int round = 0; round < Math.min(repeats(), 7); round++) {
                    List.of(origin, target).forEach(tap -> tap.refuseLinks(true));
                    origin.spoil(round % 2 == 0 ? "write" : "read", 1 + round * 7 % 20);

                    Await.until(
                            "the route is on TCP", () -> job.row(0, 1, "tcp").current());
                    assertThat(origin.hasSpoilt()).isTrue();
                    assertThat(job.row(0, 1, "tcp").why()).contains("verbs failed: ");
                    assertGrows(load, 0, 1, "tcp");

                    List.of(origin, target).forEach(tap -> tap.refuseLinks(false));
                    job.awaitRoutes(_ -> true, "verbs");
                    assertGrows(load, 0, 1, "verbs:write");
                }
            });
        }
    }

    @TestFactory
    Stream<DynamicTest> shouldMoveToTcpWhileTheAdapterIsRemovedAndComeBack() {
        return Stream.of(DynamicTest.dynamicTest(
                        "under load, with nothing lost", () -> TransferLoad.during(job, false, this::removeAndRestore)))
                .filter(_ -> mayRemoveAdapter());
    }

    private void removeAndRestore(TransferLoad load) throws Exception {
        for (int round = 0; round < Math.clamp(repeats() / 2, 1, 3); round++) {
            assertGrows(load, 0, 1, "verbs:write");

            removeAdapter();
            try {
                job.awaitRoutes(_ -> true, "tcp");
                assertGrows(load, 0, 1, "tcp");
                Await.until(
                        "ctl list says why",
                        () -> job.monitor(0).backends().stream()
                                .anyMatch(backend -> backend.problem().contains("removed")));
            } finally {
                restoreAdapter();
            }

            job.awaitRoutes(_ -> true, "verbs");
            assertGrows(load, 0, 1, "verbs:read");
            assertThat(job.monitor(0).backends())
                    .noneMatch(backend -> backend.problem().contains("removed"));
        }
    }

    /** Three puts of four words each, of which the first writes arrive and are overwritten before the link breaks. */
    @ParameterizedTest
    @CsvSource({"1,tcp", "4,tcp", "6,tcp", "12,tcp", "1,shm", "6,shm"})
    void shouldNotStoreAPutAgainAfterItsLinkHasBroken(int arriving, String next) throws Exception {
        Pieces words = Pieces.strided(4, 8, 8, 8);
        try (Tap origin = tap(0);
                Open open = allocated(104)) {
            Window window = open.of(0);
            MemorySegment target = open.of(1).memory();
            putAndGetBack(window, Bytes.zeros(8), 96);
            origin.cutAfter(arriving);

            window.put(longs(1), 1, 0);
            window.put(longs(2, 3, 4), Pieces.strided(3, 8, 8, 8), 1, 8);
            window.put(longs(5, 6, 7, 8), words, 1, 32);
            window.putAndNotify(longs(9, 10, 11, 12), words, 1, 64, 77);
            Await.until("the writes have arrived", () -> longAt(target, 8L * arriving - 8) == arriving);
            target.asSlice(0, 8L * arriving).fill((byte) -1);
            if (next.equals("shm")) {
                // It waits for the transfers in flight, and takes over when their link breaks.
                LocalRanks.sideBySide(
                        List.of(0, 1), rank -> job.bundle(rank, "shm").start());
            }
            origin.breakCutLink();
            window.flush(1);

            assertThat(target.asSlice(0, 96).toArray(JAVA_LONG))
                    .containsExactly(LongStream.rangeClosed(1, 12)
                            .map(word -> word <= arriving ? -1 : word)
                            .toArray());
            assertThat(open.of(1).awaitNotification(0).tag()).isEqualTo(77);
            assertThat(open.of(1).awaitNotification(0, Duration.ZERO)).isEmpty();
        } finally {
            LocalRanks.sideBySide(List.of(0, 1), rank -> job.bundle(rank, "shm").stop());
        }
    }

    @Test
    void shouldKeepTheOrderOfPiecesThatOverwriteEachOther() {
        try (Arena owned = job.rank(0).yonder().newArena();
                Open open = allocated(64)) {
            Window window = open.of(0);
            MemorySegment local = owned.allocate(40_000).copyFrom(longs(1, 2, 3));
            Pieces apart = Pieces.listed(new long[] {0, 8, 16}, new long[] {32, 16, 24}, new long[] {8, 8, 8});
            Pieces lastWins = Pieces.listed(new long[] {0, 8, 16}, new long[] {8, 40, 8}, new long[] {8, 8, 8});

            assertThat(bytesMovedBy(() -> {
                        window.put(local, apart, 1, 0);
                        window.flush(1);
                        window.put(local, Pieces.strided(3, 8, 8, 0), 1, 0);
                        window.flush(1);
                        window.put(local, lastWins, 1, 0);
                        window.flush(1);
                        window.get(local, Pieces.strided(3, 8, 0, 8), 1, 16);
                        window.flush(1);
                    }))
                    .containsExactly(72L, 24L, 0L);
            assertThat(open.of(1).memory().asSlice(0, 48).toArray(JAVA_LONG)).containsExactly(3, 3, 2, 3, 1, 2);
            assertThat(longAt(local, 0)).isOne();
        }
    }

    @Test
    void shouldKeepFarMoreShortTransfersInFlightThanAnyQueueHolds() {
        int count = 3000;
        Pieces words = Pieces.strided(count, 40, 40, 48);
        MemorySegment expected = Bytes.random(3, 40L * count);
        MemorySegment back = Bytes.zeros(40L * count);
        long links = linkCount();
        try (Open open = allocated(48L * count)) {
            assertThat(bytesMovedBy(() -> {
                        open.of(0).put(expected, words, 1, 0);
                        open.of(0).flush(1);
                        open.of(0).get(back, words, 1, 0);
                        open.of(0).flush(1);
                    }))
                    .containsExactly(0L, 40L * count, 40L * count);
        }
        assertSameBytes(expected, back, "the pieces");
        assertThat(linkCount()).as("moves to a new link").isEqualTo(links);
    }

    @Test
    void shouldNeverRepeatANicAtomicThatAFailedQueuePairLeftInDoubt() {
        try (Tap origin = tap(0);
                Open open = withNicAtomics()) {
            assertThat(open.of(0).fetchAndAdd(1, 0, 1)).isZero();
            origin.spoil("fetchAndAdd", 1);

            assertFails(OUTCOME_UNKNOWN, () -> open.of(0).fetchAndAdd(1, 0, 100));

            assertThat(open.of(0).fetchAndAdd(1, 0, 1)).isOne();
        }
    }

    @Test
    void shouldSendEveryRanksNicAtomicsThroughTheAdapterTheOwnersToo() {
        assertTicketsAreUnique(List.of("self:atomic", "verbs:atomic", "verbs:atomic"), () -> {});
    }

    @Test
    void shouldSendNicAtomicsThroughTheAdapterOnRoutesOfShmAndTcp() throws Exception {
        try {
            assertTicketsAreUnique(List.of("self:atomic", "shm:atomic", "tcp"), () -> {
                LocalRanks.sideBySide(
                        List.of(0, 1), rank -> job.bundle(rank, "shm").start());
                LocalRanks.sideBySide(List.of(2), this::stop);
                job.awaitRoutes(rank -> rank == 2, "tcp");
                Await.until("ranks 0 and 1 use shm", () -> job.row(1, 0, "shm").current());
            });
        } finally {
            LocalRanks.sideBySide(List.of(0, 1), rank -> job.bundle(rank, "shm").stop());
        }
    }

    /** Every rank takes tickets at rank 0, which must be counted on the row that is given for it. */
    private void assertTicketsAreUnique(List<String> rows, Runnable prepare) {
        int each = 20 * repeats();
        Queue<Long> tickets = new ConcurrentLinkedQueue<>();
        try (Open open = withNicAtomics()) {
            prepare.run();
            job.onAll(rank -> {
                Window window = open.of(rank.id());
                long before = job.row(rank.id(), 0, rows.get(rank.id())).ringOperations();
                for (int i = 0; i < each; i++) {
                    tickets.add(window.fetchAndAdd(0, 0, 1));
                }
                assertThat(job.row(rank.id(), 0, rows.get(rank.id())).ringOperations() - before)
                        .isEqualTo(each);
                for (long seen = 0, old; (old = window.compareAndSwap(0, 8, seen, seen + 1)) != seen; ) {
                    seen = old;
                }
            });
            assertThat(longAt(open.of(0).memory(), 8)).isEqualTo(LocalRanks.SIZE);
        }
        assertThat(tickets.stream().sorted())
                .containsExactlyElementsOf(LongStream.range(0, (long) each * LocalRanks.SIZE)
                        .boxed()
                        .toList());
    }

    @Test
    void shouldAllowOnlyTheAdaptersAtomicsInSuchAWindow() {
        try (Open open = withNicAtomics()) {
            Window window = open.of(0);
            for (int target : List.of(0, 1)) {
                assertThat(assertFails(UNSUPPORTED, () -> window.fetchInteger(AtomicOp.ADD, INT32, target, 0, 1)))
                        .hasMessageContaining("only 64-bit fetchAndAdd and compareAndSwap, and not ADD on INT32");
                assertFails(UNSUPPORTED, () -> window.fetchInteger(AtomicOp.SWAP, INT64, target, 0, 1));
                assertFails(UNSUPPORTED, () -> window.accumulate(longs(1), INT64, ReduceOp.SUM, target, 0));
                assertFails(OUT_OF_BOUNDS, () -> window.fetchAndAdd(target, 64, 1));
                Bytes.assertZero(open.of(target).memory(), "the window after refusals");

                window.put(longs(40), target, 16);
                assertThat(window.fetchAndAdd(target, 16, 2)).isEqualTo(40);
            }
            assertThat(window.usesNicAtomics()).isTrue();
        }
    }

    @Test
    void shouldFailNicAtomicsWhileTheOwnerHasNoAdapter() throws Exception {
        try (Open open = withNicAtomics()) {
            open.of(0).fetchAndAdd(1, 0, 7);
            stop(1);

            assertFails(BACKEND_GONE, () -> open.of(0).fetchAndAdd(1, 0, 1));
            assertFails(BACKEND_GONE, () -> open.of(1).fetchAndAdd(1, 0, 1));
            job.onAll(rank -> {
                YonderException refusal =
                        assertFails(UNSUPPORTED, () -> Window.allocateWithNicAtomics(rank.communicator(), 8));
                assertThat(refusal).hasMessageContaining("failed on rank 1: no RDMA transport is running");
                try (Window plain = Window.allocate(rank.communicator(), 8);
                        Epoch _ = plain.lockAll()) {
                    assertThat(plain.fetchAndAdd(rank.next(), 0, 1)).isZero();
                }
            });

            start(1);
            assertThat(open.of(0).fetchAndAdd(1, 0, 1)).isEqualTo(7);
        }
    }
}
