package dev.yonder.launcher.cli;

import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.JobControl.Answers;
import dev.yonder.launcher.job.StandardStream;
import dev.yonder.launcher.job.Usage;
import dev.yonder.spi.Units;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "top",
        description = "Show each route's rates, queue, errors and swaps, until the job ends.",
        footer = "%nExample:%n  yonder top tickets --samples 3 --json")
public final class TopCommand implements Callable<Integer> {
    private static final String CLEAR_SCREEN = "\u001b[H\u001b[2J";

    @Mixin
    JobOptions job = new JobOptions();

    @Option(names = "--interval", paramLabel = "TIME", description = "The time between samples; 1s by default.")
    String interval = "1s";

    @Option(names = "--samples", paramLabel = "N", description = "Stop after this many samples.")
    long samples = Long.MAX_VALUE;

    @Option(names = "--json", description = "Print each sample as one line of JSON.")
    boolean json;

    private record Reading(Answers<List<RouteState>> routes, long timeNs) {
        static Reading of(JobControl control) {
            return new Reading(control.routes(), System.nanoTime());
        }
    }

    private record Sample(String job, double seconds, List<Map<String, Object>> routes, Map<Integer, String> absent) {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        Duration pause = Units.duration("--interval", interval);
        Usage.requireAtLeast("--samples", samples, 1);
        JobControl control = job.find();
        Reading before = Reading.of(control);
        if (before.routes().byRank().isEmpty()) {
            before.routes().orThrow();
        }
        for (long shown = 0; shown < samples && !System.out.checkError(); shown++) {
            Thread.sleep(pause);
            Reading now = Reading.of(control);
            if (Collections.frequency(now.routes().failures().values(), JobControl.LEFT)
                    == control.ranks().size()) {
                System.err.println("yonder: job '" + job.job + "' has ended");
                break;
            }
            show(before, now);
            before = now;
        }
        return ExitCode.OK;
    }

    private void show(Reading before, Reading now) {
        double seconds = (now.timeNs() - before.timeNs()) / 1e9;
        Listing listing = new Listing(
                "rank",
                "peer",
                "transport",
                "current",
                "state",
                "opsPerSecond",
                "bytesPerSecond",
                "queued",
                "errors",
                "swaps");
        now.routes().byRank().forEach((rank, routes) -> {
            // A rank that missed the last reading has no rates yet.
            List<RouteState> earlier = before.routes().byRank().getOrDefault(rank, routes);
            routes.forEach(route -> addRow(listing, rank, route, earlier, seconds));
        });
        if (json) {
            System.out.println(Listing.toJson(
                    new Sample(job.job, seconds, listing.objects(), now.routes().failures())));
            return;
        }
        StringBuilder screen = new StringBuilder(StandardStream.isTerminal() ? CLEAR_SCREEN : "");
        screen.append(listing.toTable()).append('\n');
        now.routes().failures().forEach((rank, reason) -> screen.append("rank " + rank + ": " + reason + "\n"));
        System.out.println(screen);
    }

    private static void addRow(Listing listing, int rank, RouteState route, List<RouteState> earlier, double seconds) {
        Optional<RouteState> was = earlier.stream()
                .filter(old -> old.peer() == route.peer() && old.transport().equals(route.transport()))
                // A rank's new member is counted from 0.
                .filter(old -> operations(old) <= operations(route) && old.bytes() <= route.bytes())
                .findFirst();
        long operations = operations(route) - was.map(TopCommand::operations).orElse(0L);
        long bytes = route.bytes() - was.map(RouteState::bytes).orElse(0L);
        listing.add(
                rank,
                route.peer(),
                route.transport(),
                route.current(),
                route.state(),
                Math.round(operations / seconds),
                Math.round(bytes / seconds),
                route.queued(),
                route.errors(),
                route.swaps());
    }

    private static long operations(RouteState route) {
        return route.ringOperations() + route.directOperations();
    }
}
