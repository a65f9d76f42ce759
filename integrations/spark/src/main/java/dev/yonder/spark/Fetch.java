package dev.yonder.spark;

import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NettyManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.DownloadFileWritableChannel;
import org.jspecify.annotations.Nullable;

/**
 * The blocks that one task wants from one executor. Each is given to the listener once, or else by {@link #takeMissing}, even if its
 * data comes late. Its steps run on the member's threads and on those that complete Yonder's futures, which may all block.
 */
final class Fetch {
    /** A block that goes to disk passes through this much memory at a time. */
    private static final int DOWNLOAD_BYTES = 4 << 20;

    private final ShuffleMember member;
    private final String[] names;
    private final BlockFetchingListener listener;

    /** Guarded by itself. */
    private final BitSet missing = new BitSet();

    private record LargeBlock(int index, long length, long offset, Handle file) {}

    Fetch(ShuffleMember member, String[] names, BlockFetchingListener listener) {
        this.member = member;
        this.names = names;
        this.listener = listener;
        missing.set(0, names.length);
    }

    /**
     * Starts to fetch the blocks. The future fails if any of them cannot be got.
     *
     * @param keys one for each name
     * @param smallBytes how much the small blocks are thought to have
     * @param files where the large blocks go, or null for memory
     */
    CompletableFuture<Void> start(
            Handle server, List<BlockKey> keys, long smallBytes, @Nullable DownloadFileManager files) {
        ByteBuf reply =
                member.fetched().allocate(smallBytes + smallBytes / 8 + (long) keys.size() * BlockServer.ENTRY_BYTES);
        return attempt(() -> ask(server, keys, reply))
                .thenApply(_ -> takeReply(reply))
                .whenComplete((_, _) -> reply.release())
                .thenCompose(large -> getLarge(large, files));
    }

    private CompletableFuture<Void> getLarge(List<LargeBlock> large, @Nullable DownloadFileManager files) {
        if (large.isEmpty()) {
            return CompletableFuture.allOf();
        }
        return files == null
                ? CompletableFuture.completedFuture(large).thenComposeAsync(this::getIntoMemory, member.threads())
                : CompletableFuture.runAsync(() -> getIntoFiles(large, files), member.threads());
    }

    /** Once the future has ended, not even a late reply changes the buffer. */
    private CompletableFuture<Void> ask(Handle server, List<BlockKey> keys, ByteBuf reply) {
        Registration memory = Registration.over(member.yonder(), MemorySegment.ofBuffer(reply.nioBuffer()));
        return timed(attempt(() -> server.putAsync(BlockServer.request(memory.handle(), keys), 0)
                        .toCompletableFuture()))
                .whenComplete((_, _) -> memory.close());
    }

    /** Delivers the blocks that are in the reply, and returns the others. */
    private List<LargeBlock> takeReply(ByteBuf reply) {
        List<LargeBlock> large = new ArrayList<>();
        for (int index = 0; index < names.length; index++) {
            long length = reply.readLong();
            long offset = reply.readLong();
            if (offset == BlockServer.IN_REPLY) {
                deliver(
                        index,
                        new NettyManagedBuffer(reply.readSlice((int) length).retain()));
            } else {
                byte[] file = new byte[Handle.BYTES];
                reply.readBytes(file);
                large.add(new LargeBlock(index, length, offset, Handle.fromBytes(member.yonder(), file)));
            }
        }
        return large;
    }

    /** A get from an executor on this host reads the file on the calling thread. */
    private CompletableFuture<Void> getIntoMemory(List<LargeBlock> large) {
        return timed(CompletableFuture.allOf(large.stream()
                .map(block -> get(block, 0, block.length)
                        .thenAccept(data -> deliver(block.index, new NettyManagedBuffer(data))))
                .toArray(CompletableFuture<?>[]::new)));
    }

    private void getIntoFiles(List<LargeBlock> large, DownloadFileManager files) {
        for (LargeBlock block : large) {
            DownloadFile file = files.createTempFile(member.transport());
            boolean isKept = false;
            try (DownloadFileWritableChannel channel = file.openForWriting()) {
                for (long done = 0; done < block.length; done += DOWNLOAD_BYTES) {
                    download(block, done, channel);
                }
                ManagedBuffer data = channel.closeAndRead();
                isKept = files.registerTempFileToClean(file);
                if (!isKept) {
                    // The task has ended.
                    return;
                }
                deliver(block.index, data);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            } finally {
                if (!isKept) {
                    file.delete();
                }
            }
        }
    }

    private void download(LargeBlock block, long start, DownloadFileWritableChannel channel) throws IOException {
        CompletableFuture<ByteBuf> part = get(block, start, Math.min(block.length - start, DOWNLOAD_BYTES));
        try {
            ByteBuffer bytes = timed(part).join().nioBuffer();
            while (bytes.hasRemaining()) {
                channel.write(bytes);
            }
        } finally {
            var _ = part.thenAccept(ByteBuf::release);
        }
    }

    /** The caller releases the buffer of a get that succeeds. No buffer is released while its get is in flight. */
    private CompletableFuture<ByteBuf> get(LargeBlock block, long start, long length) {
        ByteBuf buffer = member.fetched().allocate(length);
        return attempt(() -> block.file
                        .getAsync(inGlobalScope(buffer), block.offset + start)
                        .toCompletableFuture())
                .whenComplete((_, failure) -> {
                    if (failure != null) {
                        buffer.release();
                    }
                })
                .thenApply(_ -> buffer);
    }

    /** Yonder reads a file straight into memory that no arena's close can free, and otherwise copies it once more. */
    private static MemorySegment inGlobalScope(ByteBuf buffer) {
        return MemorySegment.ofBuffer(buffer.nioBuffer()).reinterpret(Arena.global(), null);
    }

    /** Returns a step's future, which also carries what its start throws. */
    static CompletableFuture<Void> attempt(Supplier<CompletableFuture<Void>> step) {
        return CompletableFuture.completedFuture(step).thenCompose(Supplier::get);
    }

    /** The step itself goes on after the timeout, and so still releases what it holds. */
    private <T> CompletableFuture<T> timed(CompletableFuture<T> step) {
        return step.copy()
                .orTimeout(member.timeout().toNanos(), TimeUnit.NANOSECONDS)
                // A timeout comes on the JDK's only timer thread, which must not block.
                .exceptionallyComposeAsync(CompletableFuture::failedFuture, Thread::startVirtualThread);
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
            member.fetched().blocks.inc();
            member.fetched().bytes.inc(data.size());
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
