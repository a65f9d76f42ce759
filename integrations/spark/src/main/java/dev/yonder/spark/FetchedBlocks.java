package dev.yonder.spark;

import com.codahale.metrics.Counter;
import com.codahale.metrics.MetricRegistry;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import org.apache.spark.network.util.NettyUtils;

/** The memory and the counts of an executor's fetched blocks. The memory is direct, and shares Netty's limit. Thread-safe. */
final class FetchedBlocks {
    final Counter blocks;
    final Counter bytes;
    final Counter leftToSpark;

    private final PooledByteBufAllocator pool = NettyUtils.createPooledByteBufAllocator(true, false, 1);

    FetchedBlocks(MetricRegistry metrics) {
        blocks = metrics.counter("fetchedBlocks");
        bytes = metrics.counter("fetchedBytes");
        leftToSpark = metrics.counter("fallbackBlocks");
        metrics.registerGauge("bufferedBytes", pool::pinnedDirectMemory);
    }

    /** Returns a buffer that counts as written. The caller fills and releases it. */
    ByteBuf allocate(long byteSize) {
        return pool.directBuffer(Math.toIntExact(byteSize)).writerIndex((int) byteSize);
    }
}
