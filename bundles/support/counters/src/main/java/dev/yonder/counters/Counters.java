package dev.yonder.counters;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.concurrent.status.CountersManager;

/**
 * One member's registry of counters, and its error log. It is an OSGi service while the member runs. Thread-safe; the caller may hold
 * the progress lock.
 */
public final class Counters {
    /** How long a freed counter is not used again, since a thread may be in the middle of adding to it. */
    private static final long REUSE_AFTER_MS = 5000;

    private final CounterFile file;
    private final ErrorLog errors;
    private final Counter unlistedCounters;
    private final Counter unloggedErrors;
    private final Map<ModelKind, ModelCounters> models = new EnumMap<>(ModelKind.class);
    private final AtomicLong meshes = new AtomicLong();

    // Written with the monitor held.
    private final CountersManager manager;
    private volatile int inUse;
    private boolean closed;

    /** Takes zero-filled native memory of a {@link CounterFile#byteSize}, which stays valid while its segment is reachable. */
    public Counters(MemorySegment memory) {
        file = new CounterFile(memory);
        manager = new CountersManager(file.metadata, file.values, UTF_8, System::currentTimeMillis, REUSE_AFTER_MS);
        errors = new ErrorLog(file.errors);
        unlistedCounters = group().counter(Metric.UNLISTED_COUNTERS);
        unloggedErrors = group().counter(Metric.UNLOGGED_ERRORS);
        for (ModelKind kind : ModelKind.values()) {
            models.put(kind, new ModelCounters(this, kind));
        }
        file.writeMagic();
    }

    public ModelCounters of(ModelKind kind) {
        return Objects.requireNonNull(models.get(kind));
    }

    /** Returns a new group. It takes its labels as names and values in turn. */
    public CounterGroup group(String... labels) {
        return new CounterGroup(this, List.of(labels));
    }

    /** Returns a new value for the label {@value Labels#MESH}. */
    public String nextMesh() {
        return Long.toString(meshes.incrementAndGet());
    }

    /** Writes to the error log what is no failure of one operation. The code is a word, such as {@code link}. */
    public void logFault(String code, String text) {
        logError("core", code, text);
    }

    /** Its callers are ending an operation, perhaps for want of memory, and must go on. */
    void logError(String source, String code, String text) {
        try {
            if (errors.add(source, code, text)) {
                return;
            }
        } catch (OutOfMemoryError _) {
            // It is counted below.
        }
        unloggedErrors.addAtomically(1);
    }

    /** Says whether counters may be spent on speed. */
    boolean hasRoomToSpare() {
        return inUse < file.capacity / 2;
    }

    synchronized Counter allocate(String label) {
        if (closed) {
            return unlisted();
        }
        try {
            int id = manager.allocate(label);
            inUse = inUse + 1;
            return new Counter(id, file.memory, CounterFile.offsetOf(id));
        } catch (IllegalStateException _) {
            unlistedCounters.addAtomically(1);
            return unlisted();
        }
    }

    static Counter unlisted() {
        return new Counter(Counter.UNLISTED, Arena.ofAuto().allocate(JAVA_LONG), 0);
    }

    synchronized void free(Counter counter) {
        if (counter.id != Counter.UNLISTED && !closed) {
            counter.address = file.memory.address() + CounterFile.UNREAD_WORD;
            manager.free(counter.id);
            inUse = inUse - 1;
        }
    }

    public Snapshot snapshot() {
        return file.snapshot();
    }

    /** Stops changing the table of counters, so that the memory's owner may replace its contents with zeros. */
    public synchronized void close() {
        closed = true;
    }
}
