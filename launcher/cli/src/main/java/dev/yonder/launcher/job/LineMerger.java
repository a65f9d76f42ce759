package dev.yonder.launcher.job;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps apart the lines of several writers to one file. While one has a line open, what the others write is queued. If the
 * line stays open too long, a line end is added, and the rest of that line no longer delays them. Thread-safe.
 */
final class LineMerger {
    /** Past this, writers wait for the queue. */
    private static final int MAX_QUEUED_BYTES = 16 << 20;

    private static final byte[] LINE_END = {'\n'};

    private final long maxWaitNs;

    // Guarded by this. The queue has no piece of the open line's writer.
    private final Deque<Piece> queue = new ArrayDeque<>();
    private long queuedBytes;
    private @Nullable Writer open;
    private long writingNs;
    private boolean timing;

    @SuppressWarnings("ArrayRecordComponent") // Pieces are never compared.
    private record Piece(Writer writer, byte[] bytes, long queuedAtNs) {}

    LineMerger(Duration maxWait) {
        maxWaitNs = maxWait.toNanos();
    }

    /** Returns a new writer's sink. The target is called under this merger's lock, on any thread. */
    LineSink newWriter(Consumer<byte[]> target) {
        return new Writer(target);
    }

    private synchronized void add(Writer writer, byte[] bytes) {
        while (queuedBytes > MAX_QUEUED_BYTES && !writer.equals(open)) {
            if (!pause(maxWaitNs)) {
                break;
            }
        }
        if (writer.equals(open)) {
            emit(writer, bytes);
        } else {
            queue.add(new Piece(writer, bytes, now()));
            queuedBytes += bytes.length;
        }
        advance();
    }

    private synchronized void release(Writer writer) {
        writer.ended = true;
        advance();
    }

    private void advance() {
        if (drain() > 0 && !timing) {
            timing = true;
            Thread.ofPlatform().daemon().name("yonder-open-line").start(this::drainWhenDue);
        }
    }

    private synchronized void drainWhenDue() {
        long leftNs;
        do {
            leftNs = drain();
        } while (leftNs > 0 && pause(leftNs));
        timing = false;
    }

    /** Lets go of the lock until the queue has moved or the time has passed. Returns false if interrupted. */
    private boolean pause(long nanos) {
        try {
            TimeUnit.NANOSECONDS.timedWait(this, nanos);
            return true;
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Writes what may go now. Returns how long the rest still has to wait, or 0 if none is left. */
    private long drain() {
        while (!queue.isEmpty()) {
            if (open != null) {
                long leftNs = queue.getFirst().queuedAtNs + maxWaitNs - now();
                if (leftNs > 0 && !open.ended && !open.cut) {
                    return leftNs;
                }
                Writer overdue = open;
                emit(overdue, LINE_END);
                overdue.cut = true;
            }
            emitNextLine();
            notifyAll();
        }
        return 0;
    }

    /** Writes the first piece, and those of its writer that go on with its line. */
    private void emitNextLine() {
        Writer writer = queue.getFirst().writer;
        for (Iterator<Piece> pieces = queue.iterator(); pieces.hasNext(); ) {
            Piece piece = pieces.next();
            if (piece.writer.equals(writer)) {
                pieces.remove();
                queuedBytes -= piece.bytes.length;
                emit(writer, piece.bytes);
                if (open == null) {
                    return;
                }
            }
        }
    }

    private void emit(Writer writer, byte[] bytes) {
        boolean endedAlready = writer.cut && open == null && bytes[0] == '\n';
        long startNs = System.nanoTime();
        writer.target.accept(endedAlready ? Arrays.copyOfRange(bytes, 1, bytes.length) : bytes);
        writingNs += System.nanoTime() - startNs;
        open = bytes[bytes.length - 1] == '\n' ? null : writer;
        writer.cut &= open != null;
    }

    /** A clock that stands still during writes, so that a slow reader does not count as an open line's time. */
    private long now() {
        return System.nanoTime() - writingNs;
    }

    private final class Writer implements LineSink {
        final Consumer<byte[]> target;
        /** Whether the merger has ended the line that this writer is still in. */
        boolean cut;

        boolean ended;

        Writer(Consumer<byte[]> target) {
            this.target = target;
        }

        @Override
        public void write(byte[] lines) {
            add(this, lines);
        }

        @Override
        public boolean show(byte[] unfinished) {
            add(this, unfinished);
            return true;
        }

        @Override
        public void end() {
            release(this);
        }
    }
}
