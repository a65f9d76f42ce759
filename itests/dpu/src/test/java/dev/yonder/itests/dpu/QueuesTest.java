package dev.yonder.itests.dpu;

import static dev.yonder.dpu.CallbackFlag.NONBLOCKING;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.longs;
import static dev.yonder.itests.dpu.Rig.read;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuCallback;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuGroup;
import dev.yonder.dpu.DpuSet;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Task;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What the service's queues do whatever the backend: who hears of a failure, waits that could never end, and closing. */
class QueuesTest {
    private static final Duration PAST_THE_TIMEOUT = Duration.ofSeconds(3);

    private static Job job;

    @BeforeAll
    static void start() {
        job = Job.start(1, "--set", "core.timeout=2s");
    }

    @AfterAll
    static void finish() {
        try (Job ending = job) {
            ending.finish().succeeded();
        }
    }

    private static void check(Rig.Check check) {
        Rig.check(job, Target.SOFT, check);
    }

    private static Request<Void> launchFaulty(Dpu dpu) {
        dpu.copyTo("mode", 0, longs(Probe.FAULT));
        return dpu.launchAsync();
    }

    private static void queueItself(DpuGroup group, int rankIndex) {
        group.callAsync(QueuesTest::queueItself);
    }

    @Test
    void anotherThreadsReportDoesNotSpareTheOneWhoseJobWasLost() {
        check(rig -> {
            launchFaulty(rig.dpu(0));
            Task.start(() -> {
                        assertDpuError(DpuError.DPU_FAULT, rig.set::sync);
                        rig.set.sync();
                    })
                    .join();
            assertDpuError(DpuError.DPU_FAULT, rig.set::sync);
            rig.set.sync();

            Request<Void> launch = launchFaulty(rig.dpu(0));
            Task.start(() -> assertDpuError(DpuError.DPU_FAULT, launch::await)).join();
            rig.dpu(0).broadcastAsync("gate", 0, longs(3)).await();
            assertDpuError(DpuError.DPU_FAULT, () -> rig.dpu(0).copyTo("gate", 0, longs(4)));
            assertEquals(3, read(rig.dpu(0), "gate"));

            launchFaulty(rig.dpu(0));
            Task.start(() -> assertDpuError(DpuError.DPU_FAULT, rig.set::sync)).join();
            assertFails(DpuError.DPU_FAULT.code(), rig.set::close);
        });
    }

    @Test
    void aWaitForAnyTellsOfNoFailureAndIsRefusedIfNoneCanEnd() {
        check(rig -> {
            rig.dpu(0).call((group, _) -> {
                List<Request<Void>> later = List.of(group.launchAsync());
                assertFails(ErrorCode.WRONG_STATE, () -> Request.awaitAny(later));
            });
            CountDownLatch release = new CountDownLatch(1);
            rig.dpu(0).copyTo("mode", 0, longs(Probe.FAULT));
            rig.dpu(0).callAsync((_, _) -> Rig.await(release));
            List<Request<Void>> faulty = List.of(rig.dpu(0).launchAsync());
            Task waiter = Task.start(() -> Request.awaitAny(faulty)).awaitParked();
            release.countDown();
            waiter.join();
            Task.start(() -> assertFails(DpuError.DPU_FAULT.code(), rig.set::close))
                    .join();
        });
    }

    @Test
    void aFutureTellsTheThreadThatTookIt() {
        check(rig -> {
            assertThrows(CompletionException.class, launchFaulty(rig.dpu(0)).toCompletableFuture()::join);
            rig.set.sync();
            CompletableFuture<Void> last = launchFaulty(rig.dpu(0)).toCompletableFuture();

            rig.set.close();

            assertThrows(CompletionException.class, last::join);
        });
    }

    @Test
    void closesThatOverlapAllThrowANonBlockingCallbacksFailure() {
        check(rig -> {
            CountDownLatch release = new CountDownLatch(1);
            rig.dpu(0)
                    .callAsync(
                            (_, _) -> {
                                Rig.await(release);
                                throw new IOException("on purpose");
                            },
                            NONBLOCKING);
            Runnable close = () -> Rig.assertSays(assertFails(ErrorCode.HANDLER_FAILED, rig.set::close), "on purpose");
            Task first = Task.start(close).awaitParked();
            Task second = Task.start(close).awaitParked();

            release.countDown();

            first.join();
            second.join();
        });
    }

    @Test
    void closingGivesUpAnEndlessLaunchAndAnEndlessChainOfCallbacksAndSaysSo() {
        check(rig -> {
            Request<Void> launch = Rig.launchGated(rig.dpu(0));
            rig.dpu(0).broadcastAsync("length", 0, longs(8));
            rig.dpu(8).callAsync(QueuesTest::queueItself);

            Rig.assertSays(assertFails(ErrorCode.TIMEOUT, rig.set::close), "with 1 launch among them");

            assertFails(ErrorCode.CLOSED, launch::await);
        });
    }

    @Test
    void closingWaitsForACallbackThatKeepsRunningJobs() {
        check(rig -> {
            AtomicBoolean enough = new AtomicBoolean();
            DpuCallback launching = (group, _) -> Await.until("it has launched enough", () -> {
                group.launch();
                return enough.get();
            });
            DpuSet other = rig.allocate(1, "");
            rig.load(other);
            rig.dpu(0).callAsync(launching);
            other.callAsync(launching, NONBLOCKING);
            List<Task> closes = List.of(Task.start(rig.set::close), Task.start(other::close));

            Await.within(PAST_THE_TIMEOUT, () -> closes.stream().anyMatch(Task::isDone));
            enough.set(true);

            closes.forEach(Task::join);
        });
    }

    @Test
    void abandoningReportsNothingButToACloseThatIsUnderWay() {
        check(rig -> {
            try (DpuSet other = rig.allocate(1, "")) {
                rig.load(other);
                Await.until("the launch fails", launchFaulty(other.dpus().getFirst())::isDone);
                other.abandon();
            }
            Rig.launchGated(rig.set);
            Task closing = Task.start(() -> assertFails(ErrorCode.CLOSED, rig.set::close))
                    .awaitParked();
            rig.set.abandon();
            closing.join();
        });
    }

    @Test
    void aCallbackThatClosesItsSetFinishesTheJobsOrNamesThem() {
        check(rig -> {
            try (DpuSet other = rig.allocate(1, "")) {
                AtomicBoolean ran = new AtomicBoolean();
                other.callAsync(
                                (group, _) -> {
                                    group.callAsync((_, _) -> ran.set(true));
                                    other.close();
                                    assertTrue(ran.get());
                                },
                                NONBLOCKING)
                        .await();
            }
            rig.dpu(0).call((group, _) -> {
                group.launchAsync();
                Rig.assertSays(assertFails(ErrorCode.WRONG_STATE, rig.set::close), "1 unfinished job");
            });
            Rig.assertSays(assertFails(ErrorCode.CLOSED, rig.set::close), "1 job lost");
        });
    }

    @Test
    void aCallbackCannotWaitForTheFutureOfALaterJobButMayAddStages() {
        check(rig -> {
            CompletableFuture<Boolean> staged = new CompletableFuture<>();
            rig.dpu(0).call((group, _) -> {
                CompletableFuture<Void> later = group.launchAsync().toCompletableFuture();
                assertFails(ErrorCode.WRONG_STATE, later::join);
                assertFails(ErrorCode.WRONG_STATE, later::get);
                assertFails(ErrorCode.WRONG_STATE, () -> later.get(1, TimeUnit.DAYS));
                assertFails(ErrorCode.WRONG_STATE, later.thenRun(() -> staged.complete(true))::join);
            });
            assertTrue(staged.get(Await.DEADLINE.toSeconds(), TimeUnit.SECONDS));
        });
    }

    @Test
    void aWaitThatCannotBeSeenEndsAfterTheTimeout() {
        check(rig -> rig.set.call((group, index) -> {
            CompletableFuture<Void> later = group.launchAsync().toCompletableFuture();
            if (index == 0) {
                Throwable cause = assertThrows(CompletionException.class, CompletableFuture.allOf(later, later)::join)
                        .getCause();
                assertEquals(
                        ErrorCode.WRONG_STATE,
                        assertInstanceOf(YonderException.class, cause).code());
            } else {
                CountDownLatch done = new CountDownLatch(1);
                var _ = later.thenRun(done::countDown);
                assertThrows(InterruptedException.class, done::await);
            }
        }));
    }

    @Test
    void aCallbackThatAddedAStageMayWaitInYonderOrRunJobsPastTheTimeout() {
        check(rig -> {
            CompletableRequest<Boolean> release = rig.rank.yonder().newRequest();
            try (Window window = Window.allocate(rig.rank.communicator(), 8)) {
                Consumer<DpuGroup> lock =
                        _ -> window.lock(LockType.EXCLUSIVE, 0).close();
                List<Consumer<DpuGroup>> waits = List.of(
                        _ -> release.await(),
                        _ -> Request.awaitAny(List.of(release, rig.rank.yonder().newRequest())),
                        lock,
                        lock,
                        group -> {
                            while (!Await.within(Duration.ofMillis(500), release::isDone)) {
                                group.launch();
                            }
                        });
                List<Task> callers;
                try (var _ = window.lock(LockType.EXCLUSIVE, 0)) {
                    callers = waits.stream()
                            .map(wait -> Task.start(() -> addAStageAndThen(rig, wait)))
                            .toList();
                    Await.within(PAST_THE_TIMEOUT, () -> callers.stream().anyMatch(Task::isDone));
                }
                release.complete(true);
                callers.forEach(Task::join);
            }
        });
    }

    private static void addAStageAndThen(Rig rig, Consumer<DpuGroup> wait) {
        try (DpuSet set = rig.allocate(1, "")) {
            rig.load(set);
            AtomicReference<CompletableFuture<Void>> stage = new AtomicReference<>();
            set.call((group, _) -> {
                stage.set(group.launchAsync().toCompletableFuture().thenRun(() -> {}));
                wait.accept(group);
            });
            stage.get().join();
        }
    }

    @Test
    void aThreadThatACallbackJoinsDoesNotWaitBehindItForEver() {
        check(rig -> rig.dpu(0).call((group, _) -> {
            Task helper = Task.start(
                    () -> Rig.assertSays(assertFails(ErrorCode.WRONG_STATE, group::sync), "for another thread"));
            helper.join();
        }));
    }

    @Test
    void anArenaThatACallbackClosesLastsUntilTheJobsBehindItHaveEnded() {
        check(rig -> {
            Arena arena = rig.rank.yonder().newArena();
            rig.dpu(0).call((group, _) -> {
                try (arena) {
                    group.broadcastAsync("gate", 0, arena.allocateFrom(JAVA_LONG, 25));
                }
            });
            assertEquals(25, read(rig.dpu(0), "gate"));
            Await.until("the arena is freed", () -> !arena.scope().isAlive());
        });
    }

    @Test
    void aCallbackCannotWaitForItselfThroughItsRequestOrAnotherSet() {
        check(rig -> {
            CompletableFuture<Request<Void>> own = new CompletableFuture<>();
            own.complete(rig.dpu(0).callAsync((_, _) -> own.join().await(), NONBLOCKING));
            assertFails(ErrorCode.WRONG_STATE, own.join()::await);

            try (DpuSet other = rig.allocate(1, "")) {
                assertFails(
                        ErrorCode.WRONG_STATE, () -> rig.dpu(0).call((_, _) -> other.call((_, _) -> rig.set.sync())));
                other.abandon();
            }
            rig.set.abandon();
            try (DpuSet first = rig.allocate(12, "");
                    DpuSet other = rig.allocate(1, "")) {
                first.ranks()
                        .getFirst()
                        .call((_, _) ->
                                other.call((_, _) -> first.ranks().getLast().sync()));
            }
        });
    }
}
