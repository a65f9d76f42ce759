package dev.yonder.itests.storage;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.benchmarks.Leaks;
import dev.yonder.harness.Bytes;
import dev.yonder.storage.Entries;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The contract on NVIDIA's own library, with host memory and no GPU. */
class CuFileTest extends StorageContract {
    @Override
    Setup setup(Path scratch) {
        Tools.assumeMounts();
        return new Setup("hipfile", Tools.cuFile().toString(), false, true);
    }

    @Override
    boolean mayFallBack(String warning) {
        return warning.contains("/unlinked");
    }

    @Test
    void shouldLeakNothingInFiftyUpdatesUnderLoad() {
        check(kit -> {
            updateUnderLoad(kit, 1);
            Leaks leaks = new Leaks();

            updateUnderLoad(kit, 50);

            assertThat(leaks.growth()).isEmpty();
        });
    }

    /** Ends with an update at rest, so that both counts find a version that has no worker yet. */
    private static void updateUnderLoad(Kit kit, int updates) throws IOException {
        try (Load load = new Load(kit)) {
            for (int i = 0; i < updates; i++) {
                load.awaitProgress();
                Kit.control().update("storage-hipfile");
                assertThat(load.batch.backend()).contains("hipfile");
            }
            load.awaitProgress();
        }
        Kit.control().update("storage-hipfile");
    }

    @Test
    void shouldLeakNoDescriptorWhenManyThreadsMeetANewFileAtOnce() {
        check(kit -> {
            StorageBuffer buffer = kit.buffer(8);
            Path path = Files.write(kit.folder.resolve("met"), new byte[8]);
            for (int round = 0; round < 40; round++) {
                try (StorageFile file = StorageFile.open(kit.yonder, path)) {
                    Entries entries = Entries.create();
                    LongStream.range(0, 260).forEach(i -> entries.read(file, 0, buffer, 0, 8, i));
                    kit.runAll(entries);
                }
            }
            try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
                for (Path descriptor : descriptors.filter(Files::isRegularFile).toList()) {
                    assertThat(Files.isSameFile(descriptor, path))
                            .as(descriptor + " is the closed file")
                            .isFalse();
                }
            }
        });
    }

    /** The library opens a file again by its name, and then refuses the whole batch. */
    @Test
    void shouldServeAFileThatHasBeenDeleted() {
        check(kit -> {
            StorageBuffer buffer = kit.buffer(16);
            kit.file("first", Bytes.longs(0)).read(0, buffer, 0, 8);
            StorageFile file = kit.file("unlinked", Bytes.longs(1, 2));
            Files.delete(file.path());

            assertThat(kit.runAll(
                            Entries.create().read(file, 0, buffer, 0, 8, 0).read(file, 8, buffer, 8, 8, 1)))
                    .containsExactly(Kit.complete(0, 8), Kit.complete(1, 8));
            assertSameBytes(Bytes.longs(1, 2), buffer.memory(), "the buffer");
        });
    }

    @Test
    void shouldSayWhyThereIsNoGpuMemory() {
        check(kit -> {
            ErrorCode expected = GpuTest.hasGpu() ? ErrorCode.INVALID_ARGUMENT : ErrorCode.UNSUPPORTED;
            assertThat(assertFails(expected, () -> StorageBuffer.allocateOnGpu(kit.yonder, 999, 8)))
                    .hasMessageStartingWith("there is no GPU");
        });
    }
}
