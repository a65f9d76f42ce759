package dev.yonder.linux;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Refuses an allocation that the machine or this process's control group has no room for. */
public final class FreeMemory {
    /** Smaller allocations are not worth reading three files for. */
    private static final long UNCHECKED_BYTES = 4 << 20;

    private static final Path GROUP = Path.of("/sys/fs/cgroup");

    private FreeMemory() {}

    public static void require(long byteSize) throws IOException {
        if (byteSize > UNCHECKED_BYTES) {
            long free = Math.min(field(Path.of("/proc/meminfo"), "MemAvailable:") * 1024, groupRoom());
            if (byteSize > free) {
                throw new IOException(byteSize + " more bytes are needed, and only " + free + " are free");
            }
        }
    }

    private static long groupRoom() {
        try {
            long limit = field(GROUP.resolve("memory.max"), "");
            long used = field(GROUP.resolve("memory.current"), "");
            Path statistics = GROUP.resolve("memory.stat");
            return limit - used + field(statistics, "inactive_file ") + field(statistics, "active_file ");
        } catch (IOException | NumberFormatException _) {
            return Long.MAX_VALUE;
        }
    }

    /** Returns the number in the first line that starts with the label. */
    private static long field(Path file, String label) throws IOException {
        for (String line : Files.readAllLines(file)) {
            if (line.startsWith(label)) {
                return Long.parseLong(line.replaceAll("\\D", ""));
            }
        }
        throw new IOException(file + " has no " + label);
    }
}
