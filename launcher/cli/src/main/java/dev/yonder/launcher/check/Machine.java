package dev.yonder.launcher.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.sun.management.OperatingSystemMXBean;
import dev.yonder.launcher.embed.Installation;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The head of the report. The components are the JSON fields. CPUs and memory are those that this process may use.
 *
 * @param lockedMemory the soft limit, in words
 * @param openFiles the soft limit, which a JVM raises to the hard one
 * @param settings those that were given, as {@code KEY=VALUE}
 */
public record Machine(
        String version,
        String java,
        String kernel,
        String architecture,
        int cpus,
        String cpuModel,
        long memoryMiB,
        String lockedMemory,
        String openFiles,
        List<String> settings) {

    static Machine read(List<String> settings) throws IOException {
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        String locked = find("/proc/self/limits", "Max locked memory +(\\S+)");
        return new Machine(
                Installation.version(),
                Runtime.version() + " (" + System.getProperty("java.vendor") + ")",
                system.getName() + " " + system.getVersion(),
                system.getArch(),
                system.getAvailableProcessors(),
                find("/proc/cpuinfo", "(?:model name|CPU part)\\s*: (.+)"),
                system.getTotalMemorySize() >> 20,
                locked.matches("\\d{1,18}") ? (Long.parseLong(locked) >> 10) + " KiB" : locked,
                find("/proc/self/limits", "Max open files +(\\S+)"),
                settings);
    }

    private static String find(String file, String pattern) throws IOException {
        return Pattern.compile(pattern)
                .matcher(Files.readString(Path.of(file), ISO_8859_1))
                .results()
                .map(match -> match.group(1))
                .findFirst()
                .orElse("unknown");
    }

    public String toText() {
        return "Yonder " + version + " on Java " + java + "\n"
                + kernel + " on " + architecture + "; CPUs: " + cpus + " (" + cpuModel + "); memory: " + memoryMiB
                + " MiB\n"
                + "Limits: locked memory " + lockedMemory + ", open files " + openFiles + "\n"
                + (settings.isEmpty() ? "" : "Settings: " + String.join(" ", settings) + "\n");
    }
}
