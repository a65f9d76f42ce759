package dev.yonder.itests.windows;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicReference;

/** Who hears of a lost operation. Rank 0 is the origin, what it sends to rank 1 is lost, and rank 2 is sound. */
class LossTest {
    private static Window losingOnRankOne(Rank rank) {
        Arena arena = rank.id() == 1 ? Arena.ofShared() : Arena.ofAuto();
        Window window = Window.over(rank.communicator(), arena.allocate(8, 8));
        if (rank.id() == 1) {
            arena.close();
        }
        rank.barrier();
        return window;
    }

    private static void onAnotherThread(Runnable work) {
        Task.start(work).join();
    }

    @Scenario
    void shouldThrowFromEveryFlushAndFromTheEndOfTheThreadsOwnEpoch(Rank rank) {
        try (Window window = losingOnRankOne(rank)) {
            if (rank.id() == 0) {
                Epoch mine = window.lock(SHARED, 1);
                AtomicReference<Epoch> others = new AtomicReference<>();
                onAnotherThread(() -> others.set(window.lock(SHARED, 1)));
                window.put(longs(1), 1, 0);
                onAnotherThread(() -> assertFails(CLOSED, () -> window.flush(1)));
                others.get().close();
                assertFails(CLOSED, () -> window.flush(1));
                assertFails(CLOSED, () -> window.flushLocal(1));
                assertFails(CLOSED, window::flushAll);
                assertFails(CLOSED, mine::close);
                try (Epoch _ = window.lock(SHARED, 1)) {
                    window.flush(1);
                }
            }
        }
    }

    @Scenario
    void shouldThrowFromEveryEpochThatAThreadWithNoneOfItsOwnMayHaveUsed(Rank rank) {
        try (Window window = losingOnRankOne(rank)) {
            if (rank.id() == 0) {
                Epoch all = window.lockAll();
                AtomicReference<Epoch> one = new AtomicReference<>();
                onAnotherThread(() -> one.set(window.lock(SHARED, 1)));
                onAnotherThread(() -> window.put(longs(1), 1, 0));
                assertFails(CLOSED, one.get()::close);
                window.put(longs(2), 2, 0);
                window.flush(2);
                assertFails(CLOSED, window::flushAll);
                assertFails(CLOSED, all::close);
            }
        }
    }

    @Scenario
    void shouldThrowForARequestUntilTheRequestHasReportedIt(Rank rank) {
        try (Window window = losingOnRankOne(rank)) {
            if (rank.id() == 0) {
                try (Epoch _ = window.lock(SHARED, 1)) {
                    Request<Void> first = window.putAsync(longs(1), 1, 0);
                    Request<Void> second = window.getAsync(longs(1), 1, 0);
                    assertFails(CLOSED, first::await);
                    assertFails(CLOSED, first::await);
                    assertFails(CLOSED, () -> window.flush(1));
                    assertFails(CLOSED, second::await);
                    assertFails(CLOSED, () -> window.fetchAndAdd(1, 0, 1));
                    window.flush(1);
                }
                Epoch epoch = window.lock(SHARED, 1);
                assertEquals(0, Request.awaitAny(List.of(window.putAsync(longs(1), 1, 0))));
                assertFails(CLOSED, epoch::close);
            }
        }
    }

    @Scenario
    void shouldThrowFromTheFenceOfTheOriginAndOfTheTarget(Rank rank) {
        try (Window window = losingOnRankOne(rank)) {
            window.fence();
            if (rank.id() == 0) {
                window.put(longs(1), 1, 0);
                window.put(longs(2), 2, 0);
                onAnotherThread(() -> assertFails(CLOSED, window::flushAll));
            }
            switch (rank.id()) {
                case 0 -> assertFails(CLOSED, window::fence);
                case 1 -> assertLostFromRankZero(assertFails(CLOSED, window::fence));
                default -> {
                    window.fence();
                    assertEquals(2, longAt(window.memory(), 0));
                }
            }
            window.fence();
        }
    }

    private static void assertLostFromRankZero(YonderException failure) {
        assertEquals(OptionalInt.of(0), failure.peer());
        assertTrue(failure.getMessage().contains("origin 0"), failure::getMessage);
    }

    @Scenario
    void shouldThrowFromTheExposureThatLostAnOperationAndFromNoOther(Rank rank) {
        Communicator members = rank.communicator();
        try (Window window = losingOnRankOne(rank)) {
            if (rank.id() == 0) {
                Epoch epoch = window.start(members.group(1, 2));
                window.put(longs(1), 1, 0);
                assertFails(CLOSED, epoch::close);
                try (Epoch _ = window.start(members.group(1, 2))) {
                    assertFails(CLOSED, window.putAsync(longs(1), 1, 0)::await);
                }
                window.start(members.group(1, 2)).close();
            } else if (rank.id() == 1) {
                assertLostFromRankZero(assertFails(CLOSED, window.post(members.group(0))::close));
                Exposure tested = window.post(members.group(0));
                assertFails(CLOSED, () -> Await.until("the exposure ends", tested::test));
                assertFails(CLOSED, tested::test);
                window.post(members.group(0)).close();
            } else {
                for (int i = 0; i < 3; i++) {
                    window.post(members.group(0)).close();
                }
            }
        }
    }

    @Scenario
    void shouldThrowFromTheWindowsCloseWhatNoEpochsEndHasReported(Rank rank) {
        for (boolean fenced : new boolean[] {false, true}) {
            Window window = losingOnRankOne(rank);
            if (fenced) {
                window.fence();
            } else {
                Epoch _ = window.lockAll();
            }
            if (rank.id() == 0) {
                window.put(longs(1), 1, 0);
                assertFails(CLOSED, window::flushAll);
                assertFails(CLOSED, window::close);
            } else {
                window.close();
            }
        }
    }
}
