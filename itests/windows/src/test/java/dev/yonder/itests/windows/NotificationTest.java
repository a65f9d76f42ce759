package dev.yonder.itests.windows;

import static dev.yonder.ErrorCode.COLLECTIVE_MISMATCH;
import static dev.yonder.ErrorCode.INTERRUPTED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.LIMIT_EXCEEDED;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Pieces;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Notification;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

class NotificationTest {
    private static final int KEPT = 65_536;

    @Scenario
    void shouldNotifyOnlyOnceTheBytesAreVisible(Rank rank) {
        long[] sizes = {0, 8, 129, 70_000, (4 << 20) + 1};
        for (Exposed.Kind kind : Exposed.Kind.values()) {
            try (Exposed exposed = Exposed.open(rank, kind, 5 << 20);
                    Epoch _ = exposed.window().lockAll()) {
                long at = 1;
                for (long size : sizes) {
                    MemorySegment data = Bytes.random(size, size);
                    exposed.window().putAndNotify(data, rank.next(), exposed.base(rank.next()) + at, -size);
                    assertEquals(
                            new Notification(rank.previous(), exposed.base(rank.id()) + at, size, -size),
                            exposed.window().awaitNotification(rank.previous()));
                    assertSameBytes(data, exposed.memory().asSlice(at, size), kind + ", " + size + " bytes");
                    at += size;
                }
            }
        }
    }

    @Scenario
    void shouldNotifyOnceAllPiecesAreVisible(Rank rank) {
        Pieces column = Pieces.strided(3, 8, 8, 16);
        for (Exposed.Kind kind : Exposed.Kind.values()) {
            try (Exposed exposed = Exposed.open(rank, kind, 48);
                    Epoch _ = exposed.window().lockAll()) {
                Window window = exposed.window();
                long at = exposed.base(rank.next()) + 8;
                assertFails(OUT_OF_BOUNDS, () -> window.putAndNotify(longs(4, 5, 6), column, rank.next(), at + 8, 1));
                window.putAndNotify(longs(1, 2, 3), column, rank.next(), at, 2);
                assertEquals(
                        new Notification(rank.previous(), exposed.base(rank.id()) + 8, 24, 2),
                        window.awaitNotification(rank.previous()));
                assertSameBytes(longs(0, 1, 0, 2, 0, 3), exposed.memory(), kind.toString());
            }
        }
    }

    @Scenario
    void shouldWaitForOneOriginUpToTheTimeout(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8);
                Epoch _ = window.lockAll()) {
            List<Task> waiters = Stream.generate(() -> Task.start(() -> assertEquals(
                                    Optional.of(new Notification(rank.previous(), 0, 8, 3)),
                                    window.awaitNotification(rank.previous(), Await.DEADLINE)))
                            .awaitParked())
                    .limit(2)
                    .toList();
            assertEquals(Optional.empty(), window.awaitNotification(rank.previous(), Duration.ofMillis(2)));
            rank.barrier();
            for (int i = 0; i < 3; i++) {
                window.putAndNotify(longs(1), rank.next(), 0, 3);
            }
            waiters.forEach(Task::join);
            window.flush(rank.next());
            rank.barrier();
            assertEquals(Optional.empty(), window.awaitNotification(rank.next(), Duration.ofMillis(2)));
            assertTrue(window.awaitNotification(rank.previous(), Duration.ofDays(-1))
                    .isPresent());
            assertEquals(Optional.empty(), window.awaitNotification(rank.previous(), Duration.ZERO));
            assertFails(INVALID_ARGUMENT, () -> window.awaitNotification(3, Duration.ZERO));
            Thread.currentThread().interrupt();
            assertFails(INTERRUPTED, () -> window.awaitNotification(rank.next(), Await.DEADLINE));
            assertTrue(Thread.interrupted());
        }
    }

    @Scenario
    void shouldKeepEachOriginsNotificationsInOrderAndApart(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 24);
                Epoch _ = window.lockAll()) {
            for (long tag = 0; tag < 500; tag++) {
                window.putAndNotify(longs(tag), 0, 8L * rank.id(), tag);
            }
            if (rank.id() == 0) {
                for (int origin : new int[] {2, 0, 1}) {
                    for (long tag = 0; tag < 500; tag++) {
                        assertEquals(new Notification(origin, 8L * origin, 8, tag), window.awaitNotification(origin));
                    }
                }
                assertEquals(Optional.empty(), window.awaitAnyNotification(Duration.ZERO));
            }
        }
    }

    @Scenario
    void shouldGiveTheOldestNotificationFromAnyOrigin(Rank rank) {
        int[] origins = {2, 1, 2, 0, 1};
        try (Window window = Window.allocate(rank.communicator(), 0);
                Epoch _ = window.lockAll()) {
            for (int turn = 0; turn < origins.length; turn++) {
                if (origins[turn] == rank.id()) {
                    window.putAndNotify(Bytes.zeros(0), 0, 0, turn);
                    window.flush(0);
                }
                rank.barrier();
            }
            for (int turn = 0; rank.id() == 0 && turn < origins.length; turn++) {
                assertEquals(
                        Optional.of(new Notification(origins[turn], 0, 0, turn)),
                        window.awaitAnyNotification(Duration.ZERO));
            }
            assertEquals(Optional.empty(), window.awaitAnyNotification(Duration.ofMillis(5)));
            assertFails(INVALID_ARGUMENT, () -> window.awaitNotification(3));
        }
    }

    @Scenario(ranks = 2)
    void shouldParkAWaiterAndWakeIt(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8);
                Epoch _ = window.lockAll()) {
            Task waiter = Task.startVirtual(
                    () -> assertEquals(9, window.awaitNotification(rank.next()).tag()));
            waiter.awaitParked();
            rank.barrier();
            window.putAndNotify(longs(1), rank.next(), 0, 9);
            waiter.join();
        }
    }

    @Scenario(ranks = 2)
    void shouldStopWaitingForAnOriginThatClosesTheWindow(Rank rank) {
        Window window = Window.allocate(rank.communicator(), 8);
        if (rank.id() == 1) {
            try (Epoch _ = window.lock(SHARED, 0)) {
                window.putAndNotify(longs(1), 0, 0, 5);
            }
        } else {
            assertEquals(5, window.awaitNotification(1).tag());
            assertFails(COLLECTIVE_MISMATCH, () -> window.awaitNotification(1));
            assertFails(COLLECTIVE_MISMATCH, () -> window.awaitNotification(1, Await.DEADLINE));
        }
        assertFails(COLLECTIVE_MISMATCH, window::close);
    }

    @Scenario(ranks = 2)
    void shouldFailOnlyTheListenerWhenAnotherThreadClosesTheWindowLater(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            if (rank.id() == 0) {
                Task.start(() -> assertFails(COLLECTIVE_MISMATCH, () -> window.awaitNotification(1)))
                        .join();
            }
        }
    }

    @Scenario(ranks = 2)
    void shouldRefuseNotificationsPastTheLimitAndKeepTheRest(Rank rank) {
        MemorySegment nothing = Bytes.zeros(0);
        try (Window window = Window.allocate(rank.communicator(), 0)) {
            if (rank.id() == 0) {
                Epoch epoch = window.lockAll();
                for (long tag = 0; tag < KEPT; tag++) {
                    window.putAndNotify(nothing, 1, 0, tag);
                }
                window.flush(1);
                window.putAndNotify(nothing, 1, 0, -1);
                assertFails(LIMIT_EXCEEDED, () -> window.flush(1));
                assertFails(LIMIT_EXCEEDED, epoch::close);
            }
            rank.barrier();
            for (long tag = 0; rank.id() == 1 && tag < KEPT; tag++) {
                assertEquals(tag, window.awaitNotification(0).tag());
            }
            rank.barrier();
            try (Epoch _ = window.lockAll()) {
                window.putAndNotify(nothing, rank.next(), 0, 7);
            }
            assertEquals(7, window.awaitNotification(rank.next()).tag());
        }
    }
}
