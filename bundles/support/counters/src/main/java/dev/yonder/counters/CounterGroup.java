package dev.yonder.counters;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Makes counters that share some labels, and frees them together. Labels are given as names and values in turn. Thread-safe. */
public final class CounterGroup {
    private final Counters counters;
    private final List<String> labels;

    // Guarded by this.
    private final List<Counter> made = new ArrayList<>();
    private final List<Meter> meters = new ArrayList<>();
    private boolean closed;

    CounterGroup(Counters counters, List<String> labels) {
        this.counters = counters;
        this.labels = labels;
    }

    public synchronized Counter counter(Metric metric, String... more) {
        if (closed) {
            return Counters.unlisted();
        }
        List<String> all = new ArrayList<>(labels);
        Collections.addAll(all, more);
        made.add(counters.allocate(Series.encode(metric, all)));
        return made.getLast();
    }

    public synchronized Meter meter(Metric operations, Metric bytes, String... more) {
        meters.add(new Meter(this, operations, bytes, more));
        return meters.getLast();
    }

    boolean hasRoomToSpare() {
        return counters.hasRoomToSpare();
    }

    /** Takes its counters out of the file. They may still be used, and then count nothing. */
    public void close() {
        List<Meter> closing;
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
            closing = List.copyOf(meters);
        }
        // Without the monitor, which a meter takes while it holds its own.
        closing.forEach(Meter::close);
        synchronized (this) {
            made.forEach(counters::free);
        }
    }
}
