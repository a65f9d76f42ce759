package dev.yonder.launcher;

import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.Launch;
import dev.yonder.launcher.jvm.TrainingRank;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** What {@code lib/archive-classes} runs, so that the JVM sees what the command line and a rank usually do. */
public final class AotTraining {
    private static final String SHM = "transport-shm";

    private AotTraining() {}

    /** Takes a folder, a source file to compile, and the JVM options with which the ranks record. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        Path swapping = Files.createFile(Path.of(arguments[0], "swapping"));
        CountDownLatch working = new CountDownLatch(1);
        Launch launch = Launch.ofClass(TrainingRank.class.getName())
                .arguments(List.of(swapping.toString()))
                .failFast()
                .onLine(_ -> working.countDown())
                .onErrorLine(_ -> working.countDown());
        List.of(arguments).subList(2, arguments.length).forEach(launch::jvmOption);
        try (Job job = launch.start(2)) {
            working.await();
            JobControl control = job.control();
            var _ = control.bundles().orThrow();
            control.stop(SHM);
            var _ = control.routes().orThrow();
            control.update(SHM);
            control.start(SHM);
            Files.delete(swapping);
            if (job.waitFor() != 0) {
                throw new IOException("the ranks failed");
            }
        }
        Main.main(new String[] {"run", "-n", "1", "--jvm-option=--dry-run", arguments[1]});
    }
}
