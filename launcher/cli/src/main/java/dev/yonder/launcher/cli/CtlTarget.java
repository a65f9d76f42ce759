package dev.yonder.launcher.cli;

import dev.yonder.launcher.job.JobControl;
import org.jspecify.annotations.Nullable;

/**
 * What one request of {@code ctl} goes to: ranks, or one worker.
 *
 * @param worker null for ranks
 */
record CtlTarget(JobControl control, @Nullable Long worker) {
    /** Returns the number that an answer is shown under. */
    Number who(int rank) {
        if (worker == null) {
            return rank;
        }
        return worker;
    }

    String subject() {
        return worker == null ? "rank" : "worker";
    }
}
