package dev.yonder.counters;

/** What one model has done on a member, apart from the operations that its routes count. Thread-safe. */
public final class ModelCounters {
    private final Counters counters;
    private final String model;
    private final Meter ended;
    private final Counter otherBytes;
    private final Counter queued;
    private final Counter errors;

    ModelCounters(Counters counters, ModelKind kind) {
        this.counters = counters;
        model = kind.label();
        CounterGroup group = counters.group(Labels.MODEL, model);
        ended = group.meter(Metric.OPERATIONS, Metric.BYTES);
        // The series is there before its first operation.
        Counter _ = group.counter(Metric.OPERATIONS);
        otherBytes = group.counter(Metric.BYTES);
        queued = group.counter(Metric.QUEUED);
        errors = group.counter(Metric.ERRORS);
    }

    /** Changes the number of queued operations. */
    public void addQueued(int change) {
        queued.addAtomically(change);
    }

    /** Counts the end of a queued operation. */
    public void end(long bytes) {
        queued.addAtomically(-1);
        ended.count(bytes);
    }

    /** Counts the end of an operation, and leaves the number of queued ones alone. */
    public void count(long bytes) {
        ended.count(bytes);
    }

    /** Counts bytes before their operation has ended. */
    public void addBytes(long bytes) {
        otherBytes.addAtomically(bytes);
    }

    /** Counts an operation's failure, and writes it to the error log. */
    public void fail(Enum<?> code, String text) {
        errors.addAtomically(1);
        counters.logError(model, code.name(), text);
    }
}
