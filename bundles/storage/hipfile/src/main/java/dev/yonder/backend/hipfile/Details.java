package dev.yonder.backend.hipfile;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.YonderException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The versions of the vendor's libraries, and the GPUs. What a library lacks or refuses to say is reported as unknown. */
final class Details {
    private static final String UNKNOWN = "of unknown version";
    private static final int NAME_BYTES = 256;

    private Details() {}

    static List<String> of(Driver driver) {
        boolean isCuda = driver.library.isCuFile;
        Library files = driver.library.library;
        List<String> lines = new ArrayList<>();
        try (Arena arena = Arena.ofConfined()) {
            lines.add((isCuda
                            ? "cuFile " + cudaVersion(files, "cuFileGetVersion", arena)
                            : "hipFile " + hipFileVersion(files, arena))
                    + (driver.hasBatches ? ", with batches" : ", whose batches do not work"));
            if (isCuda) {
                lines.add("the kernel module nvidia_fs is "
                        + (Files.exists(Path.of("/sys/module/nvidia_fs")) ? "loaded" : "not loaded"));
            }
            GpuRuntime gpus = driver.gpus();
            lines.add(
                    isCuda
                            ? "CUDA driver " + cudaVersion(gpus.library, "cuDriverGetVersion", arena)
                            : "HIP " + hipVersion(gpus.library, arena));
            for (int gpu = 0; gpu < gpus.count; gpu++) {
                lines.add("GPU " + gpu + ": " + describe(gpus.library, isCuda, gpu, arena));
            }
        } catch (YonderException _) {
            // There is no GPU, and an allocation says why.
        }
        return lines;
    }

    private static String cudaVersion(Library library, String function, Arena arena) {
        MemorySegment out = arena.allocate(JAVA_INT);
        if (!succeeds(library, function, out.address(), 0, 0)) {
            return UNKNOWN;
        }
        int version = out.get(JAVA_INT, 0);
        return version / 1000 + "." + version % 1000 / 10;
    }

    private static String hipVersion(Library library, Arena arena) {
        MemorySegment out = arena.allocate(JAVA_INT);
        if (!succeeds(library, "hipRuntimeGetVersion", out.address(), 0, 0)) {
            return UNKNOWN;
        }
        int version = out.get(JAVA_INT, 0);
        return version / 10_000_000 + "." + version / 100_000 % 100 + "." + version % 100_000;
    }

    private static String hipFileVersion(Library library, Arena arena) {
        MemorySegment out = arena.allocate(JAVA_INT, 3);
        long major = out.address();
        if (!succeeds(library, "hipFileGetVersion", major, major + Integer.BYTES, major + 2 * Integer.BYTES)) {
            return UNKNOWN;
        }
        int[] parts = out.toArray(JAVA_INT);
        return parts[0] + "." + parts[1] + "." + parts[2];
    }

    private static String describe(Library runtime, boolean isCuda, int gpu, Arena arena) {
        String prefix = isCuda ? "cu" : "hip";
        MemorySegment handle = arena.allocate(JAVA_INT);
        MemorySegment name = arena.allocate(NAME_BYTES + 1);
        MemorySegment bytes = arena.allocate(JAVA_LONG);
        boolean known = succeeds(runtime, prefix + "DeviceGet", handle.address(), gpu, 0)
                && succeeds(runtime, prefix + "DeviceGetName", name.address(), NAME_BYTES, handle.get(JAVA_INT, 0))
                && succeeds(
                        runtime,
                        isCuda ? "cuDeviceTotalMem_v2" : "hipDeviceTotalMem",
                        bytes.address(),
                        handle.get(JAVA_INT, 0),
                        0);
        return known ? name.getString(0) + ", " + (bytes.get(JAVA_LONG, 0) >> 20) + " MiB" : "unknown model";
    }

    private static boolean succeeds(Library library, String function, long a, long b, long c) {
        try {
            return library.function(function).call(a, b, c, 0) == 0;
        } catch (IOException _) {
            return false;
        }
    }
}
