package dev.yonder.spark;

import java.io.Serializable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;

/** The plugin in the driver, which runs no member. It tells executors the salt of their key, and each other's handles. Thread-safe. */
final class DriverSide extends SparkListener implements DriverPlugin {
    private final byte[] salt = Keys.newSalt();
    private final Map<String, byte[]> handles = new ConcurrentHashMap<>();

    /** What an executor asks. Every answer is of the JDK's classes, since an executor's RPC layer cannot load this module's classes. */
    sealed interface Question extends Serializable {}

    record GetSalt() implements Question {}

    /** Gives the handle of an executor's {@link BlockServer}. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared, and its text must not show the bytes.
    record Publish(String executor, byte[] handle) implements Question {}

    /** The answer maps executors to handles. It lacks those that have published nothing, or have gone. */
    record FindAll() implements Question {}

    /** As {@link FindAll}, for one executor. */
    record Find(String executor) implements Question {}

    /** Spark calls this before it asks for any executor. */
    @Override
    public Map<String, String> init(SparkContext spark, PluginContext context) {
        MemberSettings.requireSupported(spark.version());
        SparkConf conf = spark.conf();
        String options = conf.get(MemberSettings.EXECUTOR_OPTIONS, "");
        if (!options.contains(MemberSettings.JVM_FLAG)) {
            conf.set(MemberSettings.EXECUTOR_OPTIONS, (options + " " + MemberSettings.JVM_FLAG).strip());
        }
        spark.addSparkListener(this);
        return Map.of();
    }

    @Override
    public Object receive(Object question) {
        return switch ((Question) question) {
            case GetSalt _ -> salt;
            case Publish(String executor, byte[] handle) -> {
                handles.put(executor, handle);
                yield new byte[0];
            }
            case FindAll _ -> Map.copyOf(handles);
            case Find(String executor) -> {
                byte[] handle = handles.get(executor);
                yield handle == null ? Map.of() : Map.of(executor, handle);
            }
        };
    }

    @Override
    public void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
        handles.remove(removed.executorId());
    }
}
