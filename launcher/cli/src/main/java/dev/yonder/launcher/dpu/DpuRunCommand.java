package dev.yonder.launcher.dpu;

import dev.yonder.launcher.cli.SettingOptions;
import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.Launch;
import dev.yonder.launcher.job.Usage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Starts a rank for the DPU, since the command's own JVM has no optimising compiler. */
@Command(
        name = "run",
        description = "Run an executable on one DPU, and print its log. Exits 0 only if it stopped without a fault.",
        footer = "%nExample:%n  yonder dpu run --profile backend=soft,chipId=0x42 helloworld")
final class DpuRunCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "PROGRAM", description = "An UPMEM executable, or the jar of a Java kernel.")
    Path program = Path.of("");

    @Option(
            names = "--profile",
            paramLabel = "PAIRS",
            description = "The DPU's profile, such as backend=soft or launchTimeoutMs=0, with commas between.")
    String profile = "";

    @Mixin
    SettingOptions settings = new SettingOptions();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Usage.requireReadableProgram(program);
        Launch launch = Launch.of(RunOnDpu.class).arguments(List.of(program.toString(), profile));
        settings.read().forEach(launch::set);
        try (Job job = launch.start(1)) {
            return job.waitFor();
        }
    }
}
