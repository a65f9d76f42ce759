package dev.yonder.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.spark.SparkConf;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.storage.BlockId;
import scala.Option;

/**
 * Gives a {@link RecordReader} its own executor's small blocks, from the files that are open for other executors anyway. For every other
 * caller it is Spark's resolver. Thread-safe.
 */
final class LocalResolver extends IndexShuffleBlockResolver {
    /** Once a reader holds this much, Spark reads the rest from their files as they are needed. */
    private static final long MAX_HELD_BYTES = 4 << 20;

    private static final ScopedValue<AtomicLong> HELD_BYTES = ScopedValue.newInstance();

    private final MapOutputs outputs;

    /** It shares the record by which the manager deletes a shuffle's files. */
    LocalResolver(SparkConf conf, IndexShuffleBlockResolver stock, MapOutputs outputs) {
        super(conf, null, stock.taskIdMapsForShuffle());
        this.outputs = outputs;
    }

    /** Makes a fetch iterator, which looks up all its local blocks meanwhile, on this thread. */
    static <T> T forReader(Supplier<T> newIterator) {
        return ScopedValue.where(HELD_BYTES, new AtomicLong()).call(newIterator::get);
    }

    /** With folders, the block is another executor's on this host. */
    @Override
    public ManagedBuffer getBlockData(BlockId id, Option<String[]> folders) {
        if (HELD_BYTES.isBound() && folders.isEmpty()) {
            try {
                AtomicLong held = HELD_BYTES.get();
                MapOutputs.Block block = outputs.read(BlockKey.of(id), MAX_HELD_BYTES - held.get());
                if (block.bytes() != null) {
                    held.addAndGet(block.length());
                    return new NioManagedBuffer(ByteBuffer.wrap(block.bytes()));
                }
            } catch (IOException _) {
                // Spark meets the same failure, and recovers as it always does.
            }
        }
        return super.getBlockData(id, folders);
    }
}
