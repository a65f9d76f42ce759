package dev.yonder.launcher.jvm;

import dev.yonder.launcher.embed.Installation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The options of the JVMs that Yonder starts. */
public final class JvmOptions {
    /** A JVM does not start with both one of these and an AOT cache. A file of options could hold one. */
    private static final Pattern CONFLICTING_OPTION =
            Pattern.compile("-XX:\\S*(AOT|Archive|ClassList|OptionsFile)|-Xshare|(^|\\s)@");

    private JvmOptions() {}

    /** Returns the options in {@code YONDER_JVM_OPTIONS}. */
    public static List<String> ofEnvironment() {
        return Stream.of(System.getenv().getOrDefault("YONDER_JVM_OPTIONS", "").split("\\s+", -1))
                .filter(option -> !option.isEmpty())
                .toList();
    }

    /** Returns Yonder's options and then the chosen ones, which override them. */
    public static List<String> endingWith(List<String> chosen) {
        List<String> options = new ArrayList<>(Installation.jvmFlags());
        // Standard output is the program's alone, and a killed JVM leaves no mapped counters file.
        options.addAll(List.of(
                "-XX:+DisplayVMOutputToStderr",
                "-Xlog:disable",
                "-Xlog:all=warning,cds*=off,aot*=off:stderr",
                "-XX:-UsePerfData"));
        // Code that runs only while Felix starts is not worth compiling, and hot code still reaches these counts.
        options.addAll(List.of(
                "-XX:Tier3InvocationThreshold=1500",
                "-XX:Tier3MinInvocationThreshold=800",
                "-XX:Tier3CompileThreshold=12000"));
        // Ranks leave no core free for the optimising compiler, so it gets only the hottest methods, and
        // compiles no short loop a second time by itself.
        options.addAll(List.of(
                "-XX:Tier4InvocationThreshold=30000",
                "-XX:Tier4CompileThreshold=50000",
                "-XX:Tier4BackEdgeThreshold=1000000"));
        aotCacheOption(chosen).ifPresent(options::add);
        options.addAll(chosen);
        return options;
    }

    /**
     * Returns the option that uses the cache of {@code lib/archive-classes}, if it fits this installation, this JDK and a
     * JVM's other options. {@code bin/yonder} has the same rules for its own cache.
     */
    private static Optional<String> aotCacheOption(List<String> others) {
        Stream<String> inherited = Stream.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
                .map(System::getenv)
                .filter(Objects::nonNull);
        if (Stream.concat(others.stream(), inherited).anyMatch(CONFLICTING_OPTION.asPredicate())) {
            return Optional.empty();
        }
        List<Path> jars = Installation.classPath();
        Path cache = jars.getFirst().resolveSibling("rank.aot");
        return fits(cache, jars) ? Optional.of("-XX:AOTCache=" + cache) : Optional.empty();
    }

    /** The JVM checks too, but when it refuses a cache it goes without the JDK's own archive as well. */
    private static boolean fits(Path cache, List<Path> jars) {
        try {
            FileTime made = Files.getLastModifiedTime(cache);
            for (Path jar : jars) {
                if (Files.getLastModifiedTime(jar).compareTo(made) > 0) {
                    return false;
                }
            }
            return Files.isReadable(cache)
                    && Files.readString(cache.resolveSibling("aot.stamp"))
                            .equals(System.getProperty("java.version") + " " + cache.getParent() + "\n");
        } catch (IOException _) {
            return false;
        }
    }
}
