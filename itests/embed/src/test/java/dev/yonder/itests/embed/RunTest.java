package dev.yonder.itests.embed;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.INTERRUPTED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.PEER_FAILED;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Task;
import dev.yonder.window.Window;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code Yonder.Builder.run}. */
class RunTest {
    @Tag("smoke")
    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldRunWindowsAndCollectivesOnAThreadForEachRank(String transport) {
        Map<Thread, Yonder> members = new ConcurrentHashMap<>();

        Yonder.builder().set("transport.only", transport).run(4, yonder -> {
            members.put(Thread.currentThread(), yonder);
            Communicator world = yonder.world();
            int next = (world.rank() + 1) % 4;
            try (Window window = Window.allocate(world, Long.BYTES)) {
                window.fence();
                window.put(longs(next), next, 0);
                window.fence();
                assertThat(longAt(window.memory(), 0)).isEqualTo(world.rank());
            }
            assertThat(world.allgather(world.rank())).containsExactly(0, 1, 2, 3);
            assertThat(world.transportTo(next)).isEqualTo(transport);
        });

        assertThat(members).hasSize(4).doesNotContainKey(Thread.currentThread());
        members.values().forEach(yonder -> assertFails(CLOSED, yonder::world));
    }

    @Test
    void shouldThrowTheFirstFailureAndEndTheRanksThatWait() {
        AssertionError thrown = new AssertionError("rank 2 is wrong");

        assertThatThrownBy(() -> Yonder.builder().run(4, yonder -> {
                    if (yonder.world().rank() == 2) {
                        throw thrown;
                    }
                    yonder.world().barrier();
                }))
                .isSameAs(thrown);

        assertThat(thrown.getSuppressed())
                .hasSize(3)
                .allMatch(other -> other instanceof YonderException e && e.code() == PEER_FAILED);
    }

    @Test
    void shouldThrowTheCauseAndNotTheMismatchThatItsUnwindingLeadsTo() {
        RuntimeException thrown = new IllegalStateException("rank 1 is wrong");

        assertThatThrownBy(() -> Yonder.builder().run(3, yonder -> {
                    try (Window window = Window.allocate(yonder.world(), Long.BYTES)) {
                        if (yonder.world().rank() == 1) {
                            throw thrown;
                        }
                        window.fence();
                    }
                }))
                .isSameAs(thrown);
    }

    @Test
    void shouldThrowTheCauseAndNotTheRevocationThatItLeadsTo() {
        RuntimeException thrown = new IllegalStateException("rank 1 is wrong");
        CompletableFuture<Thread> other = new CompletableFuture<>();

        assertThatThrownBy(() -> Yonder.builder().run(2, yonder -> {
                    if (yonder.world().rank() == 0) {
                        other.complete(Thread.currentThread());
                        yonder.world().barrier();
                    } else {
                        yonder.world().revoke();
                        Await.until("the end of rank 0", () -> !other.join().isAlive());
                        throw thrown;
                    }
                }))
                .isSameAs(thrown);
    }

    @Test
    void shouldEndEveryRankWhenInterrupted() throws InterruptedException {
        CountDownLatch entered = new CountDownLatch(2);
        Set<Thread> ranks = ConcurrentHashMap.newKeySet();
        Task caller = Task.start(() -> {
            assertFails(
                    INTERRUPTED,
                    () -> Yonder.builder().run(2, yonder -> {
                        ranks.add(Thread.currentThread());
                        Communicator world = yonder.world();
                        entered.countDown();
                        world.receive(longs(0), 1 - world.rank(), 0);
                    }));
            assertThat(Thread.interrupted()).isTrue();
        });
        entered.await();

        caller.thread().interrupt();

        caller.join();
        assertThat(ranks).noneMatch(Thread::isAlive);
    }

    @Test
    void shouldKeepTwoJobsOfOneJvmApart() {
        CountDownLatch running = new CountDownLatch(1 + 2);

        Task.inParallel(
                Thread.ofPlatform(),
                2,
                job -> Yonder.builder().run(job + 1, yonder -> {
                    running.countDown();
                    Await.until("both jobs run", () -> running.getCount() == 0);
                    assertThat(yonder.world().allreduce(1, SUM)).isEqualTo(job + 1);
                }));
    }

    @ParameterizedTest
    @ValueSource(ints = {Integer.MIN_VALUE, -1, 0, 257})
    void shouldRefuseABadSize(int size) {
        assertThat(assertRefuses(Yonder.builder(), size)).hasMessageContainingAll("" + size, "from 1 to 256");
    }

    @ParameterizedTest
    @CsvSource({"job.rank, 0", "job.size, 2", "job.root, 127.0.0.1:1", "core.timeout, soon"})
    void shouldRefuseABadSettingOrOneThatPlacesARank(String name, String value) {
        assertThat(assertRefuses(Yonder.builder().set(name, value), 2)).hasMessageContaining(name);
    }

    @Test
    void shouldRefuseAnAllgather() {
        assertThat(assertRefuses(Yonder.builder().allgather(0, 1, List::of), 1)).hasMessageContaining("allgather");
    }

    private static YonderException assertRefuses(Yonder.Builder builder, int size) {
        return assertFails(
                INVALID_ARGUMENT,
                () -> builder.run(size, _ -> {
                    throw new AssertionError("a rank ran");
                }));
    }
}
