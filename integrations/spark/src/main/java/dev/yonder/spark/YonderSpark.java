package dev.yonder.spark;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaPairRDD$;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.sql.Dataset;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;

/** Runs Yonder jobs as Spark stages. Call it on the driver, from any thread. */
public final class YonderSpark {
    private static final String EXECUTOR_WAIT = "spark.scheduler.maxRegisteredResourcesWaitingTime";
    private static final Duration SLOT_CHECK_PAUSE = Duration.ofMillis(20);

    private YonderSpark() {}

    /**
     * Runs the function on each partition, as the ranks of one job in a barrier stage, and waits for all. This is a Spark action: it
     * belongs to the thread's job group, and throws Spark's {@code SparkException} if the stage fails or is cancelled. An interrupt
     * cancels the stage.
     *
     * @param <T> a record of the input
     * @param <R> a rank's result
     * @param input has one partition for each rank
     * @param function the program of each rank
     * @return the results, in rank order
     * @throws YonderException {@code NO_RESOURCES} if the application has fewer task slots than there are partitions;
     *     {@code UNSUPPORTED} with dynamic allocation, or on another release of Spark
     */
    public static <T extends @Nullable Object, R extends @Nullable Object> List<R> run(
            JavaRDD<T> input, RankFunction<T, R> function) {
        return run(input.rdd(), function);
    }

    /**
     * As {@link #run(JavaRDD, RankFunction)}.
     *
     * @param <T> a record of the input
     * @param <R> a rank's result
     * @param input has one partition for each rank
     * @param function the program of each rank
     * @return the results, in rank order
     */
    public static <T extends @Nullable Object, R extends @Nullable Object> List<R> run(
            Dataset<T> input, RankFunction<T, R> function) {
        return run(input.rdd(), function);
    }

    /**
     * As {@link #run(JavaRDD, RankFunction)}.
     *
     * @param <T> a record of the input
     * @param <R> a rank's result
     * @param input has one partition for each rank
     * @param function the program of each rank
     * @return the results, in rank order
     */
    public static <T extends @Nullable Object, R extends @Nullable Object> List<R> run(
            RDD<T> input, RankFunction<T, R> function) {
        Objects.requireNonNull(function, "function");
        SparkContext spark = input.context();
        MemberSettings.requireSupported(spark.version());
        if (Utils.isDynamicAllocationEnabled(spark.conf())) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    "a Yonder job is a barrier stage, which Spark does not run with spark.dynamicAllocation.enabled");
        }
        int size = input.getNumPartitions();
        awaitSlots(input, size);

        String name = "yonder-" + UUID.randomUUID();
        StageRank<T, R> rank = new StageRank<>(function, new StageAllgather(name, Keys.newSalt()));
        ClassTag<R> results = ClassTag.apply(Object.class);
        AllgatherEndpoint endpoint = AllgatherEndpoint.open(spark.env().rpcEnv(), name, size);
        spark.addJobTag(name);
        boolean hasEnded = false;
        try {
            RDD<R> stage = input.barrier().mapPartitions(JavaPairRDD$.MODULE$.toScalaFunction(rank), false, results);
            List<R> all = stage.toJavaRDD().collect();
            hasEnded = true;
            return all;
        } finally {
            spark.removeJobTag(name);
            if (!hasEnded && !spark.isStopped()) {
                spark.cancelJobsWithTag(name);
            }
            endpoint.stop();
        }
    }

    /** Spark would look for the slots only every 15 seconds, and give up after 10 minutes. */
    private static void awaitSlots(RDD<?> input, int ranks) {
        SparkContext spark = input.context();
        ResourceProfile profile = Objects.requireNonNullElse(
                input.getResourceProfile(), spark.resourceProfileManager().defaultResourceProfile());
        Duration wait = Duration.ofMillis(spark.isLocal() ? 0 : spark.conf().getTimeAsMs(EXECUTOR_WAIT, "30s"));
        for (long startNs = System.nanoTime(); spark.maxNumConcurrentTasks(profile) < ranks; ) {
            if (Thread.currentThread().isInterrupted()) {
                throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while waiting for executors");
            }
            if (System.nanoTime() - startNs >= wait.toNanos()) {
                throw new YonderException(
                        ErrorCode.NO_RESOURCES,
                        "each of the input's %d partitions needs a task slot at once, but the application has %d%s; call repartition, or add cores"
                                .formatted(
                                        ranks,
                                        spark.maxNumConcurrentTasks(profile),
                                        spark.isLocal() ? "" : " after " + EXECUTOR_WAIT + " (" + wait + ")"));
            }
            LockSupport.parkNanos(SLOT_CHECK_PAUSE.toNanos());
        }
    }
}
