package dev.yonder.launcher.bench;

import dev.yonder.control.Settings;
import dev.yonder.launcher.cli.Listing;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "rma",
        description = {
            "Time puts, gets, atomics and accumulates between two ranks: on shm, on shm with every operation sent"
                    + " through the ring, and on TCP.",
            "Times are nanoseconds per operation, flush included, over 7 rounds. The last two columns are the bytes"
                    + " that each rank's heap allocated per operation."
        },
        footer = "%nExample:%n  yonder bench rma --json")
final class RmaBench implements Callable<Integer> {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Option(names = "--quick", description = "Use rounds of 2 ms, not 100: enough to check the data, not to time it.")
    boolean quick;

    @Override
    public Integer call() throws IOException, InterruptedException {
        Listing results =
                new Listing("route", "case", "medianNs", "minNs", "maxNs", "originAllocated", "targetAllocated");
        measure("shm", "shm", true, results);
        measure("shm-ring", "shm", false, results);
        measure("tcp", "tcp", true, results);
        results.print(json);
        return ExitCode.OK;
    }

    private void measure(String route, String transport, boolean direct, Listing results)
            throws IOException, InterruptedException {
        System.err.println("Yonder over " + route);
        List<String> lines = Launch.ofClass(RmaProgram.class.getName())
                .arguments(List.of(
                        transport, "" + Duration.ofMillis(quick ? 2 : 100).toNanos()))
                .transport(transport)
                .set(Settings.CORE_DIRECT, "" + direct)
                .linesOf(2, "the benchmark over " + route);
        for (String line : lines) {
            String[] cells = line.split(" ", -1);
            results.add(
                    route,
                    cells[0],
                    rounded(cells[1], 1),
                    rounded(cells[2], 1),
                    rounded(cells[3], 1),
                    rounded(cells[4], 2),
                    rounded(cells[5], 2));
        }
    }

    private static BigDecimal rounded(String number, int decimals) {
        return new BigDecimal(number).setScale(decimals, RoundingMode.HALF_UP);
    }
}
