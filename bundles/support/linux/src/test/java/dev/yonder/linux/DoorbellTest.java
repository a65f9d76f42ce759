package dev.yonder.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

final class DoorbellTest {
    private static boolean isRinging(Doorbell doorbell) throws IOException {
        try (Epoll epoll = new Epoll()) {
            epoll.add(doorbell.descriptor());
            return epoll.await(0) > 0;
        }
    }

    @Test
    void shouldRingUntilItIsCleared() throws IOException {
        try (Doorbell doorbell = new Doorbell()) {
            for (int round = 0; round < 3; round++) {
                doorbell.clear();
                assertThat(isRinging(doorbell)).isFalse();
                doorbell.ring();
                doorbell.ring();
                assertThat(isRinging(doorbell)).isTrue();
            }
        }
    }

    /** The kernel gives a closed doorbell's descriptor to the next one. */
    @Test
    void shouldNeverReachTheNextOwnerOfItsDescriptor() throws Exception {
        AtomicReference<Doorbell> rung = new AtomicReference<>(new Doorbell());
        Thread ringer = Thread.ofPlatform().daemon().start(() -> {
            while (!Thread.interrupted()) {
                rung.get().ring();
            }
        });
        try {
            for (int round = 0; round < 2000; round++) {
                rung.get().close();
                try (Doorbell next = new Doorbell()) {
                    rung.get().close();
                    assertThat(isRinging(next)).isFalse();
                }
                rung.set(new Doorbell());
            }
        } finally {
            ringer.interrupt();
            ringer.join();
            rung.get().close();
        }
    }
}
