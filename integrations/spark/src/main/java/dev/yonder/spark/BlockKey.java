package dev.yonder.spark;

import java.nio.ByteBuffer;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockId;

/** Names one or more neighbouring partitions of a map output. The end is exclusive. */
record BlockKey(int shuffleId, long mapId, int startPartition, int endPartition) {
    static final int BYTES = 3 * Integer.BYTES + Long.BYTES;

    static BlockKey of(BlockId id) {
        return switch (id) {
            case ShuffleBlockId one -> new BlockKey(one.shuffleId(), one.mapId(), one.reduceId(), one.reduceId() + 1);
            case ShuffleBlockBatchId run ->
                new BlockKey(run.shuffleId(), run.mapId(), run.startReduceId(), run.endReduceId());
            default -> throw new IllegalArgumentException(id + " is no block of a map output");
        };
    }

    static BlockKey read(ByteBuffer from) {
        return new BlockKey(from.getInt(), from.getLong(), from.getInt(), from.getInt());
    }

    void write(ByteBuffer to) {
        to.putInt(shuffleId).putLong(mapId).putInt(startPartition).putInt(endPartition);
    }
}
