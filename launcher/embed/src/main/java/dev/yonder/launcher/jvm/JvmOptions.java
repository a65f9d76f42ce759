package dev.yonder.launcher.jvm;

import dev.yonder.launcher.embed.AotCache;
import dev.yonder.launcher.embed.Installation;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The options of the JVMs that Yonder starts. */
public final class JvmOptions {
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
        AotCache.optionBeside(chosen).ifPresent(options::add);
        options.addAll(chosen);
        return options;
    }
}
