package dev.yonder.itests.storage;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Keeps one batch full from a thread of its own. Each lane writes a number that it never wrote before, and reads it back. An
 * event that is lost, repeated or early, or a write that comes again late, fails it.
 */
final class Load implements AutoCloseable {
    private static final int LANES = 32;
    private static final int BLOCK = 8192;

    final Batch batch;
    private final StorageFile file;
    private final StorageBuffer buffer;
    /** The cookie that each lane awaits. Its turn, cookie / LANES, is even for a write and odd for a read. */
    private final long[] awaited = new long[LANES];

    private final AtomicLong checked = new AtomicLong();
    private final CompletableFuture<Void> running;
    private volatile boolean stopping;

    Load(Kit kit) throws IOException {
        batch = kit.batch(LANES);
        file = kit.file("load", Bytes.zeros(0));
        buffer = kit.buffer(2L * LANES * BLOCK);
        running = CompletableFuture.runAsync(
                this::run, task -> Thread.ofPlatform().daemon().start(task));
    }

    private void run() {
        Entries entries = Entries.create();
        for (int lane = 0; lane < LANES; lane++) {
            add(entries, lane);
        }
        for (batch.submit(entries); batch.outstanding() > 0; batch.submit(entries)) {
            entries.clear();
            for (Event event : batch.awaitEvents(1, LANES)) {
                int lane = (int) (event.cookie() % LANES);
                assertThat(event).isEqualTo(Kit.complete(awaited[lane], BLOCK));
                if (event.cookie() / LANES % 2 == 1) {
                    MemorySegment read = Kit.contentOf(buffer, (LANES + lane + 1L) * BLOCK - Long.BYTES, Long.BYTES);
                    assertThat(read.get(JAVA_LONG_UNALIGNED, 0)).isEqualTo(~(event.cookie() - LANES));
                    checked.incrementAndGet();
                }
                if (!stopping) {
                    add(entries, event.cookie() + LANES);
                }
            }
        }
    }

    private void add(Entries entries, long cookie) {
        int lane = (int) (cookie % LANES);
        long at = (long) lane * BLOCK;
        awaited[lane] = cookie;
        if (cookie / LANES % 2 == 0) {
            buffer.copyFrom(Bytes.longs(~cookie), at + BLOCK - Long.BYTES);
            entries.write(file, at, buffer, at, BLOCK, cookie);
        } else {
            entries.read(file, at, buffer, (long) LANES * BLOCK + at, BLOCK, cookie);
        }
    }

    /** Waits until more has been checked than was in flight. */
    void awaitProgress() {
        long goal = checked.get() + 2 * LANES;
        Await.until("the load goes on", () -> checked.get() >= goal || running.isDone());
        running.getNow(null);
    }

    @Override
    public void close() {
        stopping = true;
        Await.until("every entry has had its event", running::isDone);
        running.join();
        batch.close();
        file.close();
        buffer.close();
    }
}
