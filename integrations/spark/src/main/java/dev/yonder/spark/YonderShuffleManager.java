package dev.yonder.spark;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.jspecify.annotations.Nullable;

/** For {@code spark.shuffle.manager}: Spark's sort shuffle, whose reducers fetch through Yonder. It needs {@link YonderPlugin}. */
public final class YonderShuffleManager extends SortShuffleManager {
    /** A setting, or a local property of the thread that submits a job. With {@code false}, Spark's own reader is used. */
    public static final String ENABLED = "spark.yonder.shuffle.enabled";

    private static final String OLD_PROTOCOL = "spark.shuffle.useOldFetchProtocol";

    private final boolean enabledByDefault;
    private final @Nullable ExecutorSide executor = ExecutorSide.running();
    private final IndexShuffleBlockResolver resolver;

    /**
     * Spark calls this.
     *
     * @param conf the application's
     * @throws YonderException {@code INVALID_ARGUMENT} if it lacks the plugin; {@code UNSUPPORTED} with the old fetch protocol
     */
    public YonderShuffleManager(SparkConf conf) {
        super(conf);
        String plugins = conf.get("spark.plugins.defaultList", "") + "," + conf.get("spark.plugins", "");
        if (Stream.of(plugins.split(",", -1)).map(String::strip).noneMatch(YonderPlugin.class.getName()::equals)) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "YonderShuffleManager needs " + YonderPlugin.class.getName() + " in spark.plugins, which is '"
                            + conf.get("spark.plugins", "") + "'");
        }
        if (conf.getBoolean(OLD_PROTOCOL, false)) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    "YonderShuffleManager cannot work with " + OLD_PROTOCOL
                            + ", under which a map's attempts share one file");
        }
        enabledByDefault = parseEnabled(conf.get(ENABLED, "true"));
        IndexShuffleBlockResolver stock = super.shuffleBlockResolver();
        resolver = executor == null ? stock : new LocalResolver(conf, stock, executor.outputs);
    }

    @Override
    public IndexShuffleBlockResolver shuffleBlockResolver() {
        return resolver;
    }

    static boolean isChosen(SparkConf conf) {
        return conf.get("spark.shuffle.manager", "").strip().equals(YonderShuffleManager.class.getName());
    }

    /** It waits for the member, so that reducers find a server for every output. */
    @Override
    public <K, V> ShuffleWriter<K, V> getWriter(
            ShuffleHandle handle, long mapId, TaskContext task, ShuffleWriteMetricsReporter metrics) {
        if (executor != null && memberFor(task).isEmpty()) {
            executor.awaitStart();
        }
        return super.getWriter(handle, mapId, task, metrics);
    }

    @Override
    public <K, C> ShuffleReader<K, C> getReader(
            ShuffleHandle handle,
            int startMap,
            int endMap,
            int startPartition,
            int endPartition,
            TaskContext task,
            ShuffleReadMetricsReporter metrics) {
        @SuppressWarnings("unchecked") // The sort shuffle makes no other kind of handle.
        var dependency = ((BaseShuffleHandle<K, Object, C>) handle).dependency();
        Optional<ShuffleMember> member = memberFor(task);
        // Merged blocks lie with the external shuffle service, which runs no member.
        if (member.isEmpty() || dependency.isShuffleMergeFinalizedMarked()) {
            return super.getReader(handle, startMap, endMap, startPartition, endPartition, task, metrics);
        }
        return new RecordReader<>(
                dependency,
                new RecordReader.Range(handle.shuffleId(), startMap, endMap, startPartition, endPartition),
                member.get(),
                task,
                metrics);
    }

    /** Returns nothing if the task is to use Spark's own reader. */
    private Optional<ShuffleMember> memberFor(TaskContext task) {
        String given = task.getLocalProperty(ENABLED);
        boolean isEnabled = given == null ? enabledByDefault : parseEnabled(given);
        return executor != null && isEnabled ? executor.awaitMember() : Optional.empty();
    }

    private static boolean parseEnabled(String given) {
        String text = given.strip();
        if (!text.equalsIgnoreCase("true") && !text.equalsIgnoreCase("false")) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, ENABLED + " is '" + text + "', but must be true or false");
        }
        return Boolean.parseBoolean(text);
    }

    /** The files go first, so that a late request can open none of them again. */
    @Override
    public boolean unregisterShuffle(int shuffleId) {
        try {
            return super.unregisterShuffle(shuffleId);
        } finally {
            if (executor != null) {
                executor.release(shuffleId);
            }
        }
    }
}
