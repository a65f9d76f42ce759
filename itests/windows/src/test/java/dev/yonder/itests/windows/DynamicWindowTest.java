package dev.yonder.itests.windows;

import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.ErrorCode.UNSUPPORTED;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Pieces;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import dev.yonder.window.WindowKind;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

class DynamicWindowTest {
    @Scenario
    void shouldReachEachOfThousandsOfAttachments(Rank rank) {
        int count = 3000;
        try (Arena arena = Arena.ofShared();
                Window window = Window.dynamic(rank.communicator())) {
            assertEquals(WindowKind.DYNAMIC, window.kind());
            assertEquals(0, window.memory().byteSize() + window.byteSize(rank.next()));
            List<MemorySegment> regions = IntStream.range(0, count)
                    .mapToObj(i -> arena.allocate(8 + i % 100, 8))
                    .toList();
            long[] mine = regions.stream().mapToLong(window::attach).toArray();
            assertEquals(
                    count,
                    LongStream.of(mine)
                            .filter(offset -> offset % 64 == 0)
                            .distinct()
                            .count());
            long[] offsets = new long[3 * count];
            rank.communicator().allgather(longs(mine), longs(offsets));

            window.fence();
            for (int i = 0; i < count; i++) {
                window.put(Bytes.random(i, 8 + i % 100), rank.next(), offsets[rank.next() * count + i]);
            }
            window.fence();
            for (int i = 0; i < count; i++) {
                assertSameBytes(Bytes.random(i, 8 + i % 100), regions.get(i), "attachment " + i);
            }
        }
    }

    @Scenario
    void shouldRefuseADetachedOffsetAtTheCallAndNeverReuseIt(Rank rank) {
        try (Arena arena = Arena.ofShared();
                Window window = Window.dynamic(rank.communicator());
                Epoch _ = window.lockAll()) {
            MemorySegment region = arena.allocate(64, 8);
            Set<Long> used = new HashSet<>();
            for (long round = 0; round < 5; round++) {
                long offset = rank.communicator().allgather(window.attach(region))[rank.next()];
                assertTrue(used.add(offset), "offset " + offset + " came twice");
                assertEquals(round, window.fetchAndAdd(rank.next(), offset, 1));
                rank.barrier();
                window.detach(region);
                rank.barrier();
                assertFails(OUT_OF_BOUNDS, () -> window.put(longs(-1), rank.next(), offset));
                assertFails(OUT_OF_BOUNDS, () -> window.fetchAndAdd(rank.next(), offset, 1));
            }
        }
    }

    @Scenario
    void shouldKeepAnOperationWithinOneAttachment(Rank rank) {
        try (Arena arena = Arena.ofShared();
                Window window = Window.dynamic(rank.communicator())) {
            MemorySegment both = arena.allocate(128, 64);
            long first = rank.communicator().allgather(window.attach(both.asSlice(0, 64)))[rank.next()];
            long second = rank.communicator().allgather(window.attach(both.asSlice(64)))[rank.next()];
            window.fence();
            assertFails(OUT_OF_BOUNDS, () -> window.put(Bytes.random(1, 65), rank.next(), first));
            assertFails(
                    OUT_OF_BOUNDS,
                    () -> window.put(
                            longs(1, 1),
                            Pieces.strided(2, 8, 8, Math.abs(second - first)),
                            rank.next(),
                            Math.min(first, second)));
            window.fence();
            assertZero(both, "both attachments");
        }
    }

    @Scenario(ranks = 2)
    void shouldRefuseBadAttachments(Rank rank) {
        try (Arena arena = Arena.ofShared();
                Arena confined = Arena.ofConfined();
                Window window = Window.dynamic(rank.communicator());
                Window allocated = Window.allocate(rank.communicator(), 8)) {
            MemorySegment region = arena.allocate(256);
            window.attach(region.asSlice(64, 64));
            assertFails(INVALID_ARGUMENT, () -> window.attach(region.asSlice(64, 64)));
            assertFails(INVALID_ARGUMENT, () -> window.attach(region.asSlice(127, 10)));
            assertFails(INVALID_ARGUMENT, () -> window.attach(region));
            assertFails(INVALID_ARGUMENT, () -> window.attach(Bytes.zeros(8)));
            assertFails(INVALID_ARGUMENT, () -> window.attach(confined.allocate(8)));
            assertFails(INVALID_ARGUMENT, () -> window.detach(region.asSlice(128)));
            assertFails(UNSUPPORTED, () -> allocated.attach(region));
            assertFails(UNSUPPORTED, () -> allocated.detach(region));
            assertFails(UNSUPPORTED, () -> window.memoryOf(0));
            window.detach(region.asSlice(64, 64));
            assertFails(INVALID_ARGUMENT, () -> window.detach(region.asSlice(64, 64)));
        }
    }

    @Scenario
    void shouldServeAReadOnlyAttachmentAndRefuseWritesToIt(Rank rank) throws IOException {
        try (Arena arena = Arena.ofShared();
                Window window = Window.dynamic(rank.communicator());
                Epoch _ = window.lockAll()) {
            MemorySegment file = Buffers.mapReadOnly(rank, Bytes.random(rank.id(), 100_000), arena);
            long offset = rank.communicator().allgather(window.attach(file))[rank.next()];
            assertFails(INVALID_ARGUMENT, () -> window.put(longs(1), rank.next(), offset));
            assertFails(INVALID_ARGUMENT, () -> window.fetchAndAdd(rank.next(), offset, 1));
            MemorySegment fetched = Bytes.zeros(100_000);
            window.getAsync(fetched, rank.next(), offset).await();
            assertSameBytes(Bytes.random(rank.next(), 100_000), fetched, "the file");
        }
    }

    @Scenario
    void shouldLoseNoUpdateWhileOtherRegionsComeAndGo(Rank rank) {
        try (Exposed steady = Exposed.open(rank, Exposed.Kind.DYNAMIC, 8);
                Epoch _ = steady.window().lockAll()) {
            Window window = steady.window();
            Task churn = Task.start(() -> {
                List<MemorySegment> regions = IntStream.range(0, 1000)
                        .mapToObj(_ -> steady.arena().allocate(32))
                        .toList();
                regions.forEach(window::attach);
                regions.forEach(window::detach);
            });
            long added = 0;
            while (!churn.isDone() || added < 100) {
                assertEquals(added++, window.fetchAndAdd(rank.next(), steady.base(rank.next()), 1));
            }
            churn.join();
            assertEquals(rank.communicator().allgather(added)[rank.previous()], longAt(steady.memory(), 0));
        }
    }

    @Scenario
    void shouldLetNoPeerTouchARegionOnceDetachReturns(Rank rank) {
        MemorySegment ones = Bytes.zeros(300_000).fill((byte) 1);
        try (Arena plain = Arena.ofShared();
                Arena yonders = rank.yonder().newArena();
                Window window = Window.dynamic(rank.communicator());
                Epoch _ = window.lockAll()) {
            for (int round = 0; round < 10; round++) {
                MemorySegment region = (round % 2 == 0 ? plain : yonders).allocate(ones.byteSize(), 8);
                long offset = rank.communicator().allgather(window.attach(region))[0];
                if (rank.id() == 0) {
                    Await.until("a put arrives", () -> region.get(JAVA_BYTE, 0) == 1);
                    window.detach(region);
                    region.fill((byte) 0);
                } else {
                    assertFails(OUT_OF_BOUNDS, () -> {
                        while (true) {
                            window.putAsync(ones, 0, offset).await();
                        }
                    });
                }
                rank.barrier();
                assertZero(region, "the detached region in round " + round);
            }
        }
    }
}
