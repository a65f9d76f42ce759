package dev.yonder.launcher.cli;

import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "run",
        description = "Start the ranks of a job on this machine. Exits 0 only if all of them did.",
        customSynopsis = "yonder run -n N [OPTION]... PROGRAM [ARG...]",
        footer = "%nExample:%n  yonder run -n 4 --job tickets --transport tcp Tickets.java 1000")
public final class RunCommand implements Callable<Integer> {
    @Option(names = "-n", required = true, paramLabel = "N", description = "How many ranks.")
    int ranks;

    @Option(names = "--fail-fast", description = "End all ranks when one fails and is not started again.")
    boolean failFast;

    @Option(
            names = "--restart",
            paramLabel = "N",
            description =
                    "Start a failed rank again, at most N times in all. The others take it back by calling regroup.")
    int restarts;

    @Mixin
    LaunchOptions options = new LaunchOptions();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Launch launch = options.toLaunch().restart(restarts);
        try (Job job = (failFast ? launch.failFast() : launch).start(ranks)) {
            return job.waitFor();
        }
    }
}
