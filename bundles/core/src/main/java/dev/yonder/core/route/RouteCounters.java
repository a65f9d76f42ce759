package dev.yonder.core.route;

import dev.yonder.control.management.Monitor;
import dev.yonder.core.ring.Operation;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one transport has carried to one peer, or to all outsiders. */
public final class RouteCounters {
    private static final int STRIPES = 16;
    private static final int STRIDE = 16;

    private static final int OPERATIONS = 0;
    private static final int BYTES = 1;
    private static final List<String> RDMA_ROWS = List.of(":write", ":read", ":atomic");

    // Written with the progress lock held.
    long ringOperations;
    long errors;
    long swaps;
    private long ringBytes;

    /**
     * The direct lane's operations and bytes, on a cache line for each of 16 classes of thread id. An atomic add would cost
     * more than the operation, so two threads of one class that count at the same instant may lose a count.
     */
    private final long[] direct = new long[(STRIPES + 1) * STRIDE];

    private final @Nullable RouteCounters[] rdma = new RouteCounters[RDMA_ROWS.size()];

    /** The caller holds the progress lock. */
    void countRing(long bytes) {
        ringOperations++;
        ringBytes += bytes;
    }

    private static int stripe() {
        return (((int) Thread.currentThread().threadId() & (STRIPES - 1)) + 1) * STRIDE;
    }

    /** Any thread. */
    public void countDirect(long bytes) {
        int at = stripe();
        direct[at + OPERATIONS]++;
        direct[at + BYTES] += bytes;
    }

    /** Caller holds the progress lock. Returns where the operations of one kind are counted that the adapter carried out. */
    RouteCounters byRdma(Operation.Kind kind) {
        int index = kind == Operation.Kind.PUT ? 0 : kind == Operation.Kind.GET ? 1 : 2;
        RouteCounters counters = rdma[index];
        if (counters == null) {
            counters = new RouteCounters();
            rdma[index] = counters;
        }
        return counters;
    }

    /** Caller holds the progress lock. Returns a row of these counters, and then those of RDMA that are in use. */
    Stream<Monitor.RouteState> states(
            int peer, String transport, boolean current, String state, String why, long queued) {
        Map<String, RouteCounters> rows = new LinkedHashMap<>(Map.of(transport, this));
        for (int i = 0; i < rdma.length; i++) {
            RouteCounters counters = rdma[i];
            if (counters != null) {
                rows.put(transport + RDMA_ROWS.get(i), counters);
            }
        }
        return rows.entrySet().stream().map(row -> {
            RouteCounters counts = row.getValue();
            return new Monitor.RouteState(
                    peer,
                    row.getKey(),
                    current,
                    state,
                    why,
                    counts.ringOperations,
                    counts.sum(OPERATIONS),
                    counts.ringBytes + counts.sum(BYTES),
                    counts.equals(this) ? queued : 0,
                    counts.errors,
                    counts.swaps);
        });
    }

    private long sum(int field) {
        return IntStream.rangeClosed(1, STRIPES)
                .mapToLong(stripe -> direct[stripe * STRIDE + field])
                .sum();
    }
}
