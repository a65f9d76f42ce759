package dev.yonder.core.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.core.route.LoneRank;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The route that storage, DPU and plugin backends share, against a test double. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class JobQueueTest {
    private final Queue<Integer> started = new ConcurrentLinkedQueue<>();
    private LoneRank rank;
    private JobRunners<Integer> runners;
    private JobQueue<Integer> route;

    @BeforeEach
    void wire() throws IOException {
        rank = new LoneRank();
        runners = new JobRunners<>(rank.engine, rank.routes.ring, Integer.class, rank.settings);
        rank.engine.add(runners);
        route = runners.newRoute(JobRunners.Choice.BEST);
    }

    @AfterEach
    void stop() throws IOException {
        rank.close();
    }

    @Test
    void shouldRunEachJobOnceAndInOrderWhileBackendsAreReplaced() throws IOException {
        List<Promise<Long>> results = new ArrayList<>();
        Doubler current = new Doubler();
        runners.add(current, rank.context);
        for (int job = 0; job < 20_000; job++) {
            results.add(submit(job));
            if (job % 1500 == 0) {
                Doubler next = new Doubler();
                runners.add(next, rank.context);
                runners.remove(current);
                assertThat(current.leftAtClose).isZero();
                current = next;
            }
        }
        assertThat(results.stream().map(Promise::await).toList())
                .isEqualTo(IntStream.range(0, 20_000).mapToObj(job -> 2L * job).toList());
        assertThat(List.copyOf(started))
                .isEqualTo(IntStream.range(0, 20_000).boxed().toList());
    }

    @Test
    void shouldFailAfterTheGracePeriodAndServeOnceABackendComes() throws IOException {
        assertThatThrownBy(submit(1)::await)
                .isInstanceOfSatisfying(
                        YonderException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.NO_BACKEND));
        runners.add(new Doubler(), rank.context);
        assertThat(submit(21).await()).isEqualTo(42);
        assertThat(started).containsExactly(21);
    }

    @Test
    void shouldFailOnlyTheJobWhoseBackendThrows() throws IOException {
        runners.add(new Doubler(), rank.context);
        Promise<Long> bad = submit(-1);
        assertThat(submit(4).await()).isEqualTo(8);
        assertThatThrownBy(bad::await).hasMessageContaining("doubler threw").hasMessageContaining("negative");
    }

    @Test
    void shouldServeANamedRouteOnlyByTheNewestOfThatName() throws IOException {
        Doubler best = new Doubler("best", 9);
        Doubler old = new Doubler("named", 1);
        Doubler newest = new Doubler("named", 1);
        for (Doubler backend : List.of(old, best, newest)) {
            runners.add(backend, rank.context);
        }
        JobQueue<Integer> named = runners.newRoute(new JobRunners.Choice("named", true));
        JobQueue<Integer> preferring = runners.newRoute(new JobRunners.Choice("named", false));
        assertThat(runners.available()).containsExactly(best, newest);
        List.of(submit(named, 1), submit(preferring, 2), submit(3)).forEach(Promise::await);
        assertThat(List.of(old.taken, newest.taken, best.taken)).containsExactly(0, 2, 1);

        runners.remove(old);
        runners.remove(newest);
        assertThat(submit(preferring, 4).await()).isEqualTo(8);
        assertThatThrownBy(submit(named, 5)::await).hasMessageContaining("no backend named named");
    }

    @Test
    void shouldCloseASharedBackendOnlyWhenEveryRouteHasDrained() throws IOException {
        Doubler shared = new Doubler();
        runners.add(shared, rank.context);
        JobQueue<Integer> named = runners.newRoute(new JobRunners.Choice("doubler", true));
        List<Promise<Long>> results = new ArrayList<>();
        for (int job = 0; job < 1000; job++) {
            results.add(submit(job % 2 == 0 ? named : route, job));
        }
        runners.add(new Doubler(), rank.context);
        runners.remove(shared);
        assertThat(shared.leftAtClose).isZero();
        assertThat(results.stream().mapToLong(Promise::await).sum()).isEqualTo(999_000);
    }

    @Test
    void shouldCancelOnlyTheChosenWaitingJobs() throws IOException {
        Doubler full = new Doubler();
        full.room = 0;
        runners.add(full, rank.context);
        Promise<Long> kept = submit(1);
        Promise<Long> dropped = submit(2);
        rank.routes.ring.awaitDrained();
        route.cancel(job -> job == 2, new Fault(ErrorCode.INTERRUPTED, "dropped"));
        assertThatThrownBy(dropped::await).hasMessageContaining("dropped");
        full.room = 1;
        assertThat(kept.await()).isEqualTo(2);
        assertThat(started).containsExactly(1);
    }

    @Test
    void shouldLeaveABackendWithoutJobsOutOfOrdinaryTurns() throws IOException {
        Doubler idle = new Doubler();
        runners.add(idle, rank.context);
        submit(1).await();
        int polls = rank.engine.call(() -> {
            idle.polls = 0;
            runners.work(false);
            return idle.polls;
        });
        assertThat(polls).isZero();
    }

    @Test
    void shouldLetTheBackgroundSleepWhileABackendRefusesEverything() throws IOException {
        Doubler full = new Doubler();
        full.room = 0;
        runners.add(full, rank.context);
        Promise<Long> held = submit(1);
        rank.routes.ring.awaitDrained();
        assertThat(rank.engine.call(() -> runners.work(false) == 0 && runners.arm()))
                .isTrue();
        full.room = 1;
        assertThat(held.await()).isEqualTo(2);
    }

    private Promise<Long> submit(int job) {
        return submit(route, job);
    }

    private Promise<Long> submit(JobQueue<Integer> on, int job) {
        Promise<Long> result = new Promise<>(rank.engine);
        on.submit(job, result.completion(Long::valueOf));
        return result;
    }

    /** Takes eight jobs at a time, and ends the newest at each poll. */
    private final class Doubler implements JobBackend<Integer>, JobBackend.Runner<Integer> {
        private final Deque<Runnable> running = new ArrayDeque<>();
        private final String name;
        private final int priority;
        private volatile int leftAtClose = -1;
        private volatile int room = 8;
        private int taken;
        private int polls;

        Doubler() {
            this("doubler", 1);
        }

        Doubler(String name, int priority) {
            this.name = name;
            this.priority = priority;
        }

        @Override
        public String name() {
            return name;
        }

        @Override
        public int priority() {
            return priority;
        }

        @Override
        public Class<Integer> jobType() {
            return Integer.class;
        }

        @Override
        public JobBackend.Runner<Integer> open(BackendContext context) {
            return this;
        }

        @Override
        public boolean start(Integer job, JobBackend.Completion completion) {
            if (job < 0) {
                throw new IllegalArgumentException("negative");
            }
            if (running.size() >= room) {
                return false;
            }
            taken++;
            started.add(job);
            running.push(() -> completion.succeed(2L * job));
            return true;
        }

        @Override
        public void poll(boolean thorough) {
            polls++;
            if (!running.isEmpty()) {
                running.pop().run();
            }
        }

        @Override
        public void close() {
            leftAtClose = running.size();
        }
    }
}
