package dev.yonder.launcher.job;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Copies one stream of a rank to a sink, byte for byte, on a thread of its own. It passes on whole lines, and offers an
 * unfinished one that looks like a prompt or a progress line.
 */
final class LinePump {
    /** A longer line is passed on in parts. */
    private static final int MAX_LINE_BYTES = 1 << 30;

    /** An unfinished line with more than this after its last carriage return is data, and waits for its end. */
    private static final int MAX_PROMPT_BYTES = 4096;

    private static final Duration PROMPT_DELAY = Duration.ofMillis(100);
    private static final Duration STALLED_READ_WAIT = Duration.ofMillis(500);

    private final LineSink sink;
    private final Thread thread;
    /** Odd while the thread is in a read. */
    private final AtomicLong phase = new AtomicLong();

    // Guarded by this, as are the calls to the sink.
    private final ByteArrayOutputStream pending = new ByteArrayOutputStream();
    private long pendingSinceNs;
    private long column;
    private boolean timing;

    LinePump(InputStream from, LineSink sink) {
        this.sink = sink;
        thread = Thread.ofPlatform().daemon().name("yonder-output").start(() -> copy(from));
    }

    private void copy(InputStream from) {
        byte[] chunk = new byte[64 << 10];
        try (from) {
            for (int count; (count = read(from, chunk)) >= 0; ) {
                take(chunk, count);
            }
        } catch (IOException _) {
            // The pipe has been closed under the read, which ends the stream too.
        }
        passRest();
    }

    private int read(InputStream from, byte[] chunk) throws IOException {
        phase.incrementAndGet();
        int count = from.read(chunk);
        phase.incrementAndGet();
        return count;
    }

    private synchronized void take(byte[] chunk, int count) {
        int end = after('\n', chunk, 0, count);
        pending.write(chunk, 0, end);
        if (end > 0 || pending.size() >= MAX_LINE_BYTES) {
            passPending();
        }
        int restart = after('\r', chunk, end, count);
        column = restart > 0 ? count - restart : column + count;
        if (pending.size() == 0) {
            pendingSinceNs = System.nanoTime();
        }
        pending.write(chunk, end, count - end);
        if (!timing && holdsPrompt()) {
            timing = true;
            Thread.ofPlatform().daemon().name("yonder-prompt").start(this::showWhenDue);
        }
    }

    /** Returns the index after the last such byte in the range, or else the range's start. */
    private static int after(char wanted, byte[] chunk, int from, int to) {
        int at = to;
        while (at > from && chunk[at - 1] != wanted) {
            at--;
        }
        return at;
    }

    private boolean holdsPrompt() {
        return pending.size() > 0 && column <= MAX_PROMPT_BYTES;
    }

    private void showWhenDue() {
        for (long leftNs; (leftNs = showIfDue()) > 0; ) {
            LockSupport.parkNanos(leftNs);
        }
    }

    /** Returns how long to wait before the next try, or 0 if none is needed. */
    private synchronized long showIfDue() {
        if (holdsPrompt()) {
            long leftNs = pendingSinceNs + PROMPT_DELAY.toNanos() - System.nanoTime();
            if (leftNs > 0) {
                return leftNs;
            }
            if (sink.show(pending.toByteArray())) {
                pending.reset();
            }
        }
        timing = false;
        return 0;
    }

    private void passPending() {
        if (pending.size() > 0) {
            sink.write(pending.toByteArray());
            pending.reset();
        }
    }

    private synchronized void passRest() {
        passPending();
        sink.end();
    }

    /** After the rank's exit, waits for a slow sink, but not for a child of the rank that keeps the pipe open. */
    void finish() throws InterruptedException {
        long seen;
        do {
            seen = phase.get();
        } while (!thread.join(STALLED_READ_WAIT) && (seen % 2 == 0 || seen != phase.get()));
        passRest();
    }
}
