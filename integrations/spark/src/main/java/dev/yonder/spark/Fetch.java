package dev.yonder.spark;

import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NettyManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.DownloadFileWritableChannel;
import org.apache.spark.network.util.TransportConf;

/**
 * The blocks that one task wants from one executor. Each is given to the listener once, or else by {@link #takeMissing}, even if its
 * data comes late. Replies come one at a time, and all before the large blocks are read.
 */
final class Fetch {
    /** A block that goes to disk passes through this much memory at a time. */
    private static final int DOWNLOAD_BYTES = 4 << 20;

    final String[] names;

    private final Yonder yonder;
    private final BlockFetchingListener listener;
    private final ShuffleMetrics metrics;
    private final Duration timeout;
    private final List<LargeBlock> large = new ArrayList<>();
    private int answered;

    /** Guarded by itself. */
    private final BitSet missing = new BitSet();

    private record LargeBlock(int index, Handle file, long offset, long length) {}

    /** The timeout is for each wait. */
    Fetch(Yonder yonder, String[] names, BlockFetchingListener listener, ShuffleMetrics metrics, Duration timeout) {
        this.yonder = yonder;
        this.names = names;
        this.listener = listener;
        this.metrics = metrics;
        this.timeout = timeout;
        missing.set(0, names.length);
    }

    /** Takes a reply of the {@link BlockServer}. */
    void takeReply(ByteBuffer reply) {
        while (reply.hasRemaining()) {
            int index = answered++;
            long length = reply.getLong();
            if (length <= BlockServer.SMALL_BYTES) {
                ByteBuf block =
                        metrics.buffers.allocate(length).writeBytes(reply.slice(reply.position(), (int) length));
                reply.position(reply.position() + (int) length);
                deliver(index, new NettyManagedBuffer(block));
            } else {
                byte[] file = new byte[Handle.BYTES];
                reply.get(file);
                large.add(new LargeBlock(index, Handle.fromBytes(yonder, file), reply.getLong(), length));
            }
        }
    }

    /** Gets the large blocks into memory, all at once. */
    void getLargeBlocks() throws ExecutionException, InterruptedException, TimeoutException {
        List<CompletableFuture<Void>> gets = new ArrayList<>();
        for (LargeBlock block : large) {
            gets.add(
                    get(block, 0, block.length).thenAccept(data -> deliver(block.index, new NettyManagedBuffer(data))));
        }
        for (CompletableFuture<Void> get : gets) {
            get.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        }
    }

    /** Gets the large blocks into files, a part at a time. */
    void downloadLargeBlocks(DownloadFileManager files, TransportConf conf)
            throws IOException, ExecutionException, InterruptedException, TimeoutException {
        for (LargeBlock block : large) {
            DownloadFile file = files.createTempFile(conf);
            boolean isKept = false;
            try (DownloadFileWritableChannel channel = file.openForWriting()) {
                for (long done = 0; done < block.length; done += DOWNLOAD_BYTES) {
                    download(block, done, channel);
                }
                ManagedBuffer data = channel.closeAndRead();
                isKept = files.registerTempFileToClean(file);
                if (!isKept) {
                    // The task has ended.
                    String[] _ = takeMissing();
                    return;
                }
                deliver(block.index, data);
            } finally {
                if (!isKept) {
                    file.delete();
                }
            }
        }
    }

    private void download(LargeBlock block, long start, DownloadFileWritableChannel channel)
            throws IOException, ExecutionException, InterruptedException, TimeoutException {
        CompletableFuture<ByteBuf> part = get(block, start, Math.min(block.length - start, DOWNLOAD_BYTES));
        try {
            ByteBuffer bytes = part.get(timeout.toNanos(), TimeUnit.NANOSECONDS).nioBuffer();
            while (bytes.hasRemaining()) {
                channel.write(bytes);
            }
        } finally {
            var _ = part.thenAccept(ByteBuf::release);
        }
    }

    /** The caller releases the buffer of a get that succeeds. No buffer is released while its get is in flight. */
    private CompletableFuture<ByteBuf> get(LargeBlock block, long start, long length) {
        ByteBuf buffer = metrics.buffers.allocate(length).writerIndex((int) length);
        CompletableFuture<Void> arrived;
        try {
            arrived = block.file
                    .getAsync(MemorySegment.ofBuffer(buffer.nioBuffer()), block.offset + start)
                    .toCompletableFuture();
        } catch (RuntimeException e) {
            arrived = CompletableFuture.failedFuture(e);
        }
        return arrived.whenComplete((_, failure) -> {
                    if (failure != null) {
                        buffer.release();
                    }
                })
                .thenApply(_ -> buffer);
    }

    /** Takes the buffer over. The listener retains it, unless its task has ended. */
    private void deliver(int index, ManagedBuffer data) {
        try {
            synchronized (missing) {
                if (!missing.get(index)) {
                    return;
                }
                missing.clear(index);
            }
            metrics.fetchedBlocks.inc();
            metrics.fetchedBytes.inc(data.size());
            listener.onBlockFetchSuccess(names[index], data);
        } finally {
            data.release();
        }
    }

    /** Returns the blocks that the listener has not been given, and now never will be. */
    String[] takeMissing() {
        synchronized (missing) {
            String[] left = missing.stream().mapToObj(index -> names[index]).toArray(String[]::new);
            missing.clear();
            return left;
        }
    }
}
