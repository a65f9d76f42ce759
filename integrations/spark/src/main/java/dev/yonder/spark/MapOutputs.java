package dev.yonder.spark;

import com.sun.management.UnixOperatingSystemMXBean;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Reads this executor's map outputs, and keeps the latest ones open. Spark opens two files for each block, which is most of a small
 * block's cost. An output never changes, since each attempt of a map has a new id. Thread-safe.
 */
final class MapOutputs {
    /** A block up to this size is read at once. */
    static final int SMALL_BYTES = 64 << 10;

    private static final int MAX_OPEN = 4096;
    private static final int HELD_OFFSETS = 512;

    private final long capacity;

    /** The least recently used comes first. Guarded by this, which is not held while a file is used. */
    private final SequencedMap<Key, Output> open = new LinkedHashMap<>(16, 0.75f, true);

    private record Key(int shuffleId, long mapId) {}

    /**
     * A block, and where it lies.
     *
     * @param bytes null if they have not been read
     */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Block(File file, long offset, long length, byte @Nullable [] bytes) {}

    MapOutputs() {
        var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        capacity = Math.clamp(system.getMaxFileDescriptorCount() / 4, 1, MAX_OPEN);
    }

    /** It reads the bytes of a small block that has no more than the given number. */
    Block read(BlockKey wanted, long maxBytes) throws IOException {
        Key key = new Key(wanted.shuffleId(), wanted.mapId());
        while (true) {
            Output output = find(key);
            try {
                Block block =
                        output.read(wanted.startPartition(), wanted.endPartition(), Math.min(maxBytes, SMALL_BYTES));
                if (block != null) {
                    return block;
                }
            } catch (IOException | RuntimeException e) {
                synchronized (this) {
                    open.remove(key, output);
                }
                output.close();
                throw e;
            }
        }
    }

    private Output find(Key key) {
        Output output;
        Output evicted;
        synchronized (this) {
            output = open.computeIfAbsent(key, Output::new);
            evicted = open.size() > capacity ? open.pollFirstEntry().getValue() : null;
        }
        if (evicted != null) {
            evicted.close();
        }
        return output;
    }

    /** Closes a shuffle's files, which have been deleted and so cannot be opened again. */
    void release(int shuffleId) {
        List<Output> released = new ArrayList<>();
        synchronized (this) {
            open.values().removeIf(output -> output.key.shuffleId == shuffleId && released.add(output));
        }
        released.forEach(Output::close);
    }

    synchronized int openCount() {
        return open.size();
    }

    /** It opens its file at the first read. */
    private static final class Output {
        final Key key;

        // Guarded by this.
        private @Nullable File path;
        private @Nullable FileChannel data;
        private boolean closed;

        /** A part of the index, which has each partition's offset and then the end. */
        private LongBuffer offsets = LongBuffer.allocate(0);

        private int firstPartition;

        Output(Key key) {
            this.key = key;
        }

        /** Returns null if it has been closed. */
        synchronized @Nullable Block read(int startPartition, int endPartition, long maxBytes) throws IOException {
            if (closed) {
                return null;
            }
            // An interrupt of any reader closes the channel.
            if (path == null || data == null || !data.isOpen()) {
                path = resolver().getDataFile(key.shuffleId, key.mapId);
                data = FileChannel.open(path.toPath());
            }
            long offset = offsetOf(startPartition);
            long length = offsetOf(endPartition) - offset;
            if (length < 0) {
                throw new IOException(
                        "the index of " + path + " gives partition " + startPartition + " " + length + " bytes");
            }
            return new Block(path, offset, length, length <= maxBytes ? bytesAt(data, offset, (int) length) : null);
        }

        /** Reducers run roughly in the order of their partitions, so most find theirs in the part that is here. */
        private long offsetOf(int partition) throws IOException {
            if (partition < firstPartition || partition - firstPartition >= offsets.limit()) {
                File file = resolver().getIndexFile(key.shuffleId, key.mapId, Option.empty());
                try (FileChannel index = FileChannel.open(file.toPath())) {
                    long count = index.size() / Long.BYTES;
                    if (partition >= count) {
                        throw new IOException(file + " has " + count + " offsets, and none for partition " + partition);
                    }
                    int first = Math.max(0, partition - HELD_OFFSETS / 2);
                    int held = (int) Math.min(count - first, HELD_OFFSETS);
                    offsets = ByteBuffer.wrap(bytesAt(index, (long) first * Long.BYTES, held * Long.BYTES))
                            .asLongBuffer();
                    firstPartition = first;
                }
            }
            return offsets.get(partition - firstPartition);
        }

        synchronized void close() {
            closed = true;
            JavaUtils.closeQuietly(data);
        }
    }

    private static IndexShuffleBlockResolver resolver() {
        return (IndexShuffleBlockResolver) SparkEnv.get().shuffleBlockResolver().get();
    }

    private static byte[] bytesAt(FileChannel file, long offset, int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length);
        while (bytes.hasRemaining()) {
            if (file.read(bytes, offset + bytes.position()) < 0) {
                throw new EOFException("a shuffle file ends before byte " + (offset + length));
            }
        }
        return bytes.array();
    }
}
