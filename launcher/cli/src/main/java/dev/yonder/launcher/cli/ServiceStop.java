package dev.yonder.launcher.cli;

import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "stop",
        description = "Stop a service with all its workers, or one worker.",
        footer = "%nExample:%n  yonder service stop --worker 7")
final class ServiceStop implements Callable<Integer> {
    @Mixin
    ServiceOptions service = new ServiceOptions();

    @Option(names = "--worker", paramLabel = "ID", description = "Only this worker.")
    @Nullable
    Long worker;

    @Override
    public Integer call() throws IOException {
        if (worker == null) {
            service.find().stop();
        } else {
            service.find().stopWorker(worker);
        }
        return ExitCode.OK;
    }
}
