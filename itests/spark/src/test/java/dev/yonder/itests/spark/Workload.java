package dev.yonder.itests.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.Serializable;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.StreamSupport;
import org.apache.spark.Aggregator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import scala.Function1;
import scala.Function2;
import scala.Tuple2;
import scala.math.Ordering;
import scala.reflect.ClassTag;

/** Jobs that take each way through a shuffle reader. Each gives a result in a fixed order. */
enum Workload {
    SORT,
    COMBINED_BY_MAPPERS,
    COMBINED_BY_REDUCERS,
    SORTED_AND_COMBINED_BY_MAPPERS,
    SORTED_AND_COMBINED_BY_REDUCERS,
    JOIN,
    EMPTY_PARTITIONS,
    /** Empty blocks, ones on both sides of the limit of a reply, and ones that go to disk in several parts. */
    MIXED_SIZES,
    /** With this many reducers, a map status has only the average of its small blocks. */
    WRONG_ESTIMATES,
    SQL_SORT,
    SQL_AGGREGATION,
    SQL_SKEWED_JOIN,
    /** Each map has more partitions than an executor holds of an index. */
    SQL_BATCH_FETCH;

    /** What the workloads need of the application. */
    static final Map<String, String> SETTINGS = Map.of(
            "spark.network.maxRemoteBlockSizeFetchToMem", "4m",
            "spark.shuffle.minNumPartitionsToHighlyCompress", "20",
            "spark.shuffle.sort.bypassMergeThreshold", "8",
            "spark.sql.autoBroadcastJoinThreshold", "-1",
            "spark.sql.adaptive.advisoryPartitionSizeInBytes", "32k",
            "spark.sql.adaptive.coalescePartitions.minPartitionSize", "1k",
            "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "32k",
            "spark.sql.shuffle.partitions", "16");

    private static final int[] MIXED = {0, 1, 900, 60_000, 64_000, 66_000, 700_000};

    List<?> run(Cluster cluster) {
        JavaPairRDD<Integer, Integer> pairs = cluster.range(20_000, 6).mapToPair(i -> new Tuple2<>(i * 7919 % 1009, i));
        return switch (this) {
            case SORT ->
                pairs.mapToPair(pair -> new Tuple2<>(pair._1() * 100_000 + pair._2(), pair._2()))
                        .sortByKey(false, 5)
                        .collect();
            case COMBINED_BY_MAPPERS -> sorted(pairs.aggregateByKey(0L, 5, (count, _) -> count + 1, Long::sum));
            case COMBINED_BY_REDUCERS ->
                sorted(pairs.groupByKey(5)
                        .mapValues(values -> StreamSupport.stream(values.spliterator(), false)
                                .sorted()
                                .toList()
                                .toString()));
            case SORTED_AND_COMBINED_BY_MAPPERS -> sortedCounts(pairs, true);
            case SORTED_AND_COMBINED_BY_REDUCERS -> sortedCounts(pairs, false);
            case JOIN -> sorted(pairs.join(cluster.range(500, 4).mapToPair(i -> new Tuple2<>(2 * i, "v" + i)), 5));
            case EMPTY_PARTITIONS ->
                Shuffles.checksums(
                        Shuffles.of(cluster, 12, 15, (map, reducer) -> map % 3 > 0 && reducer % 2 > 0 ? 100 : 0));
            case MIXED_SIZES ->
                Shuffles.checksums(Shuffles.of(
                        cluster,
                        8,
                        8,
                        (map, reducer) -> reducer == 0 ? 4_500_000 : MIXED[(map + reducer) % MIXED.length]));
            case WRONG_ESTIMATES ->
                Shuffles.checksums(
                        Shuffles.of(cluster, 12, 24, (map, reducer) -> reducer < 4 ? 30_000 + 4_000 * map : 10));
            case SQL_SORT -> query(cluster, "select id from range(0, 20000, 1, 6) order by hash(id), id", "Sort");
            case SQL_AGGREGATION ->
                sorted(query(
                        cluster,
                        "select id % 997, sum(id), count(distinct id % 5) from range(0, 20000, 1, 6) group by 1",
                        "HashAggregate"));
            case SQL_SKEWED_JOIN ->
                sorted(query(
                        cluster,
                        "select a.id, b.id from range(0, 30000, 1, 8) a join range(0, 100, 1, 2) b on if(a.id % 4 = 0, a.id % 100, 7) = b.id",
                        "skew=true"));
            case SQL_BATCH_FETCH -> {
                cluster.sql.conf().set("spark.sql.shuffle.partitions", 1300);
                try {
                    yield sorted(query(
                            cluster,
                            "select id % 3000, sum(id) from range(0, 9000, 1, 4) group by 1",
                            "AQEShuffleRead coalesced"));
                } finally {
                    cluster.sql
                            .conf()
                            .set("spark.sql.shuffle.partitions", SETTINGS.get("spark.sql.shuffle.partitions"));
                }
            }
        };
    }

    private static List<Row> query(Cluster cluster, String text, String inPlan) {
        Dataset<Row> result = cluster.sql.sql(text);
        List<Row> rows = result.collectAsList();
        assertThat(result.queryExecution().executedPlan().toString()).contains(inPlan);
        return rows;
    }

    /** A count merged as a value, or a value as a count, would show. */
    private static List<?> sortedCounts(JavaPairRDD<Integer, Integer> pairs, boolean byMappers) {
        ClassTag<Integer> tag = ClassTag.apply(Integer.class);
        var counts = new Aggregator<Integer, Integer, Integer>(
                (Function1<Integer, Integer> & Serializable) _ -> 1,
                (Function2<Integer, Integer, Integer> & Serializable) (count, _) -> count + 1,
                (Function2<Integer, Integer, Integer> & Serializable) Integer::sum);
        return new ShuffledRDD<>(pairs.rdd(), new HashPartitioner(5), tag, tag, tag)
                .setAggregator(counts)
                .setMapSideCombine(byMappers)
                .setKeyOrdering(Ordering.comparatorToOrdering(Comparator.<Integer>reverseOrder()))
                .toJavaRDD()
                .collect();
    }

    private static List<String> sorted(JavaPairRDD<?, ?> pairs) {
        return sorted(pairs.collect());
    }

    private static List<String> sorted(List<?> rows) {
        return rows.stream().map(Object::toString).sorted().toList();
    }
}
