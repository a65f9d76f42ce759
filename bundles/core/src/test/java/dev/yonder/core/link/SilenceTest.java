package dev.yonder.core.link;

import static dev.yonder.settings.Settings.CORE_GRACE;
import static dev.yonder.settings.Settings.CORE_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.origin.RouteTarget;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How a rank counts silence and its grace period, on a clock that the test cycles. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SilenceTest {
    private static final Map<String, String> HASTY = Map.of(CORE_TIMEOUT, "8m", CORE_GRACE, "8m");
    private static final Map<String, String> PATIENT = Map.of(CORE_TIMEOUT, "1000h");

    /** A tick past the timeout is a worker's, whose own timeout is longer than its host's. */
    @ParameterizedTest
    @CsvSource({"0,1", "1,1", "0,20", "1,20"})
    void shouldHearOftenEnoughFromAPeerWithALongerTimeout(int hasty, int tickMinutes) throws IOException {
        try (LinkedRanks ranks = new LinkedRanks(hasty == 0 ? HASTY : PATIENT, hasty == 0 ? PATIENT : HASTY)) {
            for (int tick = 0; tick < 100; tick++) {
                ranks.tick(hasty, Duration.ofMinutes(tickMinutes));
                ranks.settle();
            }
            assertThat(ranks.rosters.get(hasty).suspicions()).isEmpty();
        }
    }

    @Test
    void shouldSuspectAPeerThatTakesNoTurnsOnceTheTimeoutHasPassed() throws IOException {
        try (LinkedRanks ranks = new LinkedRanks(HASTY, PATIENT)) {
            ranks.tick(0, Duration.ofNanos(1));
            for (int minute = 0; minute <= 8; minute++) {
                assertThat(ranks.rosters.getFirst().suspicions()).isEmpty();
                ranks.tick(0, Duration.ofMinutes(1));
                ranks.cycle(0);
            }
            assertThat(ranks.rosters.getFirst().suspicions())
                    .containsExactly(new PeerTable.Suspicion(1, FailureCause.SILENT));
        }
    }

    @Test
    void shouldNotSpendTheGracePeriodOnATickThatBeganBeforeTheLinkWent() throws IOException {
        try (LinkedRanks ranks = new LinkedRanks(Map.of(CORE_TIMEOUT, "1000h", CORE_GRACE, "8m"), PATIENT)) {
            RouteTarget peer = ranks.routes.getFirst().target(1);
            Transports own = ranks.transports.getFirst();
            own.remove(own.all().getFirst());

            ranks.tick(0, Duration.ofMinutes(20));
            assertThat(peer.refusal()).isNull();

            for (int minute = 0; minute < 8; minute++) {
                ranks.tick(0, Duration.ofMinutes(1));
            }
            assertThat(peer.refusal().code()).isEqualTo(ErrorCode.NO_BACKEND);
        }
    }
}
