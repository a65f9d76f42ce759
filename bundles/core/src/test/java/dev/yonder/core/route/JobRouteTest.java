package dev.yonder.core.route;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Promise;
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
class JobRouteTest {
    private final Queue<Integer> started = new ConcurrentLinkedQueue<>();
    private LoneRank rank;
    private JobRoute<Integer> route;

    @BeforeEach
    void wire() throws IOException {
        rank = new LoneRank();
        route = new JobRoute<>(rank.engine, rank.routes.ring(), Integer.class, rank.settings);
        rank.engine.add(route);
    }

    @AfterEach
    void stop() throws IOException {
        rank.close();
    }

    @Test
    void shouldRunEachJobOnceAndInOrderWhileBackendsAreReplaced() throws IOException {
        List<Promise<Long>> results = new ArrayList<>();
        Doubler current = new Doubler();
        route.add(current, rank.context);
        for (int job = 0; job < 20_000; job++) {
            results.add(submit(job));
            if (job % 1500 == 0) {
                Doubler next = new Doubler();
                route.add(next, rank.context);
                route.remove(current);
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
        route.add(new Doubler(), rank.context);
        assertThat(submit(21).await()).isEqualTo(42);
        assertThat(started).containsExactly(21);
    }

    @Test
    void shouldFailOnlyTheJobWhoseBackendThrows() throws IOException {
        route.add(new Doubler(), rank.context);
        Promise<Long> bad = submit(-1);
        assertThat(submit(4).await()).isEqualTo(8);
        assertThatThrownBy(bad::await).hasMessageContaining("doubler threw").hasMessageContaining("negative");
    }

    private Promise<Long> submit(int job) {
        Promise<Long> result = new Promise<>(rank.engine);
        route.submit(job, result.ending(Long::valueOf));
        return result;
    }

    /** Takes eight jobs at a time, and ends the newest at each poll. */
    private final class Doubler implements JobBackend<Integer>, JobBackend.Runner<Integer> {
        private final Deque<Runnable> running = new ArrayDeque<>();
        private volatile int leftAtClose = -1;

        @Override
        public String name() {
            return "doubler";
        }

        @Override
        public int priority() {
            return 1;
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
            if (running.size() == 8) {
                return false;
            }
            started.add(job);
            running.push(() -> completion.succeed(2L * job));
            return true;
        }

        @Override
        public void poll(boolean thorough) {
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
