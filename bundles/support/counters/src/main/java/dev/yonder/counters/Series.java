package dev.yonder.counters;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A metric with its labels. Several counters may belong to one series, whose value is their sum. */
public record Series(Metric metric, SortedMap<String, String> labels) {
    /** Returns a label's value, or an empty text. */
    public String label(String name) {
        return labels.getOrDefault(name, "");
    }

    /** Returns a counter's label in the file: the metric, and then names and values, with tabs between all. */
    static String encode(Metric metric, List<String> namesAndValues) {
        StringBuilder text = new StringBuilder(metric.name());
        for (String word : namesAndValues) {
            text.append('\t').append(word.replace('\t', ' '));
        }
        return text.toString();
    }

    String encode() {
        List<String> words = new ArrayList<>();
        labels.forEach((name, value) -> words.addAll(List.of(name, value)));
        return encode(metric, words);
    }

    /** Gives nothing for a label that was being rewritten as it was read. */
    static Optional<Series> decode(String text) {
        String[] words = text.split("\t", -1);
        SortedMap<String, String> labels = new TreeMap<>();
        for (int at = 2; at < words.length; at += 2) {
            labels.put(words[at - 1], words[at]);
        }
        return Stream.of(Metric.values())
                .filter(metric -> metric.name().equals(words[0]))
                .findAny()
                .map(metric -> new Series(metric, labels));
    }

    static Series of(Metric metric, String model) {
        return new Series(metric, new TreeMap<>(Map.of(Labels.MODEL, model)));
    }

    /** Returns a form such as {@code bytes{model=window}}. */
    @Override
    public String toString() {
        return metric.name().toLowerCase(Locale.ROOT) + labels;
    }
}
