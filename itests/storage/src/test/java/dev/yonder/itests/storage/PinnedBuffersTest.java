package dev.yonder.itests.storage;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Which buffers io_uring pins, under a finite limit on locked memory. */
class PinnedBuffersTest {
    /** Runs the check in a rank whose {@code /sys/class/infiniband} has these devices. */
    private static void check(String devices, Setup.Check check) {
        Tools.assumeUring();
        Tools.assumeMounts();
        Setup setup = new Setup("uring", "", false, false);
        String script = """
                mount -t tmpfs none /sys/class
                mkdir -p /sys/class/infiniband/%s
                [ "$(ulimit -l)" != unlimited ] || ulimit -l 8192
                exec "$@"
                """.formatted(devices);
        List<String> wrapper = new ArrayList<>(Tools.ownMounts(false));
        wrapper.addAll(List.of("sh", "-ec", script, "sh"));
        try (Job job = setup.startBehind(wrapper)) {
            setup.run(job, check);
            assertThat(job.finish().succeeded().err()).isEmpty();
        }
    }

    @Test
    void shouldPinARegisteredBufferUntilItIsClosedAndGoOnPastTheLimit() {
        check("", kit -> {
            StorageFile file = kit.file("data", Bytes.longs(7));
            try (StorageBuffer buffer = kit.buffer(32 << 10)) {
                file.read(0, buffer, 0, 8);
                assertThat(registeredBuffers()).isEqualTo(1);
            }
            assertThat(registeredBuffers()).isZero();
            // Past the usual limit on locked memory, which a user namespace does not lift.
            StorageBuffer large = kit.buffer(80 << 20);
            assertThat(file.read(0, large, (80 << 20) - 8, 8)).isEqualTo(8);
            assertSameBytes(Bytes.longs(7), Kit.contentOf(large, (80 << 20) - 8, 8), "the large buffer");
        });
    }

    @Test
    void shouldLeaveTheLimitToAnRdmaDevice() {
        check("mlx5_0", kit -> {
            StorageBuffer buffer = kit.buffer(32 << 10);

            kit.file("data", Bytes.longs(7)).read(0, buffer, 0, 8);

            assertSameBytes(Bytes.longs(7), Kit.contentOf(buffer, 0, 8), "the buffer");
            assertThat(Files.readString(Path.of("/proc/self/status"))).containsPattern("VmPin:\\s+0 kB");
        });
    }

    /** Counts the filled places that the kernel lists for this process's rings. */
    private static long registeredBuffers() throws IOException {
        long count = 0;
        try (var descriptors = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
            for (Path descriptor : descriptors) {
                if (Files.isSymbolicLink(descriptor)
                        && Files.readSymbolicLink(descriptor).toString().contains("io_uring")) {
                    count += Files.readAllLines(Path.of("/proc/self/fdinfo").resolve(descriptor.getFileName())).stream()
                            .filter(line -> line.matches(" *\\d+: 0x[0-9a-f]{6,}/32768"))
                            .count();
                }
            }
        }
        return count;
    }
}
