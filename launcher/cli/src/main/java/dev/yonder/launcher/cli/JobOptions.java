package dev.yonder.launcher.cli;

import dev.yonder.control.discovery.RankRecord;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.spi.Units;
import java.io.IOException;
import java.util.concurrent.locks.LockSupport;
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

    @Option(
            names = "--wait",
            paramLabel = "TIME",
            description = "Wait this long for the job to appear, as in a script that has just started it.")
    @Nullable
    String waitTime;

    JobControl find() throws IOException {
        return narrow(findLocalRanks().withRemoteRanks());
    }

    /** As {@link #find()}, but takes the ranks on this machine alone if none of them says where the others are. */
    JobControl findReadable() throws IOException {
        JobControl control = findLocalRanks();
        try {
            control = control.withRemoteRanks();
        } catch (IOException e) {
            System.err.println("yonder: " + e.getMessage());
        }
        return narrow(control);
    }

    private JobControl narrow(JobControl control) throws IOException {
        return rank == null ? control : control.rank(rank);
    }

    private JobControl findLocalRanks() throws IOException {
        long deadlineNs = System.nanoTime()
                + (waitTime == null ? 0 : Units.duration("--wait", waitTime).toNanos());
        while (System.nanoTime() - deadlineNs < 0
                && RankRecord.running().stream()
                        .noneMatch(record -> record.job().equals(job))) {
            LockSupport.parkNanos(20_000_000);
        }
        return JobControl.ofLocalRanks(job);
    }
}
