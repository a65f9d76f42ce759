package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.YonderException;
import dev.yonder.core.Progress;
import dev.yonder.handle.Notice;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/**
 * One registration's untaken notices, and their message. Thread-safe.
 *
 * <pre>
 * 0 NOTICE   1 value   9 offset   17 length      big-endian
 * </pre>
 */
final class NoticeQueue {
    private static final int MAX_UNTAKEN = 65_536;
    private static final int BYTES = 1 + 3 * Long.BYTES;

    private final Queue<Notice> notices = new ConcurrentLinkedQueue<>();
    private final AtomicInteger untaken = new AtomicInteger();

    static byte[] encode(long value, long offset, long length) {
        return ByteBuffer.allocate(BYTES)
                .put(Requests.NOTICE)
                .putLong(value)
                .putLong(offset)
                .putLong(length)
                .array();
    }

    /** Caller holds the progress lock. */
    void receive(Peer origin, byte[] body) {
        if (untaken.get() >= MAX_UNTAKEN) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "the request was carried out, but its notice was refused: the owner has " + MAX_UNTAKEN
                            + " untaken, which is the limit");
        }
        ByteBuffer fields = ByteBuffer.wrap(body).position(1);
        notices.add(new Notice(origin, fields.getLong(), fields.getLong(), fields.getLong()));
        untaken.incrementAndGet();
    }

    /** Returns nothing after the timeout, or once none is left and no more can come. */
    Optional<Notice> take(Progress progress, Duration timeout, BooleanSupplier hasEnded) {
        long timeoutNs = Math.max(TimeUnit.NANOSECONDS.convert(timeout), 0);
        long startNs = System.nanoTime();
        for (boolean over = hasEnded.getAsBoolean(); ; ) {
            Notice notice = notices.poll();
            if (notice != null) {
                untaken.decrementAndGet();
            }
            if (notice != null || over) {
                return Optional.ofNullable(notice);
            }
            long leftNs = timeoutNs - (System.nanoTime() - startNs);
            over = !progress.await(() -> !notices.isEmpty() || hasEnded.getAsBoolean(), leftNs, true)
                    || hasEnded.getAsBoolean();
        }
    }
}
