package dev.yonder.core.progress;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The logger for code that may hold the progress lock, where an appender that blocks would stall the rank. The lines of all
 * instances wait in one bounded queue, and one thread writes them in order. That thread, and the shutdown hook that waits
 * for it, exist only while lines wait. Any thread; arguments are formatted later, so they must not change.
 */
public final class DeferredLog {
    /** The lines that may wait. Half of the places are kept for warnings and errors. */
    static final int CAPACITY = 1024;
    /** How long {@link #flush()} waits for a line that does not leave. */
    private static final Duration FLUSH_TIMEOUT = Duration.ofSeconds(5);

    // Guarded by the queue's monitor, which is never held while a line is written.
    private static final Queue<Runnable> LINES = new ArrayDeque<>();
    private static @Nullable Thread hook;
    private static boolean writing;
    private static long written;
    private static long dropped;

    private final Logger logger;

    public DeferredLog(Class<?> owner) {
        this(LoggerFactory.getLogger(owner));
    }

    DeferredLog(Logger logger) {
        this.logger = logger;
    }

    public void error(String format, @Nullable Object... arguments) {
        add(CAPACITY, () -> logger.error(format, arguments));
    }

    public void warn(String format, @Nullable Object... arguments) {
        add(CAPACITY, () -> logger.warn(format, arguments));
    }

    public void info(String format, @Nullable Object... arguments) {
        if (logger.isInfoEnabled()) {
            add(CAPACITY / 2, () -> logger.info(format, arguments));
        }
    }

    public void debug(String format, @Nullable Object... arguments) {
        if (logger.isDebugEnabled()) {
            add(CAPACITY / 2, () -> logger.debug(format, arguments));
        }
    }

    private void add(int limit, Runnable line) {
        synchronized (LINES) {
            if (LINES.size() < limit) {
                LINES.add(line);
            } else if (dropped++ == 0) {
                LINES.add(() -> logger.warn("{} log lines were dropped while the log took none", takeDropped()));
            }
            if (hook == null) {
                hook = newThread("yonder-log-flush", DeferredLog::flush);
                try {
                    Runtime.getRuntime().addShutdownHook(hook);
                } catch (IllegalStateException _) {
                    // The JVM is ending already.
                }
                // Starting a platform thread waits until it runs, which would lengthen a swap.
                Thread.startVirtualThread(DeferredLog::startWriter);
            }
        }
    }

    private static long takeDropped() {
        synchronized (LINES) {
            long count = dropped;
            dropped = 0;
            return count;
        }
    }

    private static Thread newThread(String name, Runnable task) {
        return Thread.ofPlatform().daemon().name(name).unstarted(task);
    }

    /** The writer is a platform thread, since one that blocks could keep a carrier from the program's virtual threads. */
    private static void startWriter() {
        synchronized (LINES) {
            if (writing || hook == null) {
                return;
            }
            writing = true;
        }
        try {
            newThread("yonder-log", DeferredLog::write).start();
        } catch (OutOfMemoryError _) {
            // The process may have no more threads, and this one does not hold the progress lock either.
            write();
        }
    }

    private static void write() {
        for (Runnable line; (line = next()) != null; ) {
            try {
                line.run();
            } catch (RuntimeException | Error _) {
                // The log itself failed, so there is nowhere to say so.
            }
        }
    }

    /** Returns null, and ends the writer, if no line waits. */
    private static @Nullable Runnable next() {
        synchronized (LINES) {
            written++;
            Runnable line = LINES.poll();
            if (line == null) {
                try {
                    Runtime.getRuntime().removeShutdownHook(hook);
                } catch (IllegalStateException _) {
                    // The JVM is ending already.
                }
                hook = null;
                writing = false;
                LINES.notifyAll();
            }
            return line;
        }
    }

    /** Without the progress lock: waits until every line is written, or the log has taken none for a while. Keeps an interrupt for later. */
    public static void flush() {
        startWriter();
        boolean interrupted = Thread.interrupted();
        synchronized (LINES) {
            for (long seen = -1; hook != null && seen != written; ) {
                seen = written;
                try {
                    LINES.wait(FLUSH_TIMEOUT.toMillis());
                } catch (InterruptedException _) {
                    interrupted = true;
                    seen = -1;
                }
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
