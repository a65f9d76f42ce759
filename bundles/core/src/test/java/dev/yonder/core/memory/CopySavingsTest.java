package dev.yonder.core.memory;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CopySavingsTest {
    private static final long MS = 1_000_000;

    private final CopySavings payoff = new CopySavings();

    @Test
    void shouldGoOnThroughALossThatItsSavingsCover() {
        payoff.record(3 * MS, 0);
        payoff.record(-2 * MS, 0);
        assertThat(payoff.isWorthTrying(0)).isTrue();
    }

    @Test
    void shouldRestInProportionToALossAndThenTryAgain() {
        payoff.record(-MS, 0);
        assertThat(payoff.isWorthTrying(63 * MS)).isFalse();
        assertThat(payoff.isWorthTrying(64 * MS)).isTrue();
    }

    @Test
    void shouldForgetOldSavingsAndRestForASecondAtMost() {
        payoff.record(1000 * MS, 0);
        payoff.record(-100 * MS, 0);
        assertThat(payoff.isWorthTrying(999 * MS)).isFalse();
        assertThat(payoff.isWorthTrying(1000 * MS)).isTrue();
    }
}
