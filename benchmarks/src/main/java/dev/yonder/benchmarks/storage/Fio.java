package dev.yonder.benchmarks.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/** Runs fio, the peer, with its per-read bookkeeping off. */
final class Fio {
    /** Its place in version 3 of the terse output. */
    private static final int READS_PER_SECOND = 7;

    private Fio() {}

    /** Returns reads per second, or throws why fio gave none. */
    static double measure(ReadCase timed, String engine, Path file, long millis)
            throws IOException, InterruptedException {
        // fio reads colons in a path as syntax, so it gets only the file's own name.
        Process fio = new ProcessBuilder(List.of(
                        "fio",
                        "--name=peer",
                        "--filename=" + file.getFileName(),
                        "--readonly",
                        "--ioengine=" + engine,
                        "--iodepth=" + (engine.equals("psync") ? 1 : ReadCase.DEPTH),
                        "--rw=" + (timed.random() ? "randread" : "read"),
                        "--bs=" + timed.blockBytes(),
                        "--direct=" + (timed.direct() ? 1 : 0),
                        "--invalidate=0",
                        "--norandommap",
                        "--randrepeat=0",
                        "--gtod_reduce=1",
                        "--time_based",
                        "--ramp_time=" + Math.ceilDiv(millis, 4) + "ms",
                        "--runtime=" + millis + "ms",
                        "--minimal"))
                .directory(Objects.requireNonNull(file.getParent()).toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(fio.getInputStream().readAllBytes(), UTF_8);
        boolean succeeded = fio.waitFor() == 0;
        return output.lines()
                .filter(line -> succeeded && line.startsWith("3;"))
                .map(line -> Double.parseDouble(line.split(";", -1)[READS_PER_SECOND]))
                .findFirst()
                .orElseThrow(() -> new IOException(output.lines().findFirst().orElse("it printed nothing")));
    }
}
