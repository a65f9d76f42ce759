package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.benchmarks.rma.Workload.Kind;
import java.io.IOException;
import java.util.List;

/** Puts over TCP on loopback with {@code core.encrypt=all}, beside the same puts in the clear. */
final class TlsPart {
    private static final int LARGE_BYTES = 1 << 20;
    private static final double LEAST_GIGABYTES_PER_SECOND = 1;
    private static final double MOST_LARGE_RATIO = 4;
    private static final double MOST_SMALL_RATIO = 1.4;

    /** The JDK's TLS takes some seconds to compile on cores that the ranks keep busy. */
    private static final int LONGER = 4;

    private TlsPart() {}

    static Table run(Jobs jobs, Timing timing) throws IOException, InterruptedException {
        Table table = new Table("tls", "A put and its flush over TCP, with TLS and without");
        for (int bytes : new int[] {Long.BYTES, LARGE_BYTES}) {
            Workload workload = Workload.of(Kind.PUT, bytes);
            Side encrypted = jobs.encrypted(workload);
            Side clear = jobs.yonder(Route.TCP, workload);
            Comparison.run(timing.longer(LONGER), List.of(encrypted, clear));

            double ratio = encrypted.pairedRatioTo(clear);
            double rate = bytes / encrypted.median();
            boolean large = bytes == LARGE_BYTES;
            double target = large ? MOST_LARGE_RATIO : MOST_SMALL_RATIO;
            boolean met = ratio <= target || (large && rate >= LEAST_GIGABYTES_PER_SECOND);
            table.newRow()
                    .put("bytes", "Size", Cell.size(bytes))
                    .put("tlsNs", "TLS", Cell.time(encrypted.median()))
                    .put("clearNs", "Clear", Cell.time(clear.median()))
                    .put("tlsGigabytesPerSecond", "Rate with TLS", large ? Cell.number(rate, " GB/s") : Cell.NONE)
                    .putRatio(Cell.loss(ratio, !met), target, met);
        }
        return table;
    }
}
