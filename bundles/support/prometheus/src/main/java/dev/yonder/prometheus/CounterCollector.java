package dev.yonder.prometheus;

import dev.yonder.counters.Counters;
import dev.yonder.counters.Metric;
import dev.yonder.counters.Series;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Reads a member's counters for each scrape.
 *
 * @param member the labels that every series gets
 */
record CounterCollector(Counters counters, Labels member) implements MultiCollector {
    @Override
    public MetricSnapshots collect() {
        Map<Metric, Map<Labels, Long>> byMetric = new EnumMap<>(Metric.class);
        counters.snapshot()
                .values()
                .forEach((series, value) -> byMetric.computeIfAbsent(series.metric(), _ -> new HashMap<>())
                        .put(labelsOf(series), value));
        MetricSnapshots.Builder all = MetricSnapshots.builder();
        byMetric.forEach((metric, values) ->
                all.metricSnapshot(metric.isGauge ? gauge(metric, values) : counter(metric, values)));
        return all.build();
    }

    private Labels labelsOf(Series series) {
        return member.merge(Labels.of(
                List.copyOf(series.labels().keySet()),
                List.copyOf(series.labels().values())));
    }

    private static MetricSnapshot gauge(Metric metric, Map<Labels, Long> values) {
        GaugeSnapshot.Builder gauge =
                GaugeSnapshot.builder().name(nameOf(metric)).help(metric.help);
        values.forEach((labels, value) -> gauge.dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                .labels(labels)
                .value(value.doubleValue())
                .build()));
        return gauge.build();
    }

    private static MetricSnapshot counter(Metric metric, Map<Labels, Long> values) {
        CounterSnapshot.Builder counter =
                CounterSnapshot.builder().name(nameOf(metric)).help(metric.help);
        values.forEach((labels, value) -> counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                .labels(labels)
                .value(value.doubleValue())
                .build()));
        return counter.build();
    }

    private static String nameOf(Metric metric) {
        return "yonder_" + metric.name().toLowerCase(Locale.ROOT);
    }
}
