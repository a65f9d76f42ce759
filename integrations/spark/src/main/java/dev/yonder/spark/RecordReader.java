package dev.yonder.spark;

import java.io.InputStream;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.package$;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.checksum.RowBasedChecksum;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.CompletionIterator;
import org.apache.spark.util.SystemClock;
import org.apache.spark.util.collection.ExternalSorter;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.runtime.BoxedUnit;

/**
 * Gives one task its records, from blocks that a {@link BlockClient} fetches. Spark's own reader takes no other client. Its fetch
 * iterator does, and keeps local reads, the bound on bytes in flight, corruption checks and metrics. For the task's thread.
 */
final class RecordReader<K, C> implements ShuffleReader<K, C> {
    private static final package$ SETTINGS = package$.MODULE$;

    private final SparkEnv env = SparkEnv.get();
    private final ShuffleDependency<K, Object, C> dependency;
    private final Range range;
    private final ShuffleMember member;
    private final TaskContext task;
    private final ShuffleReadMetricsReporter metrics;

    /** What a task reads. Adaptive execution splits a skewed partition by maps. The ends are exclusive. */
    record Range(int shuffleId, int startMap, int endMap, int startPartition, int endPartition) {}

    RecordReader(
            ShuffleDependency<K, Object, C> dependency,
            Range range,
            ShuffleMember member,
            TaskContext task,
            ShuffleReadMetricsReporter metrics) {
        this.dependency = dependency;
        this.range = range;
        this.member = member;
        this.task = task;
        this.metrics = metrics;
    }

    @Override
    public Iterator<Product2<K, C>> read() {
        SerializerInstance serializer = dependency.serializer().newInstance();
        Iterator<Product2<K, Object>> counted = LocalResolver.forReader(this::blocks)
                .<Tuple2<Object, Object>>flatMap(
                        block -> serializer.deserializeStream(block._2()).asKeyValueIterator())
                .map(record -> {
                    metrics.incRecordsRead(1);
                    return typed(record);
                });
        Iterator<Product2<K, Object>> records =
                new InterruptibleIterator<>(task, CompletionIterator.apply(counted, () -> {
                    task.taskMetrics().mergeShuffleReadMetrics();
                    return BoxedUnit.UNIT;
                }));
        Option<Aggregator<K, Object, C>> combiner = dependency.aggregator().map(this::forFetched);
        if (dependency.keyOrdering().isDefined()) {
            var sorter = new ExternalSorter<>(
                    task,
                    combiner,
                    Option.empty(),
                    dependency.keyOrdering(),
                    dependency.serializer(),
                    new RowBasedChecksum[0]);
            return new InterruptibleIterator<>(task, sorter.insertAllAndUpdateMetrics(records));
        }
        return combiner.isEmpty()
                ? typed(records)
                : new InterruptibleIterator<>(task, typed(combiner.get().combineValuesByKey(records, task)));
    }

    /** Values that the mappers have combined are merged as they are. */
    private Aggregator<K, Object, C> forFetched(Aggregator<K, Object, C> given) {
        return dependency.mapSideCombine()
                ? typed(new Aggregator<K, C, C>(value -> value, given.mergeCombiners(), given.mergeCombiners()))
                : given;
    }

    private Iterator<Tuple2<BlockId, InputStream>> blocks() {
        SizeEstimates estimates = new SizeEstimates();
        var byExecutor = env.mapOutputTracker()
                .getMapSizesByExecutorId(
                        range.shuffleId, range.startMap, range.endMap, range.startPartition, range.endPartition)
                .map(located -> {
                    if (!located._1().executorId().equals(env.executorId())) {
                        estimates.add(located._2());
                    }
                    return located;
                });
        return new ShuffleBlockFetcherIterator(
                        task,
                        new BlockClient(member, env.blockManager().blockStoreClient(), estimates),
                        env.blockManager(),
                        env.mapOutputTracker(),
                        byExecutor,
                        env.serializerManager()::wrapStream,
                        number(SETTINGS.REDUCER_MAX_SIZE_IN_FLIGHT()).longValue() << 20,
                        number(SETTINGS.REDUCER_MAX_REQS_IN_FLIGHT()).intValue(),
                        number(SETTINGS.REDUCER_MAX_BLOCKS_IN_FLIGHT_PER_ADDRESS())
                                .intValue(),
                        number(SETTINGS.MAX_REMOTE_BLOCK_SIZE_FETCH_TO_MEM()).longValue(),
                        number(SETTINGS.SHUFFLE_MAX_ATTEMPTS_ON_NETTY_OOM()).intValue(),
                        isOn(SETTINGS.SHUFFLE_DETECT_CORRUPT()),
                        isOn(SETTINGS.SHUFFLE_DETECT_CORRUPT_MEMORY()),
                        isOn(SETTINGS.SHUFFLE_CHECKSUM_ENABLED()),
                        env.conf().get(SETTINGS.SHUFFLE_CHECKSUM_ALGORITHM()),
                        metrics,
                        canJoinPartitions(),
                        new SystemClock())
                .toCompletionIterator();
    }

    /** Says whether neighbouring partitions of one map can be read as one block. */
    private boolean canJoinPartitions() {
        CompressionCodec$ codecs = CompressionCodec$.MODULE$;
        return SortShuffleManager.canUseBatchFetch(range.startPartition, range.endPartition, task)
                && dependency.serializer().supportsRelocationOfSerializedObjects()
                && !isOn(SETTINGS.IO_ENCRYPTION_ENABLED())
                && (!isOn(SETTINGS.SHUFFLE_COMPRESS())
                        || codecs.supportsConcatenationOfSerializedStreams(codecs.createCodec(env.conf())));
    }

    private Number number(ConfigEntry<Object> setting) {
        return (Number) env.conf().get(setting);
    }

    private boolean isOn(ConfigEntry<Object> setting) {
        return (Boolean) env.conf().get(setting);
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Java cannot see the variance of Scala's types.
    private static <T> T typed(Object value) {
        return (T) value;
    }
}
