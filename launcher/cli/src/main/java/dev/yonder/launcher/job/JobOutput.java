package dev.yonder.launcher.job;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Where a job's ranks write: to the readers of its {@link Launch}, or else to the launcher's streams. Thread-safe. */
final class JobOutput {
    private static final Duration LEAST_LINE_WAIT = Duration.ofSeconds(2);

    /** A rank that waits for a core takes longer to finish a line. */
    private static final long LINE_WAIT_MS_PER_RANK_OF_A_CORE = 500;

    private final @Nullable LineSink outputReader;
    private final @Nullable LineSink errorReader;
    private final LineMerger outputLines;
    private final LineMerger errorLines;
    private final Consumer<IOException> onFailure;
    private volatile boolean failed;

    /** The listener hears of a failed write on the thread that made it, and must not wait for the ranks. */
    JobOutput(Launch launch, int size, Consumer<IOException> onFailure) {
        outputReader = launch.outputReader == null ? null : decoding(launch.outputReader);
        errorReader = launch.errorReader == null ? null : decoding(launch.errorReader);
        Duration crowded = Duration.ofMillis(
                LINE_WAIT_MS_PER_RANK_OF_A_CORE * (size / Runtime.getRuntime().availableProcessors()));
        Duration lineWait = crowded.compareTo(LEAST_LINE_WAIT) > 0 ? crowded : LEAST_LINE_WAIT;
        outputLines = new LineMerger(lineWait);
        errorLines = StandardStream.areOneFile() ? outputLines : new LineMerger(lineWait);
        this.onFailure = onFailure;
    }

    LineSink newOutput() {
        return outputReader != null ? outputReader : outputLines.newWriter(bytes -> write(StandardStream.OUT, bytes));
    }

    LineSink newErrors() {
        return errorReader != null ? errorReader : errorLines.newWriter(bytes -> write(StandardStream.ERR, bytes));
    }

    /** Drops what ranks write after a failure: it would only be about their ended peers. */
    private void write(StandardStream stream, byte[] bytes) {
        try {
            if (!failed) {
                stream.write(bytes);
            }
        } catch (IOException e) {
            failed = true;
            onFailure.accept(e);
        }
    }

    private static LineSink decoding(Consumer<String> reader) {
        Object lock = new Object();
        return lines -> {
            synchronized (lock) {
                new String(lines, UTF_8).lines().forEach(reader);
            }
        };
    }
}
