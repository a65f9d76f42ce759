package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.NO_RESOURCES;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Bytes.random;
import static dev.yonder.harness.Bytes.zeros;
import static dev.yonder.harness.Configuration.MIXED;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Region;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Signals;
import java.lang.foreign.MemorySegment;
import java.util.List;

class CollectiveHandleTest {
    @Scenario
    void shouldSpreadUnevenBlocksOverACommunicatorInItsOwnOrder(Rank world) {
        Rank rank = world.on(world.communicator().split(0, -world.id()));
        try (CollectiveHandle array = CollectiveHandle.allocate(rank.communicator(), Distribution.block(3, 8), 8)) {
            if (rank.id() == 1) {
                array.putAsync(longs(10, 11, 12, 13, 14, 15, 16), 1).await();
                array.putAsync(longs(-1, -4, -7), new Region(1, 8, 3)).await();
            }
            rank.barrier();
            long[][] parts = {{0, -1, 11}, {12, -4, 14}, {15, -7}};
            assertArrayEquals(parts[rank.id()], array.memory().toArray(JAVA_LONG));
            assertEquals(8, array.elementSize());
            Handle part = array.part(rank.next());
            assertEquals(2 - rank.next(), part.owner());
            Handle copy = Handle.fromBytes(world.yonder(), part.toBytes());
            assertArrayEquals(
                    parts[rank.next()], copy.fetchAsync(0, Handle.ALL).await().toArray(JAVA_LONG));
        }
    }

    @Scenario
    void shouldServeWhileTheOwnersNeverCallYonder(Rank rank) {
        MemorySegment data = random(5, 3 << 20);
        try (CollectiveHandle array = CollectiveHandle.allocate(
                        rank.communicator(), Distribution.cyclic(3, data.byteSize(), 1000), 1);
                Registration mine = Registration.over(rank.yonder(), zeros(8))) {
            mine.onAnyGet(_ -> longs(rank.id()));
            List<Handle> all = Handles.exchange(rank, mine);
            if (rank.id() != 0) {
                Signals.raise(rank, "idle-owner-" + rank.id());
                Signals.await(rank, "idle-owners-served");
                return;
            }
            Signals.await(rank, "idle-owner-1");
            Signals.await(rank, "idle-owner-2");
            MemorySegment back = zeros(data.byteSize());
            array.putAsync(data, 0).await();
            array.getAsync(back, 0).await();
            assertSameBytes(data, back, "the array");
            for (Handle handle : all) {
                handle.putAsync(longs(9), 0).await();
                assertEquals(9, longAt(handle.fetchAsync(0, 8).await(), 0));
                assertEquals(
                        handle.owner(),
                        longAt(handle.withTag(0).fetchAsync(0, 8).await(), 0));
            }
            Signals.raise(rank, "idle-owners-served");
        }
    }

    /** Only the direct lane can complete a transfer within the call, and with a stopped owner. */
    @Scenario(on = MIXED)
    void shouldReachAllocatedMemoryWithoutItsOwner(Job job) {
        job.onAll(rank -> rank.keep(
                "array",
                CollectiveHandle.allocate(rank.communicator(), Distribution.block(rank.size(), rank.size()), 8)));
        // The owner's process hands its memory over at the first use.
        job.on(
                0,
                rank -> rank.kept("array", CollectiveHandle.class)
                        .putAsync(longs(5), 2)
                        .await());
        Processes.freeze(job.process(2));
        try {
            job.on(
                    0,
                    rank -> assertTrue(rank.kept("array", CollectiveHandle.class)
                            .putAsync(longs(6), 2)
                            .toCompletableFuture()
                            .isDone()));
        } finally {
            Processes.thaw(job.process(2));
        }
        job.onAll(rank -> {
            try (CollectiveHandle array = rank.kept("array", CollectiveHandle.class)) {
                assertEquals(rank.id() == 2 ? 6 : 0, longAt(array.memory(), 0));
            }
        });
    }

    @Scenario
    void shouldFailOnEveryRankIfOneCannotTakePart(Rank rank) {
        Communicator all = rank.communicator();
        Distribution even = Distribution.block(3, 6);
        boolean odd = rank.id() == 2;
        assertFailsSaying(
                INVALID_ARGUMENT,
                "on rank 2: its part needs 16 bytes",
                () -> CollectiveHandle.over(all, even, 8, zeros(odd ? 15 : 16)));
        assertFailsSaying(INVALID_ARGUMENT, "different", () -> CollectiveHandle.allocate(all, even, odd ? 4 : 8));
        assertFailsSaying(
                INVALID_ARGUMENT,
                "different",
                () -> CollectiveHandle.allocate(all, odd ? Distribution.custom(3, 6, 2, b -> 2 - (int) b) : even, 8));
        assertFails(INVALID_ARGUMENT, () -> CollectiveHandle.allocate(all, Distribution.block(4, 6), 8));
        assertFails(INVALID_ARGUMENT, () -> CollectiveHandle.allocate(all, even, 0));
        assertFails(INVALID_ARGUMENT, () -> CollectiveHandle.ofFunctions(all, even, Long.MAX_VALUE));
        assertFails(
                NO_RESOURCES,
                () -> CollectiveHandle.allocate(all, Distribution.listed(3, new long[] {1L << 50}, new int[] {1}), 8));
        CollectiveHandle.allocate(all, even, 8).close();
    }

    @Scenario
    void shouldRefuseMisuseAtTheCallAndChangeNothing(Rank rank) {
        Distribution map = Distribution.cyclic(3, 6, 1);
        CollectiveHandle array = CollectiveHandle.allocate(rank.communicator(), map, 8);
        MemorySegment memory = array.memory();
        MemorySegment ones = longs(1, 1, 1);
        assertFails(OUT_OF_BOUNDS, () -> array.putAsync(ones, 4));
        assertFails(OUT_OF_BOUNDS, () -> array.putAsync(ones, -1));
        assertFails(OUT_OF_BOUNDS, () -> array.putAsync(ones, Long.MAX_VALUE));
        assertFails(OUT_OF_BOUNDS, () -> array.putAsync(ones, new Region(0, 7, 3)));
        assertFails(INVALID_ARGUMENT, () -> array.putAsync(ones, Region.of(0, 4)));
        assertFails(INVALID_ARGUMENT, () -> array.putAsync(ones.asSlice(1), 0));
        assertFails(INVALID_ARGUMENT, () -> array.getAsync(ones.asReadOnly(), 0));
        assertFails(INVALID_ARGUMENT, () -> array.part(3));
        try (CollectiveHandle fixed =
                CollectiveHandle.over(rank.communicator(), map, 8, rank.id() == 1 ? memory.asReadOnly() : memory)) {
            assertFails(INVALID_ARGUMENT, () -> fixed.putAsync(ones, 0));
        }
        assertZero(memory, "the part");

        Handle part = array.part(rank.next());
        array.close();
        array.close();
        assertFalse(memory.scope().isAlive());
        assertFails(CLOSED, () -> array.getAsync(ones, 0));
        assertFails(CLOSED, () -> part.fetchAsync(0, 8));
    }
}
