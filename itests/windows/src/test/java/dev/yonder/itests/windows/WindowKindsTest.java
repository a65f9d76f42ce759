package dev.yonder.itests.windows;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.ErrorCode.UNSUPPORTED;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Configuration.SHM;
import static dev.yonder.harness.Configuration.TCP;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import dev.yonder.window.WindowKind;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

class WindowKindsTest {
    private static final long FOUR_GIB = 1L << 32;

    @Scenario
    void shouldAllocateZeroFilledPartsOfUnevenSizes(Rank rank) {
        long[] sizes = {4099, 0, 1};
        for (int round = 0; round < 2; round++) {
            try (Window window = Window.allocate(rank.communicator(), sizes[rank.id()])) {
                assertAttributes(rank, window, WindowKind.ALLOCATED, sizes);
                assertZero(window.memory(), "new memory");
                window.memory().fill((byte) -1);
                assertFails(UNSUPPORTED, () -> window.memoryOf(0));
            }
        }
    }

    private static void assertAttributes(Rank rank, Window window, WindowKind kind, long... sizes) {
        assertEquals(kind, window.kind());
        assertSame(rank.communicator(), window.communicator());
        assertArrayEquals(new int[] {0, 1, 2}, window.group().ranks());
        assertArrayEquals(
                sizes, IntStream.range(0, 3).mapToLong(window::byteSize).toArray());
        assertEquals(sizes[rank.id()], window.memory().byteSize());
        assertFails(INVALID_ARGUMENT, () -> window.byteSize(3));
    }

    @Scenario
    void shouldLockAndMoveNothingInWindowsOfNoBytes(Rank rank) {
        for (Exposed.Kind kind : Exposed.Kind.values()) {
            if (kind == Exposed.Kind.DYNAMIC) {
                continue;
            }
            try (Exposed exposed = Exposed.open(rank, kind, 0);
                    Epoch _ = exposed.window().lock(EXCLUSIVE, rank.next())) {
                Window window = exposed.window();
                window.put(Bytes.zeros(0), rank.next(), 0);
                window.getAsync(Bytes.zeros(0), rank.next(), 0).await();
                window.accumulate(Bytes.zeros(0), INT64, SUM, rank.next(), 0);
                assertFails(OUT_OF_BOUNDS, () -> window.put(Bytes.zeros(1), rank.next(), 0));
            }
        }
    }

    @Scenario
    void shouldLaySharedPartsSideBySideForPlainLoadsAndStores(Rank rank) {
        long[] sizes = {13, 0, 5000};
        try (Window window = Window.shared(rank.communicator(), sizes[rank.id()]);
                Epoch _ = window.lockAll()) {
            assertAttributes(rank, window, WindowKind.SHARED, sizes);
            assertEquals(window.memoryOf(0).address() + 13, window.memoryOf(2).address());
            assertEquals(window.memory().address(), window.memoryOf(rank.id()).address());
            assertFails(INVALID_ARGUMENT, () -> window.memoryOf(3));

            window.memoryOf(rank.next()).copyFrom(Bytes.random(rank.next(), sizes[rank.next()]));
            window.sync();
            rank.barrier();
            window.sync();
            for (int owner = 0; owner < 3; owner++) {
                MemorySegment fetched = Bytes.zeros(sizes[owner]);
                window.getAsync(fetched, owner, 0).await();
                assertSameBytes(Bytes.random(owner, sizes[owner]), window.memoryOf(owner), "loaded part " + owner);
                assertSameBytes(window.memoryOf(owner), fetched, "fetched part " + owner);
            }
        }
    }

    @Scenario
    void shouldApplyAtomicsToASharedPartThatStartsAtAnOddAddress(Rank rank) {
        try (Window window = Window.shared(rank.communicator(), 11)) {
            window.fence();
            window.fetchAndAdd(1, 0, 5);
            window.accumulate(longs(2), INT64, SUM, 1, 0);
            window.fence();
            assertEquals(21, longAt(window.memoryOf(1), 0));
        }
    }

    @Scenario
    void shouldExposeTheCallersSegmentAndLeaveItToTheCaller(Rank rank) {
        long[] sizes = {100, 9, 70_000};
        try (Arena arena = Arena.ofShared()) {
            MemorySegment own = arena.allocate(sizes[rank.id()]).copyFrom(Bytes.random(rank.id(), sizes[rank.id()]));
            try (Window window = Window.over(rank.communicator(), own)) {
                assertAttributes(rank, window, WindowKind.OVER, sizes);
                assertEquals(own.address(), window.memory().address());
                assertFails(UNSUPPORTED, () -> window.memoryOf(rank.id()));
                MemorySegment fetched = Bytes.zeros(sizes[rank.next()]);
                window.fence();
                window.get(fetched, rank.next(), 0);
                window.fence();
                assertSameBytes(Bytes.random(rank.next(), sizes[rank.next()]), fetched, "what the caller had there");
                window.put(longs(77), rank.next(), 1);
            }
            assertEquals(77, longAt(own, 1), "close() completes the put and keeps the memory");
        }
    }

    @Scenario
    void shouldServeGetsAndRefuseWritesOnAReadOnlyMappedFile(Rank rank) throws IOException {
        try (Arena arena = Arena.ofShared();
                Window window = Window.over(
                        rank.communicator(), Buffers.mapReadOnly(rank, Bytes.random(rank.id(), 200_000), arena));
                Epoch _ = window.lockAll()) {
            for (int target : new int[] {rank.id(), rank.next()}) {
                assertFails(INVALID_ARGUMENT, () -> window.put(longs(1), target, 0));
                assertFails(INVALID_ARGUMENT, () -> window.accumulate(longs(1), INT64, SUM, target, 0));
                assertFails(INVALID_ARGUMENT, () -> window.fetchAndAdd(target, 0, 1));
                MemorySegment fetched = Bytes.zeros(200_000);
                window.getAsync(fetched, target, 0).await();
                assertSameBytes(Bytes.random(target, 200_000), fetched, "the file of rank " + target);
            }
        }
    }

    @Scenario
    void shouldRefuseToExposeHeapOrConfinedMemory(Rank rank) {
        try (Arena confined = Arena.ofConfined()) {
            assertFails(INVALID_ARGUMENT, () -> Window.over(rank.communicator(), Bytes.zeros(8)));
            assertFails(INVALID_ARGUMENT, () -> Window.over(rank.communicator(), confined.allocate(8)));
        }
        assertEquals(3, rank.communicator().allreduce(1, SUM));
    }

    @Scenario
    void shouldThrowOnEveryRankWhenOneCannotHaveItsPart(Rank rank) {
        Communicator all = rank.communicator();
        assertFails(ErrorCode.NO_RESOURCES, () -> Window.allocate(all, rank.id() == 1 ? 1L << 50 : 8));
        assertThrows(YonderException.class, () -> Window.allocate(all, rank.id() == 0 ? Long.MAX_VALUE : 8));
        assertThrows(YonderException.class, () -> Window.allocate(all, rank.id() == 2 ? -1 : 8));
        assertThrows(
                YonderException.class,
                () -> Window.over(
                        all, rank.id() == 2 ? Bytes.zeros(8) : Arena.ofAuto().allocate(8)));
        assertTicketsWork(all);
    }

    @Scenario(
            ranks = 2,
            on = {SHM, TCP})
    void shouldAllocatePastFourGibibytes(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), rank.id() == 1 ? FOUR_GIB + 65_536 : 0)) {
            assertEquals(FOUR_GIB + 65_536, window.byteSize(1));
            assertReachesPastFourGibibytes(rank, window, 0, window.memory());
        }
    }

    @Scenario(ranks = 2)
    void shouldAttachPastFourGibibytes(Rank rank) throws IOException {
        Path sparse = Files.createTempFile(rank.directory(), "sparse", "");
        try (Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(
                        sparse, StandardOpenOption.READ, StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE);
                Window window = Window.dynamic(rank.communicator())) {
            MemorySegment memory = file.map(FileChannel.MapMode.READ_WRITE, 0, FOUR_GIB + 65_536, arena);
            long base = rank.communicator().allgather(window.attach(memory))[1];
            assertReachesPastFourGibibytes(rank, window, base, memory);
        }
    }

    private static void assertReachesPastFourGibibytes(Rank rank, Window window, long base, MemorySegment memory) {
        MemorySegment data = Bytes.random(4, 20_000);
        window.fence();
        if (rank.id() == 0) {
            window.putAsync(data, 1, base + FOUR_GIB - 10_000).await();
            window.accumulate(longs(40), INT64, SUM, 1, base + FOUR_GIB + 65_528);
            assertEquals(40, window.fetchAndAdd(1, base + FOUR_GIB + 65_528, 2));
            assertFails(OUT_OF_BOUNDS, () -> window.put(longs(1), 1, base + FOUR_GIB + 65_529));
            MemorySegment fetched = Bytes.zeros(10_000);
            window.getAsync(fetched, 1, base + FOUR_GIB).await();
            assertSameBytes(data.asSlice(10_000), fetched, "a get past 4 GiB");
        }
        window.fence();
        if (rank.id() == 1) {
            assertSameBytes(data, memory.asSlice(FOUR_GIB - 10_000, 20_000), "a put across 4 GiB");
            assertEquals(42, longAt(memory, FOUR_GIB + 65_528));
            assertZero(memory.asSlice(0, 65_536), "where a 32-bit offset would land");
        }
    }

    @Scenario(ranks = 5)
    void shouldNumberTargetsByTheWindowsCommunicator(Rank rank) {
        Communicator half = rank.communicator().split(rank.id() % 2, -rank.id());
        long[] members = half.allgather(rank.id());
        try (Window window = Window.allocate(half, Long.BYTES)) {
            window.fence();
            window.put(longs(rank.id()), (half.rank() + 1) % half.size(), 0);
            window.fence();
            assertEquals(members[(half.rank() + half.size() - 1) % half.size()], longAt(window.memory(), 0));
        }
        assertTicketsWork(rank.communicator().split(rank.id(), 0));
    }

    private static void assertTicketsWork(Communicator communicator) {
        try (Window tickets = Window.allocate(communicator, Long.BYTES);
                Epoch _ = tickets.lockAll()) {
            long[] taken = communicator.allgather(tickets.fetchAndAdd(0, 0, 1));
            assertArrayEquals(
                    LongStream.range(0, communicator.size()).toArray(),
                    LongStream.of(taken).sorted().toArray());
        }
    }

    @Scenario
    void shouldEndOpenEpochsAtCloseAndRefuseLaterCalls(Rank rank) {
        Window window = Window.allocate(rank.communicator(), 8);
        MemorySegment memory = window.memory();
        // Each rank's close() must release the lock that the next is waiting for.
        Epoch epoch = window.lock(EXCLUSIVE, 0);
        window.put(longs(1), 0, 0);
        window.close();
        window.close();
        epoch.close();

        assertFails(CLOSED, () -> window.put(longs(1), 0, 0));
        assertFails(CLOSED, () -> window.fetchAndAdd(0, 0, 1));
        assertFails(CLOSED, () -> window.lock(SHARED, 0));
        assertFails(CLOSED, window::fence);
        assertThrows(IllegalStateException.class, () -> longAt(memory, 0));
    }

    @Scenario
    void shouldGiveBackDescriptorsAndMappingsAtClose(Rank rank) throws IOException {
        assertTicketsWork(rank.communicator());
        // The ranks may share a process, so all count while none has a window.
        rank.barrier();
        long descriptors = descriptors();
        long mappings = memoryFileMappings();
        rank.barrier();
        for (int i = 0; i < 20; i++) {
            assertTicketsWork(rank.communicator());
        }
        rank.barrier();
        assertTrue(descriptors() < descriptors + 10, "descriptors went from " + descriptors + " to " + descriptors());
        assertTrue(
                memoryFileMappings() < mappings + 10, "mappings went from " + mappings + " to " + memoryFileMappings());
    }

    private static long descriptors() throws IOException {
        try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
            return open.count();
        }
    }

    private static long memoryFileMappings() throws IOException {
        try (Stream<String> maps = Files.lines(Path.of("/proc/self/maps"))) {
            return maps.filter(line -> line.contains("memfd:")).count();
        }
    }
}
