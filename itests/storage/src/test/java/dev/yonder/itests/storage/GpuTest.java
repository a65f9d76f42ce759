package dev.yonder.itests.storage;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;

/** The contract on a real GPU, with the machine's library or the one that {@code yonder.test.gpuLibrary} names. */
class GpuTest extends GpuContract {
    static boolean hasGpu() {
        return Files.exists(Path.of("/dev/kfd")) || Files.exists(Path.of("/dev/nvidiactl"));
    }

    @Override
    Setup setup(Path scratch) {
        assumeTrue(hasGpu(), "needs hardware: an AMD or NVIDIA GPU");
        String library = System.getProperty("yonder.test.gpuLibrary", "");
        boolean useCached = library.isEmpty() && !Files.exists(Path.of("/dev/kfd"));
        return new Setup("hipfile", useCached ? Tools.cuFile().toString() : library, true, true);
    }
}
