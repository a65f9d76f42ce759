package dev.yonder.launcher.cli;

import dev.yonder.control.discovery.RankRecord;
import dev.yonder.launcher.embed.Scratch;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "jobs",
        description = "List your running jobs on this machine.",
        footer = "%nExample:%n  yonder jobs --json")
public final class JobsCommand implements Callable<Integer> {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    public Integer call() throws IOException {
        Scratch.prune();
        Map<String, List<RankRecord>> jobs = RankRecord.running().stream()
                .collect(Collectors.groupingBy(RankRecord::job, TreeMap::new, Collectors.toList()));
        Listing listing = new Listing("job", "size", "ranks", "pids");
        jobs.forEach((job, ranks) -> listing.add(
                job,
                ranks.getFirst().size(),
                ranks.stream().map(RankRecord::rank).toList(),
                ranks.stream().map(rank -> rank.process().pid()).toList()));
        listing.print(json);
        return ExitCode.OK;
    }
}
