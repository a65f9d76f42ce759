package dev.yonder.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.spi.Units;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class SettingsTest {
    @ParameterizedTest
    @CsvSource({
        "core.timout,core.timeout",
        "job.keyfile,job.keyFile",
        "transprot.only,transport.only",
        "verbs.gid,transport.verbs.gid",
        "yonder.core.grace,core.grace",
        "YONDER_CORE_TIMEOUT,core.timeout",
        "YONDER_CORE_TIMOUT,core.timeout",
        "YONDER_RANK,job.rank",
        "JOB_JOIN_TIMEOUT,job.joinTimeout",
        "storage-hipfile-open-timeout,storage.hipfile.openTimeout",
        "-Dyonder.log.level,log.level",
        "yonderCoreGrace,core.grace",
        "core.timeout.seconds,core.timeout",
        "storage.hipfile.openSeconds,storage.hipfile.openTimeout"
    })
    void shouldRefuseAMistypedKeyWithAGuess(String key, String meant) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new Settings(Map.of(key, "1")))
                .withMessageStartingWith("there is no setting '" + key + "' (did you mean '" + meant + "'?)");
    }

    @ParameterizedTest
    @CsvSource({
        "YONDER_JVM_OPTIONS,environment variable",
        "YONDER_KEY_FILE,job.keyFile",
        "YONDER_JOB,job.name",
        "transport,transport.only",
        "transport.tcp.port,a prefix of its own"
    })
    void shouldRefuseAKeyThatNothingWouldRead(String key, String advice) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new Settings(Map.of(key, "1")))
                .withMessageContainingAll("there is no setting '" + key + "'", advice);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "APP_TIMEOUT",
                "app.name",
                "db.size",
                "greeting",
                "transport.unix.path",
                "service.pid",
                "component.name"
            })
    void shouldPassOnOtherPeoplesKeys(String key) {
        assertThat(new Settings(Map.of(key, "1")).get(key)).hasValue("1");
    }

    /** A container reads its files as Latin-1, and so turns a byte-order mark into three letters. */
    @ParameterizedTest
    @ValueSource(strings = {"\uFEFFcore.grace", "\u00EF\u00BB\u00BFcore.grace", "\u00A0core.grace\t"})
    void shouldReadAKeyAsEditorsLeaveIt(String key) {
        assertThat(new Settings(Map.of(key, " 7s\u00A0\r")).grace()).hasSeconds(7);
    }

    @ParameterizedTest
    @CsvSource({"1ms,1", "1.5 s,1500", "1.001s,1001", "2M,120000", "2min,120000", "10000h,36000000000"})
    void shouldReadTimes(String text, long millis) {
        assertThat(new Settings(Map.of("core.timeout", text)).timeout()).hasMillis(millis);
    }

    @ParameterizedTest
    @ValueSource(strings = {"5", "", "0s", "0.5ms", "-1s", "1,5s", "1e3s", "5 days", "10001h"})
    void shouldRefuseABadTimeInAnySetting(String text) {
        for (String key : new String[] {"core.grace", "offload.timeout", "transport.verbs.ackTimeout"}) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> new Settings(Map.of(key, text)))
                    .withMessageStartingWith(key + " is '" + text + "', but must be a time");
        }
    }

    @ParameterizedTest
    @CsvSource({"1B,1", "4k,4096", "1.5 MiB,1572864", "2GB,2000000000", "1048576TiB,1152921504606846976"})
    void shouldReadSizes(String text, long bytes) {
        assertThat(Units.bytes("--size", text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"1024", "0B", "1s", "9999999999999999999TiB"})
    void shouldRefuseABadSize(String text) {
        assertThatIllegalArgumentException().isThrownBy(() -> Units.bytes("--size", text));
    }

    @ParameterizedTest
    @ValueSource(strings = {"node0:7000", "10.0.0.1:1", "[fd00::1]:65535"})
    void shouldWriteAnAddressAsItWasRead(String text) {
        assertThat(new Settings(Map.of("job.root", text)).root().map(HostPort::format))
                .hasValue(text);
    }

    @ParameterizedTest
    @ValueSource(strings = {"::1:7000", "[::1:7000", "::1]:7000", "[::1]", "localhost", ":7000", "localhost:65536"})
    void shouldRefuseTheSameAddressesEverywhere(String text) {
        String problem = " is '" + text + "', but must be HOST:PORT, with an IPv6 address in brackets";

        assertThatIllegalArgumentException()
                .isThrownBy(() -> new Settings(Map.of("job.root", text)))
                .withMessage("job.root" + problem);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> HostPort.resolve("--at", text))
                .withMessage("--at" + problem);
    }

    @Test
    void shouldReadARangeOfPortsAndRefuseAnyOther() {
        assertThat(new Settings(Map.of()).ports()).containsExactly(0);
        assertThat(new Settings(Map.of("core.ports", " 7100 - 7102")).ports()).containsExactly(7100, 7101, 7102);
        for (String bad : List.of("7100", "7100-7100", "7102-7100", "0-9", "65535-65536", "7100,7101", "a-b")) {
            assertThatThrownBy(() -> new Settings(Map.of("core.ports", bad)))
                    .hasMessageContainingAll("core.ports", bad, "7100-7199");
        }
    }

    @Test
    void shouldRefuseASocketFolderThatLeavesNoRoomForAName() {
        assertThat(new Settings(Map.of("core.socketDir", "/" + "x".repeat(62))).socketDir())
                .isPresent();
        assertThatThrownBy(() -> new Settings(Map.of("core.socketDir", "/" + "x".repeat(63))))
                .hasMessageContainingAll("core.socketDir", "63 bytes");
    }
}
