package dev.yonder.itests.windows;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.ALREADY_LOCKED;
import static dev.yonder.ErrorCode.INTERRUPTED;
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

import dev.yonder.harness.Await;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

class LockTest {
    private static final Duration BRIEFLY = Duration.ofMillis(20);

    /** Loses updates unless the lock excludes, and unless unlocking completes the put. */
    private static void incrementUnderLock(Window window, int target) {
        try (Epoch epoch = window.lock(EXCLUSIVE, target)) {
            assertFalse(epoch.previousHolderFailed());
            MemorySegment counter = longs(0);
            window.get(counter, target, 0);
            window.flush(target);
            Thread.yield();
            window.put(longs(longAt(counter, 0) + 1), target, 0);
        }
    }

    @Scenario(ranks = 5)
    void shouldExcludeRanks(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            for (int i = 0; i < 100; i++) {
                incrementUnderLock(window, i % 2);
            }
            rank.barrier();
            assertEquals(rank.id() < 2 ? 250 : 0, longAt(window.memory(), 0));
        }
    }

    @Scenario
    void shouldExcludePlatformAndVirtualThreadsOfAllRanks(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            IntConsumer work = _ -> IntStream.range(0, 5).forEach(_ -> incrementUnderLock(window, 0));
            Task.inParallel(Thread.ofPlatform(), 4, work);
            Task.inParallel(Thread.ofVirtual(), 40, work);
            rank.barrier();
            assertEquals(rank.id() == 0 ? 3 * 44 * 5 : 0, longAt(window.memory(), 0));
        }
    }

    @Scenario(ranks = 5)
    void shouldNeverShowReadersHalfAWrite(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 16)) {
            for (long i = 0; i < 60; i++) {
                if ((i + rank.id()) % 3 == 0) {
                    try (Epoch _ = window.lock(EXCLUSIVE, 0)) {
                        window.putAsync(longs(i * 5 + rank.id()), 0, 0).await();
                        Thread.yield();
                        window.put(longs(i * 5 + rank.id()), 0, 8);
                    }
                } else {
                    MemorySegment pair = longs(0, 0);
                    try (Epoch _ = i % 2 == 0 ? window.lock(SHARED, 0) : window.lockAll()) {
                        window.get(pair, 0, 0);
                    }
                    assertEquals(longAt(pair, 0), longAt(pair, 8));
                }
            }
        }
    }

    @Scenario(ranks = 2)
    void shouldHoldTheLockUntilALongGetHasLeftTheTarget(Rank rank) {
        long size = 4 << 20;
        MemorySegment copy = MemorySegment.ofArray(new long[(int) size / 8]);
        try (Window window = Window.allocate(rank.communicator(), size)) {
            Epoch reader = rank.id() == 1 ? window.lock(SHARED, 0) : null;
            rank.barrier();
            Task writer = rank.id() == 0
                    ? Task.start(() -> {
                                try (Epoch _ = window.lock(EXCLUSIVE, 0)) {
                                    window.put(longs(1), 0, size - 8);
                                }
                            })
                            .awaitParked()
                    : null;
            rank.barrier();
            if (rank.id() == 1) {
                window.get(copy, 0, 0);
                reader.close();
                assertEquals(0, longAt(copy, size - 8));
            } else {
                writer.join();
            }
        }
    }

    @Scenario
    void shouldHoldNoLaterLockWhileLockAllWaitsForAnEarlierOne(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            List<Task> waiters = new ArrayList<>();
            whileRankTwoHolds(rank, () -> window.lock(EXCLUSIVE, 1), () -> {
                if (rank.id() == 0) {
                    waiters.add(Task.start(() -> window.lockAll().close()).awaitParked());
                }
                rank.barrier();
                assertTrue(canLock(window, EXCLUSIVE, 2, Await.DEADLINE));
            });
            waiters.forEach(Task::join);
        }
    }

    @Scenario
    void shouldConflictOnlyWhereALockIsExclusive(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            for (LockType held : LockType.values()) {
                for (LockType wanted : LockType.values()) {
                    boolean compatible = held == SHARED && wanted == SHARED;
                    Runnable attempt = () -> assertEquals(
                            compatible,
                            canLock(window, wanted, 0, compatible ? Await.DEADLINE : BRIEFLY),
                            wanted + " beside " + held);
                    whileRankTwoHolds(
                            rank,
                            () -> window.lock(held, 0),
                            () -> Task.start(attempt).join());
                }
            }
            assertTrue(canLock(window, EXCLUSIVE, 0, Await.DEADLINE), "an attempt that gave up left its mark");
        }
    }

    private static void whileRankTwoHolds(Rank rank, Supplier<Epoch> lock, Runnable everyRank) {
        try (Epoch _ = rank.id() == 2 ? lock.get() : null) {
            rank.barrier();
            everyRank.run();
            rank.barrier();
        }
        rank.barrier();
    }

    private static boolean canLock(Window window, LockType type, int target, Duration timeout) {
        Optional<Epoch> epoch = window.tryLock(type, target, timeout);
        epoch.ifPresent(Epoch::close);
        return epoch.isPresent();
    }

    @Scenario
    void shouldAskOnceEvenWithNoTimeToWait(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            for (int i = 0; i < 20; i++) {
                assertTrue(canLock(window, EXCLUSIVE, rank.next(), Duration.ZERO), "attempt " + i + " on a free lock");
            }
        }
    }

    @Scenario
    void shouldHoldASharedLockOnEveryRankAfterLockAll(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            whileRankTwoHolds(rank, window::lockAll, () -> {
                for (int target = 0; rank.id() != 2 && target < 3; target++) {
                    assertFalse(canLock(window, EXCLUSIVE, target, Duration.ZERO));
                    assertTrue(canLock(window, SHARED, target, Await.DEADLINE));
                }
            });
        }
    }

    @Scenario
    void shouldTakeNoLockInAnUncheckedEpochYetCompleteItsOperations(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 16)) {
            try (Epoch _ = window.lockUnchecked(EXCLUSIVE, rank.next())) {
                window.put(longs(1), rank.next(), 0);
                assertFails(WRONG_EPOCH, () -> window.put(longs(1), rank.previous(), 0));
                assertFails(ALREADY_LOCKED, () -> window.lock(SHARED, rank.next()));
            }
            rank.barrier();
            try (Epoch _ = window.lockAllUnchecked()) {
                IntStream.range(0, 3).forEach(target -> window.accumulate(longs(1), INT64, SUM, target, 8));
            }
            rank.barrier();
            assertSameBytes(longs(1, 3), window.memory(), "after both epochs");
            assertTrue(canLock(window, EXCLUSIVE, rank.next(), Duration.ZERO));
        }
    }

    @Scenario
    void shouldTellAThreadThatItHoldsTheLockAlready(Rank rank) {
        int target = rank.next();
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            for (LockType held : LockType.values()) {
                try (Epoch _ = window.lock(held, target)) {
                    assertFails(ALREADY_LOCKED, () -> window.lock(SHARED, target));
                    assertFails(ALREADY_LOCKED, () -> window.lock(EXCLUSIVE, target));
                    assertFails(ALREADY_LOCKED, () -> window.tryLock(EXCLUSIVE, target, Duration.ZERO));
                    assertFails(ALREADY_LOCKED, window::lockAll);
                    window.fetchAndAdd(target, 0, 1);
                }
            }
            rank.barrier();
            try (Epoch _ = window.lockAll()) {
                assertFails(ALREADY_LOCKED, () -> window.lock(SHARED, target));
                assertFails(ALREADY_LOCKED, window::lockAll);
                assertEquals(2, window.fetchAndAdd(target, 0, 0));
            }
            rank.barrier();
            assertTrue(canLock(window, EXCLUSIVE, target, Duration.ZERO), "a refused call left a lock behind");
        }
    }

    @Scenario
    void shouldLetAnyThreadUseAndCloseAnEpoch(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            Epoch first = window.lock(EXCLUSIVE, rank.next());
            Task.startVirtual(() -> window.put(longs(4), rank.next(), 0)).join();
            Task.start(first::close).join();
            assertFails(WRONG_EPOCH, () -> window.put(longs(5), rank.next(), 0));
            try (Epoch _ = window.lock(EXCLUSIVE, rank.next())) {
                first.close();
                assertEquals(4, window.fetchAndAdd(rank.next(), 0, 0), "a second close() ends no later epoch");
            }
        }
    }

    @Scenario
    void shouldKeepTheEpochOpenUntilTheLastSharingThreadUnlocks(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8);
                Epoch _ = window.lock(SHARED, rank.next())) {
            Task.start(() -> window.lock(SHARED, rank.next()).close()).join();
            assertEquals(0, window.fetchAndAdd(rank.next(), 0, 1));
            rank.barrier();
            assertFalse(canLock(window, EXCLUSIVE, rank.previous(), Duration.ZERO));
            rank.barrier();
        }
    }

    @Scenario
    void shouldKeepLocksOfTargetsAndWindowsApart(Rank rank) {
        try (Window one = Window.allocate(rank.communicator(), 8);
                Window other = Window.allocate(rank.communicator(), 8);
                Epoch _ = one.lock(EXCLUSIVE, rank.next());
                Epoch _ = other.lock(EXCLUSIVE, rank.previous())) {
            rank.barrier();
            assertFails(WRONG_EPOCH, () -> other.fetchAndAdd(rank.next(), 0, 1));
            assertEquals(0, one.fetchAndAdd(rank.next(), 0, 1));
            assertEquals(0, other.fetchAndAdd(rank.previous(), 0, 1));
        }
    }

    @Scenario
    void shouldQueueReadersBehindAWaitingWriter(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            Epoch reader = rank.id() == 0 ? window.lock(SHARED, 0) : null;
            rank.barrier();
            Task writer = rank.id() == 1 ? Task.start(() -> incrementUnderLock(window, 0)) : null;
            if (rank.id() == 2) {
                Await.until("a new reader has to wait", () -> !canLock(window, SHARED, 0, Duration.ZERO));
            }
            rank.barrier();
            switch (rank.id()) {
                case 0 -> reader.close();
                case 1 -> writer.join();
                default -> {
                    try (Epoch _ = window.lock(SHARED, 0)) {
                        assertEquals(1, window.fetchAndAdd(0, 0, 0));
                    }
                }
            }
        }
    }

    @Scenario
    void shouldServeRanksAndThreadsInTheOrderInWhichTheyAsked(Rank rank) {
        int[] askers = {2, 1, 1, 0, 2, 1, 0};
        try (Window window = Window.allocate(rank.communicator(), 8);
                Window other = Window.dynamic(rank.communicator())) {
            incrementUnderLock(window, rank.next());
            incrementUnderLock(window, rank.previous());
            rank.barrier();
            List<Task> waiters = new ArrayList<>();
            whileRankTwoHolds(rank, () -> window.lock(EXCLUSIVE, 0), () -> {
                for (int turn = 0; turn < askers.length; turn++) {
                    long place = 2L + turn;
                    if (askers[turn] == rank.id()) {
                        waiters.add(
                                Task.start(() -> assertServedAs(place, window)).awaitParked());
                        // A round trip on the same route, behind the request.
                        other.lock(SHARED, 0).close();
                    }
                    rank.barrier();
                }
            });
            waiters.forEach(Task::join);
        }
    }

    @Scenario(
            ranks = 2,
            on = {Configuration.SHM, Configuration.TCP})
    void shouldServeMoreThreadsThanTheQueueHolds(Rank rank) {
        int threads = 2500;
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            List<Task> waiters = new ArrayList<>();
            try (Epoch _ = rank.id() == 0 ? window.lock(EXCLUSIVE, 0) : null) {
                rank.barrier();
                while (waiters.size() < threads) {
                    waiters.add(Task.startVirtual(() -> incrementUnderLock(window, 0)));
                }
                waiters.forEach(Task::awaitParked);
                rank.barrier();
            }
            waiters.forEach(Task::join);
            rank.barrier();
            assertEquals(rank.id() == 0 ? 2 * threads : 0, longAt(window.memory(), 0));
        }
    }

    private static void assertServedAs(long place, Window window) {
        try (Epoch _ = window.lock(EXCLUSIVE, 0)) {
            assertEquals(place, window.fetchAndAdd(0, 0, 1));
        }
    }

    @Scenario
    void shouldWithdrawTheRequestOfAnInterruptedWaiter(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            whileRankTwoHolds(rank, () -> window.lock(EXCLUSIVE, 1), () -> {
                for (Supplier<Epoch> lock :
                        List.<Supplier<Epoch>>of(() -> window.lock(EXCLUSIVE, 1), window::lockAll)) {
                    Task waiter = Task.start(() -> {
                        assertFails(INTERRUPTED, lock::get);
                        assertTrue(Thread.interrupted());
                    });
                    waiter.awaitParked().thread().interrupt();
                    waiter.join();
                }
            });
            assertFails(WRONG_EPOCH, () -> window.fetchAndAdd(0, 0, 1));
            for (int target = 0; target < 3; target++) {
                assertTrue(canLock(window, EXCLUSIVE, target, Await.DEADLINE));
            }
        }
    }

    @Scenario
    void shouldStayExclusiveWhenGrantsRaceWithTimeouts(Rank rank) {
        SplittableRandom random = new SplittableRandom(rank.id());
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            for (int i = 0; i < 200; i++) {
                window.tryLock(EXCLUSIVE, 0, Duration.ofNanos(random.nextLong(300_000)))
                        .ifPresent(epoch -> {
                            try (epoch) {
                                assertEquals(0, window.fetchAndAdd(0, 0, 1));
                                Thread.yield();
                                assertEquals(1, window.fetchAndAdd(0, 0, -1));
                            }
                        });
            }
            assertTrue(canLock(window, EXCLUSIVE, 0, Await.DEADLINE));
        }
    }
}
