package dev.yonder.itests.embed;

import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A second {@code join()} while a lease from the first is open. */
class JoinTest {
    private static final byte[] KEY = "the key of the first join".getBytes(US_ASCII);

    @AutoClose
    private static final Yonder FIRST = Yonder.builder()
            .set("core.timeout", "1m")
            .set("core.direct", "false")
            .key(KEY)
            .join();

    @ParameterizedTest
    @CsvSource({"core.timeout, 61s", "core.direct, true", "job.size, 2", "job.name, other", "transport.only, tcp"})
    void shouldRefuseASettingThatConflicts(String name, String value) {
        assertThat(assertFails(INVALID_ARGUMENT, Yonder.builder().set(name, value)::join))
                .hasMessageContainingAll(name, value, "start()");
    }

    @Test
    void shouldRefuseAnotherKeyOrAnAllgather() {
        assertThat(assertFails(INVALID_ARGUMENT, Yonder.builder().key(new byte[16])::join))
                .hasMessageContaining("another key");
        assertThat(assertFails(INVALID_ARGUMENT, Yonder.builder().allgather(0, 1, List::of)::join))
                .hasMessageContaining("allgather");
    }

    @ParameterizedTest
    @CsvSource({"core.timeout, 1m", "core.timeout, 60s", "core.direct, false", "job.size, 1", "log.level, WARN"})
    void shouldGiveALeaseOnTheSameMemberIfTheSettingsAgree(String name, String value) {
        assertJoinsTheFirstMember(Yonder.builder().set(name, value));
    }

    @Test
    void shouldGiveALeaseOnTheSameMemberForItsKeyOrForNoSettings() {
        assertJoinsTheFirstMember(Yonder.builder().key(KEY));
        assertJoinsTheFirstMember(Yonder.builder());
    }

    private static void assertJoinsTheFirstMember(Yonder.Builder builder) {
        try (Yonder second = builder.join()) {
            second.world().send(longs(5), 0, 0);
        }
        assertThat(longAt(FIRST.world().receive(longs(0), 0, 0).data(), 0)).isEqualTo(5);
    }
}
