package dev.yonder.launcher.cli;

import dev.yonder.launcher.job.Usage;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The options of the JVMs that a command starts. */
final class JvmOptionList {
    @Option(
            names = "--jvm-option",
            paramLabel = "OPTION",
            description = "An option for each JVM that it starts. Repeatable.")
    List<String> options = new ArrayList<>();

    List<String> read() {
        options.forEach(option -> Usage.require(!option.isBlank(), "--jvm-option takes an option, such as -Xmx1g"));
        return List.copyOf(options);
    }
}
