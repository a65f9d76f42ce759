package dev.yonder.benchmarks.compare;

import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Rendezvous;
import dev.yonder.control.process.Jvm;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.jvm.ClassPath;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Starts ranks as plain {@code java} commands, whose only JVM options are the flags that every program is told to give. */
final class PlainJob {
    private PlainJob() {}

    /** The ranks must end by themselves if this process does. Their standard error is this process's. */
    static Ranks.Processes start(Class<?> program, String argument, Map<String, String> settings, int size)
            throws IOException {
        JobKey key = JobKey.random();
        Path keyFile = Scratch.newFolder().resolve("key");
        key.write(keyFile);
        Rendezvous rendezvous = new Rendezvous(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                key,
                size,
                new Settings(settings).timeout());
        InetSocketAddress root = rendezvous.address();
        Map<String, String> all = new HashMap<>(settings);
        all.put(Settings.JOB_SIZE, "" + size);
        all.put(Settings.JOB_ROOT, root.getAddress().getHostAddress() + ":" + root.getPort());
        all.put(Settings.JOB_KEY_FILE, keyFile.toString());
        all.put(Settings.JOB_LAUNCHED, "true");
        List<Process> ranks = new ArrayList<>();
        Ranks.Processes processes = new Ranks.Processes(() -> isRunning(ranks), () -> {
            ranks.forEach(Process::destroy);
            ranks.forEach(rank -> rank.onExit().join());
            rendezvous.close();
        });
        try {
            for (int rank = 0; rank < size; rank++) {
                all.put(Settings.JOB_RANK, "" + rank);
                ranks.add(startRank(program, argument, all));
            }
        } catch (IOException e) {
            processes.end().run();
            throw e;
        }
        return processes;
    }

    /** A job of which one rank has failed is over. */
    private static boolean isRunning(List<Process> ranks) {
        return ranks.stream().anyMatch(Process::isAlive)
                && ranks.stream().allMatch(rank -> rank.isAlive() || rank.exitValue() == 0);
    }

    private static Process startRank(Class<?> program, String argument, Map<String, String> settings)
            throws IOException {
        List<String> command = new ArrayList<>(List.of(Jvm.command()));
        command.addAll(Installation.jvmFlags());
        settings.forEach((key, value) -> command.add("-D" + LaunchSettings.PROPERTY_PREFIX + key + "=" + value));
        command.addAll(List.of(
                "-cp",
                ClassPath.of(Stream.concat(Installation.classPath().stream(), Stream.of(Installation.jarOf(program)))
                        .toList()),
                program.getName(),
                argument));
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectInput(Commands.NO_INPUT)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().keySet().removeAll(LaunchSettings.VARIABLES.values());
        return builder.start();
    }
}
