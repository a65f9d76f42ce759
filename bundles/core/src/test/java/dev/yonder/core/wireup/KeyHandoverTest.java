package dev.yonder.core.wireup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.control.JobKey;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.junit.jupiter.api.Test;

class KeyHandoverTest {
    private static Settings rank(int rank, int size) {
        return new Settings(Map.of(
                Settings.JOB_BOOTSTRAP, Settings.BOOTSTRAP_CALLER, Settings.JOB_RANK, rank, Settings.JOB_SIZE, size));
    }

    @Test
    void shouldGiveEachRankTheKeyOnceForItsTicket() throws IOException {
        JobKey ticket = JobKey.random();
        try (KeyHandover handover = new KeyHandover(rank(0, 3))) {
            InetSocketAddress at = new InetSocketAddress(InetAddress.getLoopbackAddress(), handover.port());
            String key = handover.serve(at.getAddress(), ticket, rank(0, 3)).text();

            assertThat(KeyHandover.fetch(at, ticket, rank(1, 3)).text())
                    .isEqualTo(key)
                    .isNotEqualTo(ticket.text());
            assertThatThrownBy(() -> KeyHandover.fetch(at, JobKey.random(), rank(2, 3)))
                    .hasMessageContaining("another job key");
            for (Settings thief : new Settings[] {rank(0, 3), rank(1, 3), rank(3, 4)}) {
                assertThatThrownBy(() -> KeyHandover.fetch(at, ticket, thief)).hasMessageContaining("another caller");
            }
            assertThat(KeyHandover.fetch(at, ticket, rank(2, 3)).text()).isEqualTo(key);
        }
    }
}
