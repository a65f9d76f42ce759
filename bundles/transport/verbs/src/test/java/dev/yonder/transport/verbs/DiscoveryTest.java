package dev.yonder.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What needs no device: the reasons for not running, the settings, and the choice of a GID. */
class DiscoveryTest {
    @Test
    void shouldSayThatThereIsNoDeviceBeforeLookingForTheLibrary(@TempDir Path root) throws IOException {
        Path devices = root.resolve("sys/class/infiniband");
        String reason = "this machine has no RDMA device: there is nothing in " + devices;

        assertThat(new VerbsTransport(root, "libabsent.so.1").unavailableReason())
                .hasValue(reason);
        Files.createDirectories(devices);
        assertThat(new VerbsTransport(root, "libabsent.so.1").unavailableReason())
                .hasValue(reason);
    }

    @Test
    void shouldSayWhatIsWrongWithTheLibrary(@TempDir Path root) throws IOException {
        Files.createDirectories(root.resolve("sys/class/infiniband/mlx5_0"));

        assertThat(new VerbsTransport(root, "libabsent.so.1")
                        .unavailableReason()
                        .orElseThrow())
                .startsWith("cannot load libabsent.so.1; install rdma-core");
        assertThat(new VerbsTransport(root, "libm.so.6").unavailableReason().orElseThrow())
                .startsWith("libm.so.6 lacks ibv_get_device_list");
    }

    @ParameterizedTest
    @CsvSource({
        "transport.verbs.port,0,1 to 255",
        "transport.verbs.gid,-1,0 to 255",
        "transport.verbs.serviceLevel,16,0 to 15"
    })
    void shouldRefuseABadSettingByName(String key, String value, String range) {
        Map<String, String> settings = Map.of(key, value);

        assertThatThrownBy(() -> VerbsSettings.read(name -> Optional.ofNullable(settings.get(name))))
                .hasMessage(key + " is '" + value + "', but must be a whole number from " + range);
    }

    @ParameterizedTest
    @ValueSource(strings = {"8001", "0x0", "0x8000", "0x18001", "ib0"})
    void shouldRefuseWhatIsNoPartitionKey(String value) {
        Map<String, String> settings = Map.of("transport.verbs.partition", value);

        assertThatThrownBy(() -> VerbsSettings.read(name -> Optional.ofNullable(settings.get(name))))
                .hasMessage("transport.verbs.partition is '" + value
                        + "', but must be a partition key in hex, such as 0x8001");
    }

    @ParameterizedTest
    @CsvSource({"1ms,8", "500ms,17", "536ms,17", "537ms,18", "10h,31"})
    void shouldRoundTheAckTimeoutUpToAPowerOfTwo(String time, int exponent) throws IOException {
        Map<String, String> settings = Map.of("transport.verbs.ackTimeout", time);

        assertThat(VerbsSettings.read(name -> Optional.ofNullable(settings.get(name)))
                        .ackTimeout())
                .isEqualTo(exponent);
    }

    @Test
    void shouldPreferRoceV2OnTheJobsAddress() {
        InetAddress job = InetAddress.ofLiteral("192.0.2.1");
        InetAddress linkLocal = InetAddress.ofLiteral("fe80::1");

        assertThat(List.of(
                        Port.roceScore(false, job, job),
                        Port.roceScore(true, linkLocal, job),
                        Port.roceScore(true, InetAddress.ofLiteral("2001:db8::1"), job),
                        Port.roceScore(true, InetAddress.ofLiteral("::ffff:192.0.2.2"), job),
                        Port.roceScore(true, InetAddress.ofLiteral("::ffff:192.0.2.1"), job)))
                .isSorted()
                .doesNotHaveDuplicates();
    }
}
