package dev.yonder.core.link;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class RoundTripClockTest {
    private long monotonicMs = 5;
    private long wallMs = 1_800_000_000_000L;
    private final RoundTripClock clock = new RoundTripClock(() -> monotonicMs * 1_000_000, () -> wallMs);

    private long advance(long byMonotonicMs, long byWallMs) {
        long beforeNs = clock.nanoTime();
        monotonicMs += byMonotonicMs;
        wallMs += byWallMs;
        return (clock.nanoTime() - beforeNs) / 1_000_000;
    }

    @Test
    void shouldCountASuspendAndNoStepBack() {
        assertThat(advance(1000, 1001)).isEqualTo(1000);
        assertThat(advance(1000, 60_000)).isEqualTo(60_000);
        assertThat(advance(1000, -3_600_000)).isEqualTo(1000);
        assertThat(advance(1000, 60_000)).isEqualTo(60_000);
    }
}
