package dev.yonder.spark;

import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/**
 * For {@code spark.plugins}. It gives the executors the JVM flag that Yonder needs. If the shuffle manager is
 * {@link YonderShuffleManager}, it also runs a member in each of them.
 */
public final class YonderPlugin implements SparkPlugin {
    /** Spark calls this. */
    public YonderPlugin() {}

    @Override
    public DriverPlugin driverPlugin() {
        return new DriverSide();
    }

    @Override
    public ExecutorPlugin executorPlugin() {
        return new ExecutorSide();
    }
}
