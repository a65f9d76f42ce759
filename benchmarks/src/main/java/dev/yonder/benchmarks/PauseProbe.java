package dev.yonder.benchmarks;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.Request;
import dev.yonder.window.Window;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Times small operations. A probe is one fetch-and-add to every peer at once, so it waits for whichever route is held. */
final class PauseProbe {
    /** The rest between probes, and so about the most by which a pause is under-read. */
    static final long GAP_NANOS = 500_000;

    private record Sample(long startNanos, long nanos) {}

    private final Window counters;
    private final int rank;
    private final int ranks;
    private final BlockingQueue<Sample> samples = new LinkedBlockingQueue<>();
    private long probes;

    /** The window has a long for each rank, and an epoch open on all. */
    PauseProbe(Window counters) {
        this.counters = counters;
        rank = counters.communicator().rank();
        ranks = counters.communicator().size();
    }

    /** Called by one thread. */
    void probe() {
        List<Request<Long>> requests = new ArrayList<>(ranks);
        long start = System.nanoTime();
        for (int peer = 1; peer < ranks; peer++) {
            requests.add(counters.fetchIntegerAsync(
                    AtomicOp.ADD, DataType.INT64, (rank + peer) % ranks, (long) rank * Long.BYTES, 1));
        }
        for (Request<Long> request : requests) {
            CheckedLoad.require("a probe's counter", request.await(), probes);
        }
        samples.add(new Sample(start, System.nanoTime() - start));
        probes++;
    }

    /**
     * Returns the durations of the probes that overlapped a period, once a later one has ended, and forgets all up to that
     * one. On Linux every process reads the same {@link System#nanoTime()}.
     */
    List<Long> during(long fromNanos, long toNanos) throws InterruptedException {
        List<Long> durations = new ArrayList<>();
        for (Sample sample = samples.take(); sample.startNanos <= toNanos; sample = samples.take()) {
            if (sample.startNanos + sample.nanos >= fromNanos) {
                durations.add(sample.nanos);
            }
        }
        return durations;
    }
}
