package dev.yonder.core.progress;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class RequestStreamTest {
    private static final long GAP_NS = 100_000;

    private final RequestStream stream = new RequestStream(GAP_NS);

    private boolean afterRequestAt(long nowNs) {
        stream.hasRequest = true;
        return stream.expectsMore(nowNs);
    }

    @Test
    void shouldPollOnlyBetweenRequestsThatComeClosely() {
        assertThat(afterRequestAt(10 * GAP_NS)).isFalse();
        assertThat(afterRequestAt(12 * GAP_NS)).isFalse();
        assertThat(afterRequestAt(12 * GAP_NS + 1)).isTrue();
        assertThat(stream.expectsMore(13 * GAP_NS)).isTrue();
        assertThat(stream.expectsMore(14 * GAP_NS)).isFalse();
    }

    @Test
    void shouldSleepForAWhileAfterAYieldHasLostTheCore() {
        stream.onYield(0, 3_000_000);

        assertThat(afterRequestAt(100_000_000) || afterRequestAt(100_000_001)).isFalse();
        assertThat(afterRequestAt(200_000_000) || afterRequestAt(200_000_001)).isTrue();
    }
}
