package dev.yonder.launcher.cli;

import dev.yonder.launcher.check.Machine;
import dev.yonder.launcher.check.Result;
import dev.yonder.launcher.check.SelfCheck;
import dev.yonder.launcher.check.Subject;
import dev.yonder.launcher.job.Usage;
import dev.yonder.spi.Units;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code info --check} and its options. */
final class CheckOptions {
    @Option(
            names = "--check",
            description = "Move and verify data through each backend, and print a report to paste into a bug report.")
    boolean check;

    @Option(
            names = "--backend",
            paramLabel = "NAME",
            description = "Check only this backend, such as verbs or hipfile. Repeatable.")
    List<String> backends = new ArrayList<>();

    @Option(
            names = "--dir",
            paramLabel = "DIR",
            description = "Where the check makes its files; by default, with temporary files.")
    @Nullable
    Path directory;

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "How long one step of the check may take before it counts as hung; 2m by default.")
    @Nullable
    String timeout;

    private record Report(Machine machine, List<Result> checks) {}

    /** Throws {@link IllegalArgumentException} if the other options come without {@code --check}. */
    boolean isWanted() {
        boolean hasOthers = !backends.isEmpty() || directory != null || timeout != null;
        Usage.require(check || !hasOthers, "--backend, --dir and --timeout need --check");
        return check;
    }

    /** Prints the report, as text while it grows or as JSON at the end. Returns false if a backend has failed. */
    boolean run(Map<String, String> settings, boolean json) throws IOException, InterruptedException {
        Duration limit = Units.duration("--timeout", Objects.requireNonNullElse(timeout, "2m"));
        Path folder = Objects.requireNonNullElse(directory, Path.of(System.getProperty("java.io.tmpdir")));
        boolean isWritable = Files.isDirectory(folder) && Files.isWritable(folder);
        Usage.require(isWritable, "%s is not a folder that you can write; choose one with --dir", folder);
        SelfCheck selfCheck = new SelfCheck(settings, folder, limit);
        List<Subject> subjects = selfCheck.choose(backends);
        Machine machine = selfCheck.machine();
        if (!json) {
            System.out.println(machine.toText());
        }
        List<Result> results = new ArrayList<>();
        for (Subject subject : subjects) {
            results.add(selfCheck.run(subject));
            if (!json) {
                System.out.println(results.getLast().toText());
            }
        }
        System.out.println(json ? Listing.toJson(new Report(machine, results)) : "\n" + Result.summary(results));
        return results.stream().noneMatch(Result::hasFailed);
    }
}
