package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Bytes.random;
import static dev.yonder.harness.Bytes.zeros;
import static dev.yonder.harness.Configuration.SHM;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import dev.yonder.DataType;
import dev.yonder.Pieces;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;

class MemoryHandleTest {
    @Scenario
    void shouldMoveBytesBetweenEveryKindOfBufferAndMemory(Rank rank) {
        int size = 1_300_007;
        try (Arena owned = rank.yonder().newArena();
                Arena shared = Arena.ofShared();
                Arena confined = Arena.ofConfined()) {
            MemorySegment memory = List.of(zeros(size), shared.allocate(size), owned.allocate(size))
                    .get(rank.id());
            try (Registration mine = Registration.over(rank.yonder(), memory)) {
                Handle next = Handles.ofNext(rank, mine);
                assertEquals(rank.next(), next.owner());
                assertEquals(OptionalLong.of(size), next.byteSize());
                int seed = 0;
                for (MemorySegment buffer : List.of(zeros(size), owned.allocate(size), confined.allocate(size))) {
                    for (int length : new int[] {0, 1, 8, 129, size}) {
                        MemorySegment data = random(++seed, length);
                        MemorySegment slice = buffer.asSlice(0, length).copyFrom(data);
                        next.putAsync(slice, size - length).await();
                        next.getAsync(slice.fill((byte) 0), size - length).await();
                        assertSameBytes(data, slice, "what was read back");
                    }
                }
                rank.barrier();
                assertSameBytes(random(seed, size), memory, "the owner's memory");
            }
        }
    }

    @Scenario
    void shouldCountElementsInATypedView(Rank rank) {
        long[] memory = new long[5];
        try (Registration mine = Registration.over(rank.yonder(), MemorySegment.ofArray(memory))) {
            Handle next = Handles.ofNext(rank, mine).as(DataType.INT64);
            next.putAsync(longs(7, 8), 3).await();
            next.putAsync(longs(1, 2), Pieces.strided(2, 8, 8, 8), 1).await();

            assertArrayEquals(new long[] {2, 7}, next.fetchAsync(2, 2).await().toArray(JAVA_LONG));
            assertArrayEquals(
                    new long[] {7, 8}, next.fetchAsync(3, Handle.ALL).await().toArray(JAVA_LONG));
            long[] ends = new long[2];
            next.as(DataType.BYTE)
                    .getAsync(MemorySegment.ofArray(ends), Pieces.strided(2, 8, 8, 24), 8)
                    .await();
            assertArrayEquals(new long[] {1, 8}, ends);
            assertFails(INVALID_ARGUMENT, () -> next.putAsync(zeros(12), 0));
            assertFails(OUT_OF_BOUNDS, () -> next.putAsync(longs(9), 5));
            assertFails(OUT_OF_BOUNDS, () -> next.putAsync(longs(9), 1L << 61));
            rank.barrier();
            assertArrayEquals(new long[] {0, 1, 2, 7, 8}, memory);
        }
    }

    @Scenario
    void shouldLetAContinuationBlockAndCallYonder(Rank rank) {
        try (Registration mine = Registration.over(rank.yonder(), longs(rank.id(), 0))) {
            Handle next = Handles.ofNext(rank, mine);
            MemorySegment seen = next.fetchAsync(0, 8)
                    .toCompletableFuture()
                    .thenAccept(data -> next.putAsync(data, 8).await())
                    .thenCompose(_ -> next.fetchAsync(0, Handle.ALL).toCompletableFuture())
                    .join();
            assertArrayEquals(new long[] {rank.next(), rank.next()}, seen.toArray(JAVA_LONG));
            rank.barrier();
        }
    }

    @Scenario
    void shouldRefuseMisuseAtTheCallAndChangeNothing(Rank rank) {
        MemorySegment memory = zeros(16);
        Yonder yonder = rank.yonder();
        try (Registration mine = Registration.over(yonder, memory);
                Registration fixed = Registration.over(yonder, memory.asReadOnly());
                Arena confined = Arena.ofConfined()) {
            Handle next = Handles.ofNext(rank, mine);
            Handle readOnly = Handles.ofNext(rank, fixed);
            assertFailsSaying(OUT_OF_BOUNDS, "8 bytes at offset 9", () -> next.putAsync(longs(-1), 9));
            assertFails(OUT_OF_BOUNDS, () -> next.getAsync(longs(-1), -1));
            assertFails(OUT_OF_BOUNDS, () -> next.fetchAsync(17, Handle.ALL));
            assertFails(OUT_OF_BOUNDS, () -> next.fetchAsync(1, Long.MAX_VALUE));
            assertFails(INVALID_ARGUMENT, () -> next.fetchAsync(0, -2));
            assertFails(INVALID_ARGUMENT, () -> next.getAsync(zeros(8).asReadOnly(), 0));
            assertFails(INVALID_ARGUMENT, () -> next.withTag(-2));
            assertFails(INVALID_ARGUMENT, () -> readOnly.putAsync(longs(-1), 0));
            assertFails(INVALID_ARGUMENT, () -> Registration.over(yonder, confined.allocate(8)));
            assertFails(INVALID_ARGUMENT, () -> mine.onPut(Handle.NO_TAG, (_, _) -> {}));
            assertFails(NOT_FOUND, next.withTag(3).putAsync(longs(-1), 0)::await);
            assertZero(readOnly.fetchAsync(0, 16).await(), "the memory");
            rank.barrier();
        }
    }

    @Scenario
    void shouldLetNoRankTouchMemoryOnceItIsUnregistered(Rank rank) {
        MemorySegment memory = zeros(8);
        Registration mine = Registration.over(rank.yonder(), memory);
        List<Handle> all = Handles.exchange(rank, mine);
        all.forEach(handle -> handle.putAsync(longs(0), 0).await());
        rank.barrier();
        mine.close();
        mine.close();
        rank.barrier();
        for (Handle handle : all) {
            assertFails(NOT_FOUND, handle.putAsync(longs(-1), 0)::await);
            assertFails(NOT_FOUND, handle.fetchAsync(0, 8)::await);
            assertFails(NOT_FOUND, handle.withTag(1).fetchAsync(0, 8)::await);
        }
        assertFails(CLOSED, () -> mine.onAnyGet(_ -> memory));
        rank.barrier();
        assertZero(memory, "unregistered memory");
    }

    @Scenario
    void shouldFailRequestsForMemoryWhoseArenaHasClosed(Rank rank) {
        Arena arena = Arena.ofShared();
        try (Registration mine = Registration.over(rank.yonder(), arena.allocate(8))) {
            arena.close();
            Handle next = Handles.ofNext(rank, mine);
            for (Request<?> request : List.of(next.putAsync(longs(1), 0), next.fetchAsync(0, 8))) {
                assertFails(CLOSED, request::await);
            }
            rank.barrier();
        }
    }

    @Scenario(ranks = 1, on = SHM)
    void shouldKeepAViewInItsBytesAndRefuseBytesThatAreNoHandle(Rank rank) {
        Yonder yonder = rank.yonder();
        try (Registration mine = Registration.ofFunctions(yonder)) {
            Handle view = mine.handle().withTag(9).as(DataType.FLOAT32);
            byte[] good = view.toBytes();
            assertEquals(view, Handle.fromBytes(yonder, good));
            assertNotEquals(mine.handle(), view);
            assertEquals(OptionalLong.empty(), view.byteSize());

            for (int length : new int[] {0, 5, Handle.BYTES - 1, Handle.BYTES + 1}) {
                assertFailsSaying(
                        INVALID_ARGUMENT,
                        "80 bytes, not " + length,
                        () -> Handle.fromBytes(yonder, Arrays.copyOf(good, length)));
            }
            for (int bit = 0; bit < Byte.SIZE * good.length; bit++) {
                byte[] bad = good.clone();
                bad[bit / Byte.SIZE] ^= (byte) (1 << (bit % Byte.SIZE));
                String reason = bit < 32 ? "not a handle" : bit < 48 ? "reads version 2" : "damaged";
                assertFailsSaying(INVALID_ARGUMENT, reason, () -> Handle.fromBytes(yonder, bad));
            }
        }
    }
}
