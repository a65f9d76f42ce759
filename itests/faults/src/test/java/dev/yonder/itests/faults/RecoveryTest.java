package dev.yonder.itests.faults;

import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.Group;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Signals;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.Window;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Every survivor reaches the new communicator, whatever it was waiting in. One death serves all the tests: each takes
 * communicators and windows that were made before it. No cycle of waits is ended by {@code core.timeout} here.
 */
@ParameterizedClass
@ValueSource(strings = {"shm", "tcp"})
class RecoveryTest {
    private static final int DEAD = 3;
    private static final List<Integer> SURVIVORS = List.of(0, 1, 2);

    private static Job job;

    private final String transport;

    /** The row has the survivors alone. */
    private record Solver(Communicator communicator, Window grid, Communicator row, Window rowGrid) {
        int rank() {
            return communicator.rank();
        }

        int left() {
            return (rank() + 3) % 4;
        }

        int right() {
            return (rank() + 1) % 4;
        }

        void runIntoTheFailure() {
            grid.lock(SHARED, DEAD).close();
        }
    }

    private record Solvers(Queue<Solver> unused) {}

    /** What the survivors do until they throw. */
    enum Work {
        POST_AND_START_RING,
        TESTED_EXPOSURE,
        EXPOSURES_WHOSE_ORIGINS_CANNOT_START,
        NOTIFIED_RING,
        RING_OF_ANY_NOTIFICATION,
        COLLECTIVE_OF_THE_SURVIVORS,
        FENCE_OF_THE_SURVIVORS,
        NOTIFICATION_AMONG_THE_SURVIVORS,
        LOCK_THAT_A_SURVIVOR_KEEPS;

        void run(Solver solver) {
            Window grid = solver.grid;
            switch (this) {
                case POST_AND_START_RING -> {
                    Group neighbours = solver.communicator.group(solver.left(), solver.right());
                    try (Exposure _ = grid.post(neighbours);
                            Epoch _ = grid.start(neighbours)) {
                        grid.put(longs(1), solver.right(), 0);
                    }
                }
                case TESTED_EXPOSURE ->
                    unlessFirst(
                            solver,
                            () -> Await.until("it ends", grid.post(solver.communicator.group(solver.left()))::test));
                case EXPOSURES_WHOSE_ORIGINS_CANNOT_START -> {
                    int next = (solver.rank() + 1) % 3;
                    try (Exposure _ = grid.post(solver.communicator.group((solver.rank() + 2) % 3))) {
                        grid.start(solver.communicator.group(next, DEAD)).close();
                    }
                }
                case NOTIFIED_RING -> {
                    notifyRight(solver);
                    grid.awaitNotification(solver.left());
                }
                case RING_OF_ANY_NOTIFICATION -> {
                    notifyRight(solver);
                    assertTrue(grid.awaitAnyNotification(Await.DEADLINE).isPresent());
                }
                case COLLECTIVE_OF_THE_SURVIVORS -> unlessFirst(solver, () -> solver.row.allreduce(1, SUM));
                case FENCE_OF_THE_SURVIVORS -> unlessFirst(solver, solver.rowGrid::fence);
                case NOTIFICATION_AMONG_THE_SURVIVORS ->
                    unlessFirst(solver, () -> solver.rowGrid.awaitNotification(solver.left()));
                case LOCK_THAT_A_SURVIVOR_KEEPS -> {
                    Epoch _ = solver.rank() == 0 ? grid.lock(EXCLUSIVE, 2) : null;
                    solver.row.barrier();
                    unlessFirst(solver, () -> {
                        grid.lock(EXCLUSIVE, 2).close();
                        solver.runIntoTheFailure();
                    });
                }
            }
        }

        private static void notifyRight(Solver solver) {
            try (Epoch _ = solver.grid.lock(SHARED, solver.right())) {
                solver.grid.putAndNotify(longs(1), solver.right(), 0, 0);
            }
        }

        private static void unlessFirst(Solver solver, Runnable wait) {
            if (solver.rank() == 0) {
                solver.runIntoTheFailure();
            }
            wait.run();
        }
    }

    RecoveryTest(String transport) {
        this.transport = transport;
    }

    @BeforeParameterizedClassInvocation
    static void startJobAndKillOneRank(String transport) {
        job = Job.start(4, "--transport", transport, "--set", "core.timeout=1h");
        job.onAll(rank -> {
            Queue<Solver> solvers = new ArrayDeque<>();
            while (solvers.size() < 2 * Work.values().length + 8) {
                Communicator communicator = rank.communicator().duplicate();
                Communicator row = communicator.split(rank.id() == DEAD ? 1 : 0, 0);
                solvers.add(new Solver(communicator, Window.allocate(communicator, 8), row, Window.allocate(row, 8)));
            }
            rank.keep("solvers", new Solvers(solvers));
            Window locked = rank.keep("locked", Window.allocate(rank.communicator(), 8));
            Epoch _ = rank.id() == DEAD ? locked.lock(EXCLUSIVE, 0) : null;
        });
        job.process(DEAD).destroyForcibly();
        job.on(
                SURVIVORS,
                rank -> Await.until(
                        "the loss is seen", () -> rank.communicator().failedRanks().length > 0));
    }

    @AfterParameterizedClassInvocation
    static void finishJob() {
        try (Job ending = job) {
            Jobs.finishAfterLoss(ending);
        }
    }

    private static Solver nextSolver(Rank rank) {
        return rank.kept("solvers", Solvers.class).unused.remove();
    }

    private static void repeat(Work work, Solver solver) {
        while (true) {
            work.run(solver);
        }
    }

    private static void assertShrinks(Solver solver) {
        assertArrayEquals(new long[] {0, 1, 2}, solver.communicator.shrink().allgather(solver.rank()));
    }

    @ParameterizedTest
    @EnumSource
    void shouldRecoverByClosingAndThenShrinking(Work work) {
        job.on(SURVIVORS, rank -> {
            Solver solver = nextSolver(rank);
            assertPeerFailed(DEAD, () -> {
                try (Window _ = solver.grid;
                        Window _ = solver.rowGrid) {
                    repeat(work, solver);
                }
            });
            assertShrinks(solver);
        });
    }

    @ParameterizedTest
    @EnumSource
    void shouldRecoverByShrinkingFirst(Work work) {
        job.on(SURVIVORS, rank -> {
            Solver solver = nextSolver(rank);
            assertPeerFailed(DEAD, () -> repeat(work, solver));
            assertShrinks(solver);
            solver.grid.close();
            solver.rowGrid.close();
        });
    }

    @Test
    void shouldEndACloseWhileAnotherSurvivorShrinksFirst() {
        boolean overTcp = transport.equals("tcp");
        job.on(SURVIVORS, rank -> {
            Solver solver = nextSolver(rank);
            if (rank.id() != 0) {
                assertPeerFailed(DEAD, solver.grid::close);
            }
            assertShrinks(solver);
            // Over shm the freed part stays mapped here.
            if (rank.id() == 0 && overTcp) {
                assertPeerFailed(DEAD, () -> solver.grid.lock(SHARED, 1));
                try (Epoch _ = solver.grid.lockUnchecked(SHARED, 1)) {
                    assertPeerFailed(DEAD, () -> solver.grid.fetchAndAdd(1, 0, 1));
                }
            }
            solver.grid.close();
        });
    }

    @Test
    void shouldLetPassiveTrafficGoOnWhileASurvivorShrinks() {
        job.on(SURVIVORS, rank -> {
            Solver solver = nextSolver(rank);
            if (rank.id() == 0) {
                Task shrinker = Task.start(() -> assertShrinks(solver)).awaitParked();
                try (Epoch _ = solver.grid.lock(EXCLUSIVE, 0)) {
                    solver.row.barrier();
                    solver.row.barrier();
                }
                shrinker.join();
            } else {
                solver.row.barrier();
                assertFalse(
                        solver.grid.tryLock(SHARED, 0, Duration.ofMillis(500)).isPresent());
                solver.row.barrier();
                try (Epoch _ = solver.grid.lock(EXCLUSIVE, 0)) {
                    assertTrue(solver.grid.fetchAndAdd(0, 0, 1) < 2);
                }
                assertShrinks(solver);
            }
        });
    }

    @Test
    void shouldGoOnWaitingForAnyNotificationWhenASurvivorHasSimplyFinished() {
        String signal = "closing";
        job.on(SURVIVORS, rank -> {
            Solver solver = nextSolver(rank);
            assertShrinks(nextSolver(rank));
            switch (rank.id()) {
                case 0 -> {
                    assertEquals(
                            2,
                            solver.grid
                                    .awaitAnyNotification(Await.DEADLINE)
                                    .orElseThrow()
                                    .origin());
                    solver.grid.close();
                }
                case 1 -> {
                    Task closer = Task.start(solver.grid::close).awaitParked();
                    solver.rowGrid.lock(SHARED, 0).close();
                    Signals.raise(rank, signal);
                    closer.join();
                }
                default -> {
                    Signals.await(rank, signal);
                    try (Epoch _ = solver.grid.lock(SHARED, 0)) {
                        solver.grid.putAndNotify(longs(1), 0, 0, 0);
                    }
                    solver.grid.close();
                }
            }
        });
    }

    @Test
    void shouldLeaveTheNewCommunicatorAloneWhileTheOldWindowIsClosed() {
        job.on(SURVIVORS, rank -> {
            Solver solver = nextSolver(rank);
            try (Window fresh = Window.allocate(solver.communicator.shrink(), 8)) {
                assertPeerFailed(DEAD, solver::runIntoTheFailure);
                if (rank.id() == 0) {
                    Task closer = Task.start(solver.grid::close).awaitParked();
                    fresh.fence();
                    closer.join();
                } else {
                    fresh.fence();
                    assertFalse(fresh.awaitAnyNotification(Duration.ZERO).isPresent());
                    solver.grid.close();
                }
                fresh.fence();
            }
        });
    }

    @Test
    void shouldBlameTheFailureForAMismatchThatItsRevocationLedTo() {
        job.on(SURVIVORS, rank -> {
            Solver solver = nextSolver(rank);
            assertShrinks(nextSolver(rank));
            try (Window rowGrid = solver.rowGrid) {
                if (rank.id() == 0) {
                    solver.communicator.revoke();
                    assertFails(ErrorCode.REVOKED, solver.communicator::barrier);
                } else {
                    assertPeerFailed(DEAD, rowGrid::fence);
                }
            }
            assertShrinks(solver);
        });
    }

    @Test
    void shouldKeepTheNewsOfAFailedHolderForTheFirstThatGetsTheLock() {
        job.on(1, rank -> {
            Window locked = rank.kept("locked", Window.class);
            try (Epoch epoch = locked.lock(SHARED, 0)) {
                assertTrue(epoch.previousHolderFailed());
            }
        });
        // Over shm the origin works the lock itself, so only TCP has a request in flight to give up.
        if (transport.equals("tcp")) {
            Processes.freeze(job.process(0));
            job.on(1, rank -> {
                Window locked = rank.kept("locked", Window.class);
                Thread.currentThread().interrupt();
                assertFails(ErrorCode.INTERRUPTED, () -> locked.lock(EXCLUSIVE, 0));
                assertTrue(Thread.interrupted());
            });
            Processes.thaw(job.process(0));
        }
        job.on(1, rank -> {
            Window locked = rank.kept("locked", Window.class);
            for (boolean told : new boolean[] {true, false}) {
                try (Epoch epoch = locked.lock(EXCLUSIVE, 0)) {
                    assertEquals(told, epoch.previousHolderFailed());
                }
            }
        });
    }
}
