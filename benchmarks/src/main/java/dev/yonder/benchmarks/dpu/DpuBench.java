package dev.yonder.benchmarks.dpu;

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
        name = "dpu",
        description = {
            "Measure the software DPU: the memory of 2,560 idle DPUs, transfers against MemorySegment.copy, and a launch"
                    + " against the machine's cores.",
            "Each row has Yonder's figure, its peer's from the same run, and their ratio. Speeds are medians of 15 rounds."
        },
        footer = "%nExample:%n  yonder bench dpu --json")
public final class DpuBench implements Callable<Integer> {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Option(names = "--quick", description = "Use small sizes and 3 rounds: enough to check the data, not to time it.")
    boolean quick;

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<String> lines =
                Launch.of(DpuCases.class).arguments(List.of("" + quick)).linesOf(1, "the DPU benchmark");
        Listing results = new Listing("case", "unit", "yonder", "peer", "ratio", "peerIs");
        for (String line : lines) {
            String[] cells = line.split("\t", -1);
            double own = Double.parseDouble(cells[2]);
            double peer = Double.parseDouble(cells[3]);
            results.add(
                    cells[0],
                    cells[1],
                    Figures.rounded(own, 2),
                    Figures.rounded(peer, 2),
                    Figures.rounded(own / peer, 2),
                    cells[4]);
        }
        results.print(json);
        return ExitCode.OK;
    }
}
