package dev.yonder.spark;

import java.util.HashMap;
import java.util.Map;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Tuple3;
import scala.collection.Seq;

/** The sizes that Spark's map statuses give one task's blocks. They may be too large or too small. For the task's thread. */
final class SizeEstimates {
    private final Map<BlockId, Long> sizes = new HashMap<>();

    /** Takes each block's id, size and map index. */
    void add(Seq<Tuple3<BlockId, Object, Object>> blocks) {
        blocks.foreach(block -> sizes.put(block._1(), (Long) block._2()));
    }

    /** Returns a block's size, and forgets it. */
    long take(BlockKey key) {
        long sum = 0;
        for (int partition = key.startPartition(); partition < key.endPartition(); partition++) {
            Long size = sizes.remove(new ShuffleBlockId(key.shuffleId(), key.mapId(), partition));
            sum += size == null ? 0 : size;
        }
        return sum;
    }
}
