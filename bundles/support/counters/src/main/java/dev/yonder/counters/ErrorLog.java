package dev.yonder.counters;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.errors.DistinctErrorLog;
import org.agrona.concurrent.errors.ErrorLogReader;

/**
 * Agrona's distinct error log. Errors that differ only in offsets, lengths and other numbers count as one, and keep the first one's text,
 * so that a loop of failures does not fill the log. Thread-safe.
 */
final class ErrorLog {
    private static final int MAX_TEXT = 500;
    private static final Pattern NUMBER = Pattern.compile("(?<!(?:rank|worker|member|target) |\\d)\\d+");

    /** An entry's header, line end and padding. */
    private static final int ENTRY_OVERHEAD = 40;

    private final DistinctErrorLog log;

    /** Each model and the core have an equal share, so that one with many errors hides no other's. */
    private final int shareBytes;

    /** Guarded by this. */
    private final Map<String, Integer> bytesBySource = new HashMap<>();

    /** Guarded by this. It holds only errors that are in the log. */
    private final Map<String, Text> known = new HashMap<>();

    /** What the log takes in place of an exception, so that it keeps no class reachable. */
    private static final class Text extends Exception {
        private static final long serialVersionUID = 1;

        Text(String text) {
            super(text, null, false, false);
        }

        @Override
        @SuppressWarnings("OverrideThrowableToString") // The log stores this.
        public String toString() {
            return String.valueOf(getMessage());
        }
    }

    ErrorLog(AtomicBuffer buffer) {
        shareBytes = buffer.capacity() / (ModelKind.values().length + 1);
        log = new DistinctErrorLog(buffer, System::currentTimeMillis, UTF_8);
    }

    /** Returns false if there is no room for it. */
    synchronized boolean add(String source, String code, String text) {
        String whole = source + "\t" + code + "\t" + text.substring(0, Math.min(text.length(), MAX_TEXT));
        String key = NUMBER.matcher(whole).replaceAll("");
        Text first = known.get(key);
        if (first == null) {
            int used = bytesBySource.getOrDefault(source, 0) + whole.getBytes(UTF_8).length + ENTRY_OVERHEAD;
            if (used > shareBytes) {
                return false;
            }
            bytesBySource.put(source, used);
            first = new Text(whole);
            known.put(key, first);
        }
        return log.record(first);
    }

    static List<Snapshot.LoggedError> read(AtomicBuffer buffer) {
        List<Snapshot.LoggedError> errors = new ArrayList<>();
        ErrorLogReader.read(buffer, (count, firstMs, lastMs, text) -> {
            String[] parts = text.split("\t", 3);
            errors.add(new Snapshot.LoggedError(
                    parts[0],
                    parts[1],
                    parts[2].strip(),
                    count,
                    Instant.ofEpochMilli(firstMs),
                    Instant.ofEpochMilli(lastMs)));
        });
        return errors;
    }
}
