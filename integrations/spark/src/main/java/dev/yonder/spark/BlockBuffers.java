package dev.yonder.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import org.apache.spark.network.util.NettyUtils;

/** The pooled direct memory of blocks that tasks have yet to read. It counts against the same limit as Spark's own. Thread-safe. */
final class BlockBuffers {
    private final PooledByteBufAllocator pool = NettyUtils.createPooledByteBufAllocator(true, false, 1);

    /** The caller releases it. */
    ByteBuf allocate(long byteSize) {
        return pool.directBuffer(Math.toIntExact(byteSize));
    }

    long bytesInUse() {
        return pool.pinnedDirectMemory();
    }
}
