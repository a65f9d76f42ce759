package dev.yonder.benchmarks.offload;

import dev.yonder.benchmarks.Figures;
import dev.yonder.launcher.cli.Listing;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "offload",
        description = {
            "Time offload beside what it replaces, in one run, as medians of 7 rounds that take turns:",
            "  command   ns for a command's round trip, against a notification's,",
            "            and against a fetchAndAdd that goes by message",
            "  append    ns for an append of 64 bytes, against fetchAndAdd and put",
            "  hidden    ms that an offloaded allreduce of 16 MiB adds to host work,",
            "            against its time alone, for hosts that wait or compute"
        },
        footer = "%nExample:%n  yonder bench offload --json")
public final class OffloadBench implements Callable<Integer> {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Option(names = "--quick", description = "Use short rounds: enough to check the data, not to time it.")
    boolean quick;

    @Override
    public Integer call() throws IOException, InterruptedException {
        Listing results = new Listing("transport", "case", "offload", "peer", "ratio");
        for (String transport : List.of("shm", "tcp")) {
            System.err.println("Offload over " + transport);
            List<String> lines = Launch.of(OffloadProgram.class)
                    .arguments(List.of("" + quick))
                    .transport(transport)
                    .linesOf(2, "the benchmark over " + transport);
            for (String line : lines) {
                String[] cells = line.split(" ", -1);
                double ours = Double.parseDouble(cells[1]);
                double peer = Double.parseDouble(cells[2]);
                results.add(
                        transport,
                        cells[0],
                        Figures.rounded(ours, 1),
                        Figures.rounded(peer, 1),
                        Figures.rounded(ours / peer, 3));
            }
        }
        results.print(json);
        return ExitCode.OK;
    }
}
