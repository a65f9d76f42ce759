package dev.yonder.core.route;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.core.ring.Operation;
import dev.yonder.DataType;
import dev.yonder.core.link.LinkedRanks;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StalledFrameTest {
    private static final long REGION = 7;

    @Test
    void shouldKeepHearingFromAPeerWithALongerTimeoutWhileAnAtomicWaitsForALockThere() throws IOException {
        try (LinkedRanks ranks =
                new LinkedRanks(Map.of(Settings.CORE_TIMEOUT, "8m"), Map.of(Settings.CORE_TIMEOUT, "1000h"))) {
            Routes origin = ranks.routes.getFirst();
            Routes target = ranks.routes.getLast();
            MappedRegion region = new MappedRegion(Arena.ofAuto().allocate(8, 8), StripeLocks.newPrivateTable());
            target.regions.expose(REGION, region);
            origin.locks.lock(region.guard(), StripeLocks.stripeOf(0));
            long sequence = origin.ring.claim(origin.to(1));
            Operation atomic = origin.ring.at(sequence);
            atomic.kind = Operation.Kind.ATOMIC;
            atomic.type = DataType.INT64;
            atomic.id = REGION;
            origin.ring.publish(sequence);

            for (int minute = 0; minute < 20; minute++) {
                ranks.settle();
                ranks.tick(0, Duration.ofMinutes(1));
                ranks.tick(1, Duration.ofMinutes(1));
            }

            assertThat(origin.to(1).isIdle()).isFalse();
            assertThat(origin.peers.suspicions()).isEmpty();
        }
    }
}
