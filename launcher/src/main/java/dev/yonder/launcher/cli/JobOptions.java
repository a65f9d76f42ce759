package dev.yonder.launcher.cli;

import dev.yonder.launcher.job.JobControl;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Names a running job, or one of its ranks. */
final class JobOptions {
    @Parameters(index = "0", paramLabel = "JOB", description = "A name that 'yonder jobs' shows.")
    String job = "";

    @Option(names = "--rank", paramLabel = "R", description = "Only this rank.")
    @Nullable
    Integer rank;

    JobControl find() throws IOException {
        JobControl control = JobControl.of(job);
        return rank == null ? control : control.rank(rank);
    }
}
