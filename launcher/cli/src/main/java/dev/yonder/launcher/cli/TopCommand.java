package dev.yonder.launcher.cli;

import dev.yonder.launcher.job.CounterReading;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.JobWorker;
import dev.yonder.launcher.job.StandardStream;
import dev.yonder.launcher.job.Usage;
import dev.yonder.spi.Units;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "top",
        description = "Show the rates, queues and errors of each model and route, until the job ends.",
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

    @Option(
            names = "--worker",
            paramLabel = "ID",
            description = "Only this offload worker, which a rank of the job uses.")
    @Nullable
    Long worker;

    private interface Reader {
        CounterReading read() throws IOException;
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        Duration pause = Units.duration("--interval", interval);
        Usage.requireAtLeast("--samples", samples, 1);
        Usage.require(job.rank == null || worker == null, "--worker does not go with --rank");
        String subject = worker == null ? "rank" : "worker";
        Reader reader = findReader();
        CounterReading before = reader.read();
        if (before.snapshots().isEmpty()) {
            throw new IOException(subject + " " + before.absent().firstKey() + ": "
                    + before.absent().firstEntry().getValue());
        }
        for (long shown = 0; shown < samples && !System.out.checkError(); shown++) {
            Thread.sleep(pause);
            CounterReading now = reader.read();
            if (now.snapshots().isEmpty()
                    && (worker != null || now.absent().values().stream().allMatch(JobControl.LEFT::equals))) {
                System.err.println(
                        worker == null
                                ? "yonder: job '" + job.job + "' has ended"
                                : "yonder: worker " + worker + " is out of reach: "
                                        + now.absent().get(worker));
                break;
            }
            TopSample sample = new TopSample(subject, before, now);
            System.out.println(
                    json
                            ? sample.toJson(job.job)
                            : (StandardStream.isTerminal() ? CLEAR_SCREEN : "") + sample.toScreen());
            before = now;
        }
        return ExitCode.OK;
    }

    private Reader findReader() throws IOException {
        JobControl control = job.findReadable();
        if (worker == null) {
            return () -> CounterReading.of(control);
        }
        JobWorker found = JobWorker.find(control, worker);
        return () -> CounterReading.of(found);
    }
}
