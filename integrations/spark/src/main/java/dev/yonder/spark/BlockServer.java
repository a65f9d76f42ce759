package dev.yonder.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;

/**
 * Serves this executor's map outputs. A reducer puts a request to a function, which puts replies to the reducer's, under the same tag.
 * The request completes once they have all arrived. A small block travels in a reply, since a get of its own would cost more than its
 * bytes. For a large one the reply has the file's handle, and the reducer gets the bytes itself. Thread-safe.
 *
 * <pre>
 * request: the handle for replies, then the blocks' names with commas
 * reply:   for each next block its length, then its bytes if it is small, or else its file's handle and its offset     big-endian
 * </pre>
 */
final class BlockServer {
    static final int SMALL_BYTES = 64 << 10;

    private static final int REPLY_BYTES = 256 << 10;

    private final Yonder yonder;
    private final BlockManager blocks;
    private final ShuffleMetrics metrics;
    private final Registration requests;

    /** By shuffle. An inner map is used only within the outer one's {@code compute}, or once it has been removed. */
    private final Map<Integer, Map<Path, Registration>> files = new ConcurrentHashMap<>();

    BlockServer(Yonder yonder, BlockManager blocks, ShuffleMetrics metrics) {
        this.yonder = yonder;
        this.blocks = blocks;
        this.metrics = metrics;
        requests = Registration.ofFunctions(yonder);
        requests.onAnyPut((call, request) -> answer(call.tag(), request.asByteBuffer()));
    }

    Handle handle() {
        return requests.handle();
    }

    static MemorySegment request(Handle replies, String[] blockNames) {
        byte[] names = String.join(",", blockNames).getBytes(UTF_8);
        return MemorySegment.ofArray(ByteBuffer.allocate(Handle.BYTES + names.length)
                .put(replies.toBytes())
                .put(names)
                .array());
    }

    /** One reducer's requests run one at a time, and each holds two replies at most. */
    private void answer(long tag, ByteBuffer request) throws IOException {
        byte[] handle = new byte[Handle.BYTES];
        Handle replies = Handle.fromBytes(yonder, take(request, handle)).withTag(tag);
        ByteBuffer reply = ByteBuffer.allocate(REPLY_BYTES);
        Request<Void> sent = null;
        for (String name : UTF_8.decode(request).toString().split(",", -1)) {
            BlockId id = BlockId.apply(name);
            FileSegmentManagedBuffer block = (FileSegmentManagedBuffer) blocks.getLocalBlockData(id);
            boolean isSmall = block.size() <= SMALL_BYTES;
            if (reply.remaining() < Long.BYTES + (isSmall ? block.size() : Handle.BYTES + Long.BYTES)) {
                sent = send(replies, reply, sent);
                reply = ByteBuffer.allocate(REPLY_BYTES);
            }
            reply.putLong(block.size());
            if (isSmall) {
                reply.put(block.nioByteBuffer());
            } else {
                int shuffleId =
                        id instanceof ShuffleBlockId one ? one.shuffleId() : ((ShuffleBlockBatchId) id).shuffleId();
                reply.put(register(shuffleId, block.getFile().toPath())).putLong(block.getOffset());
            }
        }
        send(replies, reply, sent).await();
    }

    private static byte[] take(ByteBuffer from, byte[] into) {
        from.get(into);
        return into;
    }

    private static Request<Void> send(Handle replies, ByteBuffer reply, @Nullable Request<Void> previous) {
        if (previous != null) {
            previous.await();
        }
        return replies.putAsync(MemorySegment.ofBuffer(reply.flip()), 0);
    }

    /** Returns the bytes of a file's handle. */
    private byte[] register(int shuffleId, Path file) {
        byte[][] handle = new byte[1][];
        files.compute(shuffleId, (_, known) -> {
            Map<Path, Registration> registered = Objects.requireNonNullElseGet(known, HashMap::new);
            handle[0] = registered
                    .computeIfAbsent(file, _ -> {
                        Registration registration = Registration.ofFile(yonder, file);
                        metrics.registeredFiles.inc();
                        return registration;
                    })
                    .handle()
                    .toBytes();
            return registered;
        });
        return handle[0];
    }

    /** The shuffle's files have been deleted. */
    void release(int shuffleId) {
        for (Registration file : Objects.requireNonNullElse(files.remove(shuffleId), Map.<Path, Registration>of())
                .values()) {
            file.abandon();
            metrics.registeredFiles.dec();
        }
    }
}
