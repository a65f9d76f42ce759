package dev.yonder.spark;

import com.codahale.metrics.Counter;
import com.codahale.metrics.MetricRegistry;

/** An executor's figures in Spark's metrics system, which takes only those that exist when the plugin's {@code init} returns. */
final class ShuffleMetrics {
    final Counter fetchedBlocks;
    final Counter fetchedBytes;
    final Counter fallbackBlocks;
    final Counter registeredFiles;
    final BlockBuffers buffers = new BlockBuffers();

    ShuffleMetrics(MetricRegistry registry) {
        fetchedBlocks = registry.counter("fetchedBlocks");
        fetchedBytes = registry.counter("fetchedBytes");
        fallbackBlocks = registry.counter("fallbackBlocks");
        registeredFiles = registry.counter("registeredFiles");
        registry.registerGauge("bufferedBytes", buffers::bytesInUse);
    }
}
