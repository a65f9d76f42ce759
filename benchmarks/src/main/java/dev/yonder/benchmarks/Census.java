package dev.yonder.benchmarks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.management.JMException;
import javax.management.ObjectName;

/** What a process holds that a swap could leak: for each kind of thing, a description of each one. */
record Census(Map<String, List<String>> held) {
    /** Collects garbage, and counts what is left in this process. */
    static Census take() throws IOException {
        System.gc();
        return new Census(new TreeMap<>(Map.of(
                "class loaders", classLoaders(),
                "threads", threads(),
                "descriptors", descriptors(),
                "mappings", mappings())));
    }

    int count(String kind) {
        return held.getOrDefault(kind, List.of()).size();
    }

    /** Names each kind of which there are more than in an earlier census, with the ones that are new. */
    String growthSince(Census start) {
        return held.entrySet().stream()
                .filter(kind -> kind.getValue().size() > start.count(kind.getKey()))
                .map(kind -> {
                    List<String> added = new ArrayList<>(kind.getValue());
                    start.held.getOrDefault(kind.getKey(), List.of()).forEach(added::remove);
                    return "%s grew from %d to %d, among them %s"
                            .formatted(
                                    kind.getKey(),
                                    start.count(kind.getKey()),
                                    kind.getValue().size(),
                                    added.subList(0, Math.min(8, added.size())));
                })
                .collect(Collectors.joining("; "));
    }

    /** Asks the JVM, because the framework forgets the loaders that it has let go of, reachable or not. */
    private static List<String> classLoaders() throws IOException {
        try {
            String table = (String) ManagementFactory.getPlatformMBeanServer()
                    .invoke(
                            new ObjectName("com.sun.management:type=DiagnosticCommand"),
                            "vmClassloaderStats",
                            new Object[] {null},
                            new String[] {String[].class.getName()});
            return table.lines()
                    .filter(line -> line.startsWith("0x"))
                    .map(line -> line.strip().replaceFirst(".* {2}", ""))
                    // The core keeps one for each kind of sum that it has compiled, whatever is swapped.
                    .filter(type -> !type.endsWith(".KernelLoader"))
                    .toList();
        } catch (JMException e) {
            throw new IOException("this JVM does not list its class loaders", e);
        }
    }

    /** Leaves out the threads that come and go by themselves: the JDK's carriers and timers. */
    private static List<String> threads() {
        List<String> ofTheJdk = List.of("jdk.internal.misc.CarrierThread", "java.util.concurrent.DelayScheduler");
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !ofTheJdk.contains(thread.getClass().getName()))
                .map(Thread::getName)
                .toList();
    }

    private static List<String> descriptors() throws IOException {
        List<String> targets = new ArrayList<>();
        try (var links = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
            for (Path link : links) {
                try {
                    targets.add(Files.readSymbolicLink(link).toString());
                } catch (NoSuchFileException _) {
                    // Closed since it was listed.
                }
            }
        }
        return targets;
    }

    /** Shared mappings alone: the private ones are the JVM's heap, stacks and code, which come and go. */
    private static List<String> mappings() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps"), ISO_8859_1).stream()
                .map(line -> line.split(" +", 6))
                .filter(fields -> fields[1].endsWith("s"))
                .map(fields -> fields[fields.length - 1])
                .toList();
    }
}
