package dev.yonder.counters;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.status.CountersReader;

/**
 * The memory of a member's counters. Any process of the same user can read it without the member's help.
 *
 * <pre>
 * 0 magic    8 a word that nobody reads    4096 the error log    then Agrona's values, and then their metadata
 * </pre>
 */
public final class CounterFile {
    /** The name of the memfd. */
    public static final String NAME = "yonder-counters";

    public static final int MAX_COUNTERS = 65_536;

    static final long UNREAD_WORD = 8;

    private static final long MAGIC = 0x594f4e4443545231L;
    private static final int ERRORS_AT = 4096;
    private static final int ERROR_BYTES = 262_144;
    private static final int VALUES_AT = ERRORS_AT + ERROR_BYTES;
    private static final int BYTES_PER_COUNTER = CountersReader.COUNTER_LENGTH + CountersReader.METADATA_LENGTH;

    final MemorySegment memory;
    final int capacity;
    final AtomicBuffer errors;
    final AtomicBuffer values;
    final AtomicBuffer metadata;

    /** The buffers are valid while this object is reachable and the memory is open. */
    CounterFile(MemorySegment memory) {
        this.memory = memory;
        capacity = (int) ((memory.byteSize() - VALUES_AT) / BYTES_PER_COUNTER);
        errors = new UnsafeBuffer(memory.address() + ERRORS_AT, ERROR_BYTES);
        values = new UnsafeBuffer(memory.address() + VALUES_AT, capacity * CountersReader.COUNTER_LENGTH);
        metadata =
                new UnsafeBuffer(values.addressOffset() + values.capacity(), capacity * CountersReader.METADATA_LENGTH);
    }

    /** Returns the size of a file for so many counters. Only the pages in use take memory. */
    public static long byteSize(int counters) {
        return VALUES_AT + (long) counters * BYTES_PER_COUNTER;
    }

    void writeMagic() {
        memory.set(JAVA_LONG, 0, MAGIC);
    }

    static long offsetOf(int id) {
        return VALUES_AT + (long) CountersReader.counterOffset(id);
    }

    /** Reads the counters of a process through its link in {@code /proc/PID/fd}. */
    public static Snapshot read(Path link) throws IOException {
        // The process may have closed the descriptor, and used its number for something that must not be opened.
        if (!Files.readSymbolicLink(link).toString().startsWith("/memfd:" + NAME)) {
            throw new IOException(link + " holds no counters");
        }
        try (FileChannel channel = FileChannel.open(link);
                Arena arena = Arena.ofConfined()) {
            MemorySegment memory = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena);
            if (memory.byteSize() < VALUES_AT || memory.get(JAVA_LONG, 0) != MAGIC) {
                throw new IOException(link + " holds no counters of this release");
            }
            return new CounterFile(memory).snapshot();
        }
    }

    Snapshot snapshot() {
        try {
            Map<Series, Long> sums = new LinkedHashMap<>();
            new CountersReader(metadata, values, UTF_8)
                    .forEach((long value, int _, String label) ->
                            Series.decode(label).ifPresent(series -> add(sums, series, value)));
            return new Snapshot(sums, ErrorLog.read(errors));
        } finally {
            java.lang.ref.Reference.reachabilityFence(memory);
        }
    }

    private static void add(Map<Series, Long> sums, Series series, long value) {
        sums.merge(series, value, Long::sum);
        Metric total = series.metric().total;
        if (total != null
                && series.label(Labels.MESH).equals(Labels.JOB)
                && !series.label(Labels.MODEL).isEmpty()) {
            sums.merge(Series.of(total, series.label(Labels.MODEL)), value, Long::sum);
        }
    }
}
