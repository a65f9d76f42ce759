package dev.yonder.backend.upmem;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What UPMEM's kernel module shows of the hardware. */
final class KernelDriver {
    private static final Path VERSION = Path.of("/sys/module/dpu/version");

    private KernelDriver() {}

    static String describe() {
        File[] found = new File("/dev").listFiles((_, name) -> name.startsWith("dpu_rank"));
        List<File> ranks = found == null ? List.of() : List.of(found);
        if (ranks.isEmpty()) {
            return "no hardware: there is no /dev/dpu_rank*";
        }
        long writable = ranks.stream().filter(File::canWrite).count();
        return "kernel module " + version() + "; ranks in /dev: " + ranks.size() + ", writable: " + writable;
    }

    private static String version() {
        try {
            return Files.readString(VERSION).strip();
        } catch (IOException _) {
            return "of unknown version";
        }
    }
}
