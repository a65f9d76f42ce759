package dev.yonder.itests.spark;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Task;
import dev.yonder.spark.RankFunction;
import dev.yonder.spark.YonderSpark;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaRDD;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Tuple2;

/** Yonder jobs as stages, with two tasks in each of two executors, beside the shuffle's members. */
final class StageTest {
    private static final int SLOTS = 4;

    private static Cluster cluster;

    @BeforeAll
    static void start() {
        // No timeout is short enough to end a rank for a test.
        cluster = new Cluster(
                2,
                2,
                Cluster.SHUFFLE,
                Map.of("spark.network.timeout", "1h", "spark.scheduler.maxRegisteredResourcesWaitingTime", "1s"));
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @AfterEach
    void checkThatEveryRankHasEnded() {
        Await.until(
                "free slots",
                () -> Stream.of(cluster.spark.sc().statusTracker().getExecutorInfos())
                        .allMatch(executor -> executor.numRunningTasks() == 0));
        Await.until(
                "the end of the ranks' members",
                () -> cluster
                        .onExecutors(() -> Thread.getAllStackTraces().keySet().stream()
                                .filter(thread -> thread.getName().equals("yonder-progress"))
                                .count())
                        .values()
                        .stream()
                        .allMatch(members -> members <= 1));
    }

    @Test
    void shouldRunThePartitionsOfAShuffleAsRanks() {
        long fetched = cluster.metric("fetchedBlocks");
        JavaRDD<Integer> input = cluster.range(1000, 8)
                .mapToPair(i -> new Tuple2<>(i % SLOTS, i))
                .partitionBy(new HashPartitioner(SLOTS))
                .values();

        List<List<Object>> results = YonderSpark.run(input, (yonder, partition) -> {
            Communicator world = yonder.world();
            long own = 0;
            while (partition.hasNext()) {
                own += partition.next();
            }
            try (Window window = Window.allocate(world, Long.BYTES)) {
                window.fence();
                window.put(MemorySegment.ofArray(new long[] {own}), (world.rank() + 1) % world.size(), 0);
                window.fence();
                return List.of(
                        world.rank(),
                        world.allreduce(own, ReduceOp.SUM),
                        window.memory().get(JAVA_LONG, 0),
                        SparkEnv.get().executorId());
            }
        });

        assertThat(results)
                .extracting(result -> result.subList(0, 3))
                .containsExactly(
                        List.of(0, 499_500L, 125_250L),
                        List.of(1, 499_500L, 124_500L),
                        List.of(2, 499_500L, 124_750L),
                        List.of(3, 499_500L, 125_000L));
        assertThat(results.stream().map(List::getLast).distinct()).hasSize(2);
        assertThat(cluster.metric("fetchedBlocks")).isGreaterThan(fetched);
    }

    @Test
    void shouldRunOverADatasetAndKeepNullResults() {
        List<Long> results = YonderSpark.run(cluster.sql.range(0, 100, 1, 2), (yonder, partition) -> {
            long sum = yonder.world().allreduce(partition.next(), ReduceOp.SUM);
            return yonder.world().rank() == 0 ? Long.valueOf(sum) : null;
        });

        assertThat(results).containsExactly(50L, null);
    }

    @Test
    void shouldKeepTwoJobsApartThatRunAtOnce() throws IOException {
        Gate gate = cluster.newGate();
        List<Task> jobs = new ArrayList<>();
        for (long value : List.of(1L, 100L)) {
            jobs.add(Task.start(() -> assertThat(YonderSpark.run(cluster.range(2, 2), sumAfter(gate, value)))
                    .containsExactly(2 * value, 2 * value)));
        }

        gate.awaitArrivals(SLOTS);
        gate.open();

        jobs.forEach(Task::join);
    }

    private static RankFunction<Integer, Long> sumAfter(Gate gate, long value) {
        return (yonder, _) -> {
            gate.pass();
            return yonder.world().allreduce(value, ReduceOp.SUM);
        };
    }

    @Test
    void shouldGiveNoResultsForNoPartitions() {
        assertThat(YonderSpark.<Object, Integer>run(cluster.spark.emptyRDD(), (_, _) -> 1))
                .isEmpty();
    }

    @Test
    void shouldRefuseMorePartitionsThanSlots() {
        assertThatThrownBy(() -> YonderSpark.run(cluster.range(5, 5), (_, _) -> 1))
                .isInstanceOfSatisfying(
                        YonderException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.NO_RESOURCES))
                .hasMessageContainingAll("5 partitions", "has 4", "repartition");
    }

    /** Rank 0 blocks in the JDK, rank 1 in a receive, and the others in a collective. */
    private static RankFunction<Integer, Integer> stuck(Gate gate) {
        return (yonder, _) -> {
            gate.arrive();
            switch (yonder.world().rank()) {
                case 0 -> new CountDownLatch(1).await();
                case 1 -> yonder.world().receive(MemorySegment.ofArray(new long[1]), 0, 0);
                default -> yonder.world().barrier();
            }
            return 0;
        };
    }

    @Test
    void shouldEndEveryRankWhenTheJobIsCancelled() {
        Gate gate = cluster.newGate();
        Task job = Task.start(() -> {
            cluster.spark.setJobGroup("stuck", "", false);
            assertThatThrownBy(() -> YonderSpark.run(cluster.range(SLOTS, SLOTS), stuck(gate)))
                    .isInstanceOf(SparkException.class)
                    .hasMessageContaining("cancelled");
        });
        gate.awaitArrivals(SLOTS);

        cluster.spark.cancelJobGroup("stuck");

        job.join();
    }

    @Test
    void shouldCancelTheStageWhenTheCallerIsInterrupted() {
        Gate gate = cluster.newGate();
        Task job = Task.start(() -> assertThatThrownBy(() -> YonderSpark.run(cluster.range(SLOTS, SLOTS), stuck(gate)))
                .isInstanceOf(InterruptedException.class));
        gate.awaitArrivals(SLOTS);

        job.thread().interrupt();

        job.join();
    }

    @Test
    void shouldEndTheRanksThatWaitForOneThatNeverJoins() {
        Gate gate = cluster.newGate();
        JavaRDD<Integer> input = cluster.range(SLOTS, SLOTS)
                .mapPartitionsWithIndex(
                        (index, records) -> {
                            if (index == 3) {
                                Await.until(
                                        "a rank that is joining",
                                        () -> Thread.getAllStackTraces().values().stream()
                                                .flatMap(Stream::of)
                                                .anyMatch(frame ->
                                                        frame.getClassName().endsWith(".StageAllgather")));
                                throw new IOException("no input");
                            }
                            return records;
                        },
                        true);

        assertThatThrownBy(() -> YonderSpark.run(input, stuck(gate)))
                .isInstanceOf(SparkException.class)
                .hasMessageContaining("no input");
    }

    @ParameterizedTest
    @CsvSource({"false, false", "true, false", "true, true"})
    void shouldReportTheFailureThatEndedTheOtherRanks(boolean inWindow, boolean revokes) {
        assertThatThrownBy(() -> YonderSpark.run(cluster.range(SLOTS, SLOTS), (yonder, _) -> {
                    try (Window _ = inWindow ? Window.allocate(yonder.world(), 8) : null) {
                        if (yonder.world().rank() == 2) {
                            if (revokes) {
                                yonder.world().revoke();
                            }
                            throw new IOException("the disk of rank 2");
                        }
                        return yonder.world().allreduce(1, ReduceOp.SUM);
                    }
                }))
                .isInstanceOf(SparkException.class)
                .hasMessageContaining("java.io.IOException: the disk of rank 2");
    }

    @Test
    void shouldEndEveryRankWhenAnExecutorIsKilledAndRunAgainWithItsReplacement() {
        ProcessHandle victim = cluster.processes().values().iterator().next();
        Gate gate = cluster.newGate();
        Task job = Task.start(() -> assertThatThrownBy(() -> YonderSpark.run(cluster.range(SLOTS, SLOTS), stuck(gate)))
                .isInstanceOf(SparkException.class));
        gate.awaitArrivals(SLOTS);

        victim.destroyForcibly();

        job.join();
        assertThat(cluster.processes().values()).doesNotContain(victim);
        assertThat(YonderSpark.run(
                        cluster.range(SLOTS, SLOTS),
                        (yonder, _) -> yonder.world().allreduce(1, ReduceOp.SUM)))
                .containsOnly(4L);
    }
}
