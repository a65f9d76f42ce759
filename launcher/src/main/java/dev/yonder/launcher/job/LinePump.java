package dev.yonder.launcher.job;

import java.io.ByteArrayOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** Copies one stream of a rank to a sink in whole lines, byte for byte, on a thread of its own. */
final class LinePump {
    /** A longer line is passed on in parts. */
    private static final int MAX_LINE_BYTES = 1 << 30;

    private static final Duration STRAGGLER_WAIT = Duration.ofMillis(500);

    private final Thread thread;
    private final ByteArrayOutputStream pending = new ByteArrayOutputStream();
    /** Odd while the thread is in a read. */
    private final AtomicLong phase = new AtomicLong();

    /** Takes whole lines from any thread. Only a stream's last may lack its end. */
    interface Sink {
        void write(byte[] lines) throws IOException;
    }

    LinePump(InputStream from, Sink to, Runnable onSinkClosed) {
        thread = Thread.ofPlatform().daemon().name("yonder-output").start(() -> {
            try (from) {
                copy(from, to);
            } catch (IOException _) {
                onSinkClosed.run();
            }
        });
    }

    private void copy(InputStream from, Sink to) throws IOException {
        byte[] chunk = new byte[64 << 10];
        for (int count; (count = read(from, chunk)) >= 0; ) {
            int end = count;
            while (end > 0 && chunk[end - 1] != '\n') {
                end--;
            }
            pending.write(chunk, 0, end);
            if (end > 0 || pending.size() >= MAX_LINE_BYTES) {
                to.write(pending.toByteArray());
                pending.reset();
            }
            pending.write(chunk, end, count - end);
        }
        if (pending.size() > 0) {
            to.write(pending.toByteArray());
        }
    }

    private int read(InputStream from, byte[] chunk) throws IOException {
        phase.incrementAndGet();
        int count = from.read(chunk);
        phase.incrementAndGet();
        return count;
    }

    /** After the rank's exit, waits for a slow sink, but not for a child of the rank that keeps the pipe open. */
    void finish() throws InterruptedException {
        long seen;
        do {
            seen = phase.get();
        } while (!thread.join(STRAGGLER_WAIT) && (seen % 2 == 0 || seen != phase.get()));
    }

    /** One of the launcher's own streams. A line without an end gets one only if another follows it. */
    static final class StreamSink implements Sink {
        private final OutputStream out;
        private boolean midLine;

        StreamSink(FileDescriptor descriptor) {
            out = new FileOutputStream(descriptor);
        }

        @Override
        public void write(byte[] lines) throws IOException {
            // One lock for both streams, which may be one pipe.
            synchronized (StreamSink.class) {
                if (midLine) {
                    out.write('\n');
                }
                out.write(lines);
                midLine = lines[lines.length - 1] != '\n';
            }
        }
    }
}
