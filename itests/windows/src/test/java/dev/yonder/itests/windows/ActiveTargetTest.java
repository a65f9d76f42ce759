package dev.yonder.itests.windows;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.ErrorCode.WRONG_EPOCH;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.Group;
import dev.yonder.Pieces;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.stream.IntStream;

class ActiveTargetTest {
    @Scenario(ranks = 5)
    void shouldExchangeHalosWithPostStartCompleteAndWait(Rank rank) {
        long size = 20_000;
        Group neighbours = rank.communicator().group(rank.previous(), rank.next());
        try (Window window = Window.allocate(rank.communicator(), 2 * size)) {
            for (long round = 0; round < 30; round++) {
                MemorySegment mine = Bytes.random(round * 5 + rank.id(), size);
                try (Exposure _ = window.post(neighbours);
                        Epoch _ = window.start(neighbours)) {
                    window.put(mine, rank.next(), 0);
                    window.put(mine, rank.previous(), size);
                    assertFails(WRONG_EPOCH, () -> window.put(mine, (rank.id() + 2) % 5, 0));
                }
                assertSameBytes(
                        Bytes.random(round * 5 + rank.previous(), size),
                        window.memory().asSlice(0, size),
                        "left");
                assertSameBytes(
                        Bytes.random(round * 5 + rank.next(), size),
                        window.memory().asSlice(size),
                        "right");
            }
        }
    }

    @Scenario
    void shouldAccumulatePiecesFromEveryOrigin(Rank rank) {
        Pieces column = Pieces.strided(3, 8, 8, 16);
        Pieces overlapping = Pieces.listed(new long[] {0, 16}, new long[] {0, 0}, new long[] {8, 8});
        for (Exposed.Kind kind : Exposed.Kind.values()) {
            try (Exposed exposed = Exposed.open(rank, kind, 48)) {
                Window window = exposed.window();
                MemorySegment source = longs(1, 2, 3);
                long at = exposed.base(0);
                assertFails(WRONG_EPOCH, () -> window.accumulate(source, column, INT64, SUM, 0, at));
                try (Exposure _ = window.post(window.group());
                        Epoch _ = window.start(window.group())) {
                    assertFails(INVALID_ARGUMENT, () -> window.accumulate(source, column, INT64, SUM, 0, at + 4));
                    assertFails(OUT_OF_BOUNDS, () -> window.accumulate(source, column, INT64, SUM, 0, at + 16));
                    window.accumulate(source, column, INT64, SUM, 0, at + 8);
                    window.accumulate(source, overlapping, INT64, SUM, 0, at);
                }
                assertSameBytes(
                        rank.id() == 0 ? longs(12, 3, 0, 6, 0, 9) : Bytes.zeros(48), exposed.memory(), kind.toString());
            }
        }
    }

    @Scenario(ranks = 2)
    void shouldWakeEveryThreadThatClosesAnExposure(Rank rank) {
        Group other = rank.communicator().group(rank.next());
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            Exposure exposure = window.post(other);
            Runnable closer = () -> {
                exposure.close();
                assertEquals(5, longAt(window.memory(), 0));
            };
            Task first = Task.start(closer).awaitParked();
            Task second = Task.start(closer).awaitParked();
            assertFalse(exposure.test());
            rank.barrier();
            try (Epoch _ = window.start(other)) {
                window.put(longs(5), rank.next(), 0);
            }
            first.join();
            second.join();
            assertTrue(exposure.test());
        }
    }

    @Scenario
    void shouldStartOnlyOnceEveryTargetHasPosted(Rank rank) {
        Communicator all = rank.communicator();
        try (Window window = Window.allocate(all, 8)) {
            Exposure early = rank.id() == 1 ? window.post(all.group(0)) : null;
            rank.barrier();
            Task origin = rank.id() == 0
                    ? Task.start(() -> {
                                try (Epoch _ = window.start(all.group(1, 2))) {
                                    assertEquals(7, window.fetchAndAdd(2, 0, 1));
                                }
                            })
                            .awaitParked()
                    : null;
            rank.barrier();
            switch (rank.id()) {
                case 0 -> origin.join();
                case 1 -> early.close();
                default -> {
                    window.memory().copyFrom(longs(7));
                    window.post(all.group(0)).close();
                    assertEquals(8, longAt(window.memory(), 0));
                }
            }
        }
    }

    @Scenario
    void shouldEndAnExposureByTestOnlyWhenEveryOriginHasCompleted(Rank rank) {
        Communicator all = rank.communicator();
        try (Window window = Window.allocate(all, 8)) {
            Exposure exposure = rank.id() == 0 ? window.post(all.group(1, 2)) : null;
            for (int origin = 1; origin <= 2; origin++) {
                assertFalse(rank.id() == 0 && exposure.test());
                rank.barrier();
                if (rank.id() == origin) {
                    try (Epoch _ = window.start(all.group(0))) {
                        window.accumulate(longs(origin), INT64, SUM, 0, 0);
                    }
                }
                rank.barrier();
            }
            if (rank.id() == 0) {
                Await.until("test() succeeds", exposure::test);
                assertEquals(3, longAt(window.memory(), 0));
                window.post(all.group()).close();
                exposure.close();
            }
        }
    }

    @Scenario
    void shouldPairAnUncheckedStartWithItsPost(Rank rank) {
        Group origin = rank.communicator().group(rank.previous());
        Group target = rank.communicator().group(rank.next());
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            try (Exposure _ = window.post(origin)) {
                rank.barrier();
                try (Epoch _ = window.startUnchecked(target)) {
                    window.put(longs(6), rank.next(), 0);
                }
            }
            assertEquals(6, longAt(window.memory(), 0));

            // That post is used up, so the next start waits for a new one.
            Task next = Task.start(() -> window.start(target).close()).awaitParked();
            rank.barrier();
            window.post(origin).close();
            next.join();
        }
    }

    @Scenario
    void shouldAllowEmptyGroupsAndTheRankItself(Rank rank) {
        Communicator all = rank.communicator();
        try (Window window = Window.allocate(all, 8)) {
            try (Exposure exposure = window.post(all.group());
                    Epoch _ = window.start(all.group())) {
                assertTrue(exposure.test());
            }
            try (Exposure _ = window.post(window.group());
                    Epoch _ = window.start(window.group())) {
                IntStream.range(0, 3).forEach(target -> window.accumulate(longs(1), INT64, SUM, target, 0));
            }
            assertEquals(3, longAt(window.memory(), 0));
        }
    }

    @Scenario
    void shouldTranslateAGroupFromAnotherCommunicator(Rank rank) {
        Communicator all = rank.communicator();
        Optional<Communicator> pair = all.subset(all.group(2, 0));
        if (pair.isEmpty()) {
            return;
        }
        Group other = all.group(2 - rank.id());
        try (Window window = Window.allocate(pair.get(), 8)) {
            assertFails(INVALID_ARGUMENT, () -> window.post(all.group(1)));
            assertFails(INVALID_ARGUMENT, () -> window.start(all.group(1)));
            try (Exposure _ = window.post(other);
                    Epoch _ = window.start(other)) {
                window.put(longs(10 + rank.id()), 1 - pair.get().rank(), 0);
            }
            assertEquals(12 - rank.id(), longAt(window.memory(), 0));
        }
    }

    @Scenario(ranks = 5)
    void shouldCompleteEveryRanksOperationsAtAFence(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 5 * 8)) {
            for (long round = 1; round <= 40; round++) {
                window.fence();
                for (int target = 0; target < 5; target++) {
                    window.put(longs(round * (rank.id() + 1)), target, rank.id() * 8L);
                }
                window.fence();
                assertSameBytes(
                        longs(round, 2 * round, 3 * round, 4 * round, 5 * round), window.memory(), "round " + round);
            }
        }
    }

    @Scenario
    void shouldLetALockOrStartFollowAFenceThatNoOperationFollowed(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            window.fence();
            try (Epoch _ = window.lock(EXCLUSIVE, rank.next())) {
                window.fetchAndAdd(rank.next(), 0, 1);
                assertFails(WRONG_EPOCH, () -> window.fetchAndAdd(rank.previous(), 0, 1));
            }
            assertFails(WRONG_EPOCH, () -> window.fetchAndAdd(rank.next(), 0, 1));

            window.fence();
            try (Exposure _ = window.post(window.group());
                    Epoch _ = window.start(window.group())) {
                assertEquals(1, window.fetchAndAdd(rank.next(), 0, 1));
            }
            assertFails(WRONG_EPOCH, () -> window.fetchAndAdd(rank.next(), 0, 1));
        }
    }

    @Scenario
    void shouldRefuseToMixKindsOfEpoch(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            Group all = window.group();
            try (Epoch _ = window.lock(SHARED, rank.next())) {
                assertFails(WRONG_EPOCH, () -> window.start(all));
                assertFails(WRONG_EPOCH, window::fence);
                window.fetchAndAdd(rank.next(), 0, 1);
            }
            rank.barrier();
            try (Exposure _ = window.post(all);
                    Epoch _ = window.start(all)) {
                assertFails(WRONG_EPOCH, () -> window.post(all));
                assertFails(WRONG_EPOCH, () -> window.start(all));
                assertFails(WRONG_EPOCH, () -> window.lock(SHARED, 0));
                assertFails(WRONG_EPOCH, window::lockAll);
                assertFails(WRONG_EPOCH, window::fence);
                window.fetchAndAdd(rank.next(), 0, 1);
            }
            window.fence();
            window.put(Bytes.zeros(1), rank.next(), 4);
            assertFails(WRONG_EPOCH, () -> window.lock(SHARED, 0));
            assertFails(WRONG_EPOCH, window::lockAll);
            assertFails(WRONG_EPOCH, () -> window.start(all));
            assertFails(WRONG_EPOCH, () -> window.post(all));
            window.fence();
            assertEquals(2, longAt(window.memory(), 0));
        }
    }
}
