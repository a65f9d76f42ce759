package dev.yonder.benchmarks;

import static dev.yonder.benchmarks.Figures.rounded;

import dev.yonder.benchmarks.compare.CompareBench;
import dev.yonder.benchmarks.compare.RmaBench;
import dev.yonder.benchmarks.dpu.DpuCases;
import dev.yonder.benchmarks.offload.OffloadProgram;
import dev.yonder.benchmarks.storage.StorageBench;
import dev.yonder.launcher.cli.Listing;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "bench",
        description = "Measure Yonder on this machine. Every suite checks the data that it moves.",
        synopsisSubcommandLabel = "SUITE",
        footer = "%nExample:%n  yonder bench rma --json",
        subcommands = {CompareBench.class, RmaBench.class, SwapBench.class, StorageBench.class})
public final class BenchCommand {
    @Command(
            name = "offload",
            description = {
                "Time offload beside what it replaces, in one run, as medians of 7 alternating rounds:",
                "  command   ns for a command's round trip, against a notification's,",
                "            and against a fetchAndAdd that goes by message",
                "  append    ns for an append of 64 bytes, against fetchAndAdd and put",
                "  hidden    ms that an offloaded allreduce of 16 MiB adds to host work,",
                "            against its time alone, for hosts that wait or compute"
            },
            footer = "%nExample:%n  yonder bench offload --json")
    void offload(
            @Option(names = "--json", description = "Print JSON.") boolean json,
            @Option(names = "--quick", description = "Use short rounds: enough to check the data, not to time it.")
                    boolean quick)
            throws IOException, InterruptedException {
        Listing results = new Listing("transport", "case", "offload", "peer", "ratio");
        for (String transport : List.of("shm", "tcp")) {
            System.err.println("Offload over " + transport);
            Launch launch = Launch.of(OffloadProgram.class).arguments(List.of("" + quick));
            for (String line : launch.transport(transport).linesOf(2, "the benchmark over " + transport)) {
                CaseResult row = CaseResult.decode(line);
                results.add(transport, row.name(), rounded(row.own(), 1), rounded(row.peer(), 1), row.ratio(3));
            }
        }
        results.print(json);
    }

    @Command(
            name = "dpu",
            description = {
                "Measure the software DPU: the memory of 2,560 idle DPUs, transfers against MemorySegment.copy, a launch"
                        + " against the machine's cores, and the instructions a second of an executable.",
                "Each row has Yonder's figure, its peer's from the same run, and their ratio. Speeds are medians of 15 rounds."
            },
            footer = "%nExample:%n  yonder bench dpu --json")
    void dpu(
            @Option(names = "--json", description = "Print JSON.") boolean json,
            @Option(
                            names = "--quick",
                            description = "Use small sizes and 3 rounds: enough to check the data, not to time it.")
                    boolean quick)
            throws IOException, InterruptedException {
        Listing results = new Listing("case", "unit", "yonder", "peer", "ratio", "peerIs");
        Launch launch = Launch.of(DpuCases.class).arguments(List.of("" + quick));
        for (String line : launch.linesOf(1, "the DPU benchmark")) {
            CaseResult row = CaseResult.decode(line);
            results.add(
                    row.name(), row.unit(), rounded(row.own(), 2), rounded(row.peer(), 2), row.ratio(2), row.peerIs());
        }
        results.print(json);
    }
}
