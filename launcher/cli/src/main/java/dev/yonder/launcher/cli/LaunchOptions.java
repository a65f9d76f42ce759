package dev.yonder.launcher.cli;

import dev.yonder.launcher.job.Launch;
import dev.yonder.settings.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What {@code run} and {@code exec} share. */
final class LaunchOptions {
    @Option(names = "--job", paramLabel = "NAME", description = "The name by which ctl, top and shell find the job.")
    @Nullable
    String job;

    @Option(names = "--transport", paramLabel = "NAME", description = "Start only this transport, such as shm or tcp.")
    @Nullable
    String transport;

    @Mixin
    SettingOptions settings = new SettingOptions();

    @Option(
            names = "--class-path",
            paramLabel = "PATH",
            description = "The program's libraries, as for java. Repeatable.")
    List<String> classPath = new ArrayList<>();

    @Mixin
    JvmOptionList jvmOptions = new JvmOptionList();

    @Parameters(index = "0", paramLabel = "PROGRAM", description = "A .java file, an executable jar or a bundle.")
    Path program = Path.of("");

    @Parameters(index = "1..*", paramLabel = "ARG", description = "The program's arguments.")
    List<String> arguments = new ArrayList<>();

    Launch toLaunch() {
        Launch launch = Launch.of(program).arguments(arguments);
        settings.read().forEach(launch::set);
        jvmOptions.read().forEach(launch::jvmOption);
        classPath.forEach(launch::classPath);
        if (job != null) {
            launch.set(Settings.JOB_NAME, job);
        }
        return transport == null ? launch : launch.transport(transport);
    }
}
