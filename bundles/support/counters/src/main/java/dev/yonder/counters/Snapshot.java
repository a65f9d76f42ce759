package dev.yonder.counters;

import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A member's counters and errors as they were read, one after the other. A model's series include what its routes have counted. */
public record Snapshot(Map<Series, Long> values, List<LoggedError> errors) {
    /** The control request that a member answers with an {@linkplain #encode() encoded} snapshot. */
    public static final String COMMAND = "counters";

    private static final int ERROR_WORDS = 6;

    /**
     * One distinct error.
     *
     * @param source a model's name, or "core"
     */
    public record LoggedError(String source, String code, String text, long count, Instant first, Instant last) {}

    public long get(Metric metric, ModelKind model) {
        return values.getOrDefault(Series.of(metric, model.label()), 0L);
    }

    /** Returns the value of a metric that has no labels. */
    public long get(Metric metric) {
        return values.getOrDefault(new Series(metric, new TreeMap<>()), 0L);
    }

    /** Returns the number of series, each series with its value, and then the fields of each error. */
    public List<String> encode() {
        List<String> words = new ArrayList<>(List.of("" + values.size()));
        values.forEach((series, value) -> words.addAll(List.of(series.encode(), "" + value)));
        errors.forEach(error -> words.addAll(
                List.of(error.source, error.code, error.text, "" + error.count, "" + error.first, "" + error.last)));
        return words;
    }

    public static Snapshot decode(List<String> words) {
        Snapshot snapshot = new Snapshot(new LinkedHashMap<>(), new ArrayList<>());
        int errorsAt = 1 + 2 * Integer.parseInt(words.getFirst());
        for (int at = 1; at < errorsAt; at += 2) {
            Long value = Long.valueOf(words.get(at + 1));
            Series.decode(words.get(at)).ifPresent(series -> snapshot.values.put(series, value));
        }
        for (int at = errorsAt; at < words.size(); at += ERROR_WORDS) {
            snapshot.errors.add(new LoggedError(
                    words.get(at),
                    words.get(at + 1),
                    words.get(at + 2),
                    Long.parseLong(words.get(at + 3)),
                    Instant.parse(words.get(at + 4)),
                    Instant.parse(words.get(at + 5))));
        }
        return snapshot;
    }
}
