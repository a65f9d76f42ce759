package dev.yonder.itests.spark;

import dev.yonder.harness.Await;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Sandbox;
import dev.yonder.spark.YonderPlugin;
import dev.yonder.spark.YonderShuffleManager;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** A Spark application whose driver is this JVM. A JVM can have one at a time. */
final class Cluster implements AutoCloseable {
    /** All that a user sets to turn the shuffle on. */
    static final Map<String, String> SHUFFLE = Map.of(
            "spark.plugins",
            YonderPlugin.class.getName(),
            "spark.shuffle.manager",
            YonderShuffleManager.class.getName());

    static final String QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=240m";

    final Sandbox sandbox = new Sandbox();
    final SparkSession sql;
    final JavaSparkContext spark;

    private final int executors;

    /** Code that an executor runs. */
    interface Probe<T> extends Serializable {
        T call() throws Exception;
    }

    /** With no executors the master is local. */
    @SafeVarargs
    Cluster(int executors, int coresEach, Map<String, String>... settings) {
        this.executors = executors;
        Path folder = sandbox.directory();
        SparkConf conf = new SparkConf()
                .setAppName("test")
                .setMaster(
                        executors == 0
                                ? "local[" + coresEach + "]"
                                : "local-cluster[" + executors + "," + coresEach + ",1024]")
                .set(
                        "spark.jars",
                        SparkHome.APPLICATION_JARS.stream().map(Path::toString).collect(Collectors.joining(",")))
                .set("spark.executor.extraJavaOptions", QUICK_START)
                .set(
                        "spark.executorEnv.YONDER_RUNTIME_DIR",
                        sandbox.runtimeDirectory().toString())
                .set("spark.local.dir", folder.resolve("local").toString())
                .set("spark.sql.warehouse.dir", folder.resolve("warehouse").toString())
                .set("spark.ui.enabled", "false")
                .set("spark.locality.wait", "0")
                .set("spark.shuffle.reduceLocality.enabled", "false")
                .set("spark.shuffle.io.maxRetries", "0");
        for (Map<String, String> more : settings) {
            more.forEach(conf::set);
        }
        try {
            sql = SparkSession.builder().config(conf).getOrCreate();
        } catch (RuntimeException e) {
            sandbox.close();
            throw e;
        }
        spark = JavaSparkContext.fromSparkContext(sql.sparkContext());
        // The driver has a block manager too.
        Await.until(
                "the executors",
                () -> sql.sparkContext().getExecutorMemoryStatus().size() > executors);
    }

    /** Returns the numbers from 0, spread evenly. */
    JavaRDD<Integer> range(int count, int partitions) {
        return spark.parallelize(IntStream.range(0, count).boxed().toList(), partitions);
    }

    /** Returns each executor's answer, by its id. It waits for an executor that is being replaced. */
    <T> Map<String, T> onExecutors(Probe<T> probe) {
        Map<String, T> answers = new TreeMap<>();
        Await.until("an answer from each executor", () -> {
            int tasks = 2 * spark.defaultParallelism();
            answers.putAll(spark.parallelize(Collections.nCopies(tasks, 0), tasks)
                    .mapToPair(_ -> new Tuple2<>(SparkEnv.get().executorId(), probe.call()))
                    .collectAsMap());
            return answers.size() >= executors;
        });
        return answers;
    }

    /** Returns the sum over the executors of each of the plugin's metrics. */
    Map<String, Long> metrics() {
        Map<String, Long> sums = new HashMap<>();
        onExecutors(Cluster::ownMetrics)
                .values()
                .forEach(own -> own.forEach((name, value) -> sums.merge(name, value, Long::sum)));
        return sums;
    }

    long metric(String name) {
        return metrics().get(name);
    }

    /** In an executor. */
    static Map<String, Long> ownMetrics() {
        var registry = SparkEnv.get()
                .metricsSystem()
                .getSourcesByName("plugin." + YonderPlugin.class.getName())
                .head()
                .metricRegistry();
        Map<String, Long> values = new HashMap<>();
        registry.getCounters().forEach((name, counter) -> values.put(name, counter.getCount()));
        registry.getGauges().forEach((name, gauge) -> values.put(name, ((Number) gauge.getValue()).longValue()));
        return values;
    }

    /** Runs jobs on Spark's own reader. */
    <T> T withStockReader(Supplier<T> jobs) {
        spark.setLocalProperty(YonderShuffleManager.ENABLED, "false");
        try {
            return jobs.get();
        } finally {
            spark.setLocalProperty(YonderShuffleManager.ENABLED, null);
        }
    }

    Map<String, ProcessHandle> processes() {
        Map<String, ProcessHandle> processes = new TreeMap<>();
        onExecutors(() -> ProcessHandle.current().pid())
                .forEach((executor, pid) ->
                        processes.put(executor, ProcessHandle.of(pid).orElseThrow()));
        return processes;
    }

    /** Runs {@code yonder ctl} on an executor's member, and returns its output. */
    String ctl(String executor, String... action) {
        List<String> line = new ArrayList<>(List.of("ctl", spark.sc().applicationId() + "-executor-" + executor));
        line.addAll(List.of(action));
        return sandbox.start(line).awaitExit().succeeded().out();
    }

    /** Returns a new gate, for one test. */
    Gate newGate() {
        return new Gate(sandbox.directory());
    }

    @Override
    public void close() {
        List<ProcessHandle> started = ProcessHandle.current().descendants().toList();
        try (sandbox) {
            sql.stop();
            SparkSession.clearDefaultSession();
            SparkSession.clearActiveSession();
            Await.until("the end of the executors", () -> started.stream().allMatch(Processes::hasEnded));
        } finally {
            started.forEach(ProcessHandle::destroyForcibly);
        }
    }
}
