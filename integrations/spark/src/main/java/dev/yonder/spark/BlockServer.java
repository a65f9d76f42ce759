package dev.yonder.spark;

import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Serves this executor's map outputs. A reducer puts a request to a function, which puts the reply into the reducer's memory before it
 * returns. A small block travels in the reply, since a get of its own would cost more than its bytes. For a large block, or one that
 * does not fit, the reply has the file's handle, and the reducer gets the bytes itself. Thread-safe.
 *
 * <pre>
 * request: the handle of the reply's memory, then each block's {@link BlockKey}
 * reply:   for each block its length, then IN_REPLY and its bytes, or its offset and its file's handle     big-endian
 * </pre>
 */
final class BlockServer {
    static final long IN_REPLY = -1;

    /** The reply's memory has at least this much for each block. */
    static final int ENTRY_BYTES = 2 * Long.BYTES + Handle.BYTES;

    /** A reply is put in parts of at most this size. */
    private static final int PART_BYTES = 256 << 10;

    /** Further requests wait, so that replies take a bounded part of the heap however many executors ask. */
    private static final int MAX_REPLIES = 64;

    private final Semaphore replies = new Semaphore(MAX_REPLIES, true);
    private final Yonder yonder;
    private final MapOutputs outputs;
    private final RegisteredFiles files;
    private final Registration requests;

    BlockServer(Yonder yonder, MapOutputs outputs, RegisteredFiles files) {
        this.yonder = yonder;
        this.outputs = outputs;
        this.files = files;
        requests = Registration.ofFunctions(yonder);
        requests.onAnyPut((_, request) -> {
            replies.acquire();
            try {
                answer(request.asByteBuffer());
            } finally {
                replies.release();
            }
        });
    }

    /** It takes requests with any tag. */
    Handle handle() {
        return requests.handle().withTag(0);
    }

    static MemorySegment request(Handle reply, List<BlockKey> blocks) {
        ByteBuffer request = ByteBuffer.allocate(Handle.BYTES + blocks.size() * BlockKey.BYTES)
                .put(reply.toBytes());
        blocks.forEach(block -> block.write(request));
        return MemorySegment.ofArray(request.array());
    }

    /** One executor's requests run one at a time. */
    private void answer(ByteBuffer request) throws IOException {
        byte[] handle = new byte[Handle.BYTES];
        request.get(handle);
        Reply reply = new Reply(Handle.fromBytes(yonder, handle));
        long spare = reply.byteSize - (long) request.remaining() / BlockKey.BYTES * ENTRY_BYTES;
        while (request.hasRemaining()) {
            BlockKey key = BlockKey.read(request);
            MapOutputs.Block block = outputs.read(key, spare + Handle.BYTES);
            byte[] bytes = block.bytes();
            if (bytes != null) {
                spare -= bytes.length - Handle.BYTES;
                reply.add(block.length(), IN_REPLY, bytes);
            } else {
                reply.add(
                        block.length(),
                        block.offset(),
                        files.handleOf(yonder, key.shuffleId(), block.file()).toBytes());
            }
        }
        awaitAsleep(reply.send());
    }

    /** {@link Request#await} alone would poll, and so take a core from the tasks. */
    private static void awaitAsleep(Request<Void> put) {
        put.toCompletableFuture().exceptionally(_ -> null).join();
        put.await();
    }

    /** It holds two parts at most: one in flight, and one that is being filled. */
    private static final class Reply {
        final long byteSize;

        private final Handle memory;
        private ByteBuffer part;
        private long sentBytes;
        private @Nullable Request<Void> sent;

        Reply(Handle memory) {
            this.memory = memory;
            byteSize = memory.byteSize().orElseThrow();
            part = newPart();
        }

        private ByteBuffer newPart() {
            return ByteBuffer.allocate((int) Math.min(byteSize - sentBytes, PART_BYTES));
        }

        void add(long length, long offset, byte[] bytes) {
            if (part.remaining() < 2 * Long.BYTES + bytes.length) {
                sent = send();
                part = newPart();
            }
            part.putLong(length).putLong(offset).put(bytes);
        }

        Request<Void> send() {
            if (sent != null) {
                awaitAsleep(sent);
            }
            long at = sentBytes;
            sentBytes += part.position();
            return memory.putAsync(MemorySegment.ofBuffer(part.flip()), at);
        }
    }
}
