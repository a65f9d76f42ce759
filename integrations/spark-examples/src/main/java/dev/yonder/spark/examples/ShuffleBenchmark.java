package dev.yonder.spark.examples;

import dev.yonder.spark.YonderPlugin;
import dev.yonder.spark.YonderShuffleManager;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.HostLocalDirManager;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Tuple2;

/**
 * Writes one shuffle, and reads it again and again with Netty, Yonder and Spark's host-local reads in turn. It reports the CPU time of
 * the executors' whole processes.
 *
 * <p>Arguments: {@code [MAPS [REDUCERS [BLOCK_BYTES [ROUNDS [EXECUTORS]]]]]}.
 */
public final class ShuffleBenchmark {
    private static final int RECORD_BYTES = 1000;

    /** An executor's means of host-local reads, kept while they are turned off. */
    private static @Nullable HostLocalDirManager hostLocal;

    private ShuffleBenchmark() {}

    private enum Reader {
        NETTY,
        YONDER,
        HOST_LOCAL
    }

    /** What the executors have used so far. */
    private record Usage(long cpuNs, long yonderBlocks) {
        Usage plus(Usage other) {
            return new Usage(cpuNs + other.cpuNs, yonderBlocks + other.yonderBlocks);
        }
    }

    private record Turn(double cpuSeconds, double seconds, long yonderBlocks) {}

    public static void main(String[] arguments) {
        int maps = Arguments.positive(arguments, 0, "MAPS", 200);
        int reducers = Arguments.positive(arguments, 1, "REDUCERS", 200);
        int blockBytes = Arguments.positive(arguments, 2, "BLOCK_BYTES", 1000);
        int rounds = Arguments.positive(arguments, 3, "ROUNDS", 15);
        int executors = Arguments.positive(arguments, 4, "EXECUTORS", 2);
        SparkConf conf = new SparkConf()
                .setAppName("ShuffleBenchmark")
                .set("spark.shuffle.manager", YonderShuffleManager.class.getName())
                .set("spark.plugins", YonderPlugin.class.getName())
                .set("spark.shuffle.readHostLocalDisk", "true")
                .setIfMissing("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
                // Otherwise reducers would go to the executor that has most of their blocks.
                .setIfMissing("spark.shuffle.reduceLocality.enabled", "false");
        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            var _ = prepare(spark, executors, Reader.NETTY);
            int records = Math.ceilDiv(blockBytes, RECORD_BYTES);
            JavaPairRDD<Integer, byte[]> shuffled = shuffle(spark, maps, reducers, records, blockBytes / records);
            long expected = (long) maps * reducers * records * (blockBytes / records);
            // This writes the shuffle.
            check(expected, bytesIn(shuffled));
            Map<Reader, List<Turn>> turns = new EnumMap<>(Reader.class);
            List<Reader> order = new ArrayList<>(List.of(Reader.values()));
            for (int round = 0; round < rounds; round++) {
                for (Reader reader : order) {
                    Usage before = prepare(spark, executors, reader);
                    long startNs = System.nanoTime();
                    check(expected, bytesIn(shuffled));
                    long wallNs = System.nanoTime() - startNs;
                    Usage after = prepare(spark, executors, reader);
                    turns.computeIfAbsent(reader, _ -> new ArrayList<>())
                            .add(new Turn(
                                    (after.cpuNs - before.cpuNs) / 1e9,
                                    wallNs / 1e9,
                                    after.yonderBlocks - before.yonderBlocks));
                }
                Collections.rotate(order, 1);
            }
            System.out.printf(
                    Locale.ROOT,
                    "%d maps, %d reducers, blocks of %d bytes, %d rounds%n",
                    maps,
                    reducers,
                    blockBytes,
                    rounds);
            report(turns);
        }
    }

    /** The values are random, so compression leaves their size. */
    private static JavaPairRDD<Integer, byte[]> shuffle(
            JavaSparkContext spark, int maps, int reducers, int records, int recordBytes) {
        return spark.parallelize(IntStream.range(0, maps).boxed().toList(), maps)
                .flatMapToPair(map -> {
                    SplittableRandom random = new SplittableRandom(map);
                    return IntStream.range(0, reducers * records)
                            .mapToObj(record -> {
                                byte[] value = new byte[recordBytes];
                                random.nextBytes(value);
                                return new Tuple2<>(record % reducers, value);
                            })
                            .iterator();
                })
                .partitionBy(new HashPartitioner(reducers));
    }

    private static long bytesIn(JavaPairRDD<Integer, byte[]> shuffled) {
        return shuffled.aggregate(0L, (sum, record) -> sum + record._2().length, Long::sum);
    }

    private static void check(long expected, long read) {
        if (read != expected) {
            throw new IllegalStateException(read + " bytes were read of " + expected);
        }
    }

    /** Has every executor use a reader, and returns what they have used so far. */
    private static Usage prepare(JavaSparkContext spark, int executors, Reader reader) {
        spark.setLocalProperty(YonderShuffleManager.ENABLED, "" + (reader == Reader.YONDER));
        Map<String, long[]> seen = new HashMap<>();
        for (long startNs = System.nanoTime(); seen.size() < executors; ) {
            if (System.nanoTime() - startNs > 120e9) {
                throw new IllegalStateException("only " + seen.size() + " of " + executors + " executors came");
            }
            int tasks = Math.max(spark.defaultParallelism(), executors);
            seen.putAll(spark.parallelize(Collections.nCopies(tasks, reader), tasks)
                    .mapToPair(ShuffleBenchmark::prepareExecutor)
                    .collectAsMap());
        }
        return seen.values().stream()
                .map(used -> new Usage(used[0], used[1]))
                .reduce(Usage::plus)
                .orElseThrow();
    }

    /** Its figures travel as an array, since Kryo takes no records. */
    private static synchronized Tuple2<String, long[]> prepareExecutor(Reader reader) {
        SparkEnv env = SparkEnv.get();
        BlockManager blocks = env.blockManager();
        if (blocks.hostLocalDirManager().isDefined()) {
            hostLocal = blocks.hostLocalDirManager().get();
        }
        blocks.hostLocalDirManager_$eq(Option.apply(reader == Reader.HOST_LOCAL ? hostLocal : null));
        long fetched = env.metricsSystem()
                .getSourcesByName("plugin." + YonderPlugin.class.getName())
                .head()
                .metricRegistry()
                .counter("fetchedBlocks")
                .getCount();
        long cpuNs =
                ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
        return new Tuple2<>(env.executorId(), new long[] {cpuNs, fetched});
    }

    private static void report(Map<Reader, List<Turn>> turns) {
        System.out.println("reader      by Yonder   CPU s: first  median     all   over Netty: median   all   wall s");
        List<Turn> netty = turns.getOrDefault(Reader.NETTY, List.of());
        turns.forEach((reader, own) -> System.out.printf(
                Locale.ROOT,
                "%-10s %10d %14.2f %7.2f %7.2f %20.2f %5.2f %8.2f%n",
                reader.name().toLowerCase(Locale.ROOT).replace('_', '-'),
                own.stream().mapToLong(Turn::yonderBlocks).sum() / own.size(),
                own.getFirst().cpuSeconds,
                median(own, Turn::cpuSeconds),
                total(own),
                median(own, Turn::cpuSeconds) / median(netty, Turn::cpuSeconds),
                total(own) / total(netty),
                median(own, Turn::seconds)));
    }

    private static double median(List<Turn> turns, ToDoubleFunction<Turn> figure) {
        return turns.stream().mapToDouble(figure).sorted().toArray()[turns.size() / 2];
    }

    private static double total(List<Turn> turns) {
        return turns.stream().mapToDouble(Turn::cpuSeconds).sum();
    }
}
