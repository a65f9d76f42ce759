package dev.yonder.core.progress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class ProgressLockTest {
    private static final int DEADLINE_S = 20;
    private static final int WAITERS = 8 * Runtime.getRuntime().availableProcessors();

    /** The holder leaves its carrier as it does at a contended monitor, and needs one again to release the lock. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shouldLeaveACarrierToAVirtualThreadThatHoldsTheLock(boolean interrupted) throws Exception {
        ProgressEngine engine = ProgressEngine.stepped(System::nanoTime, TimeUnit.SECONDS.toNanos(1));
        CompletableFuture<Boolean> locked = new CompletableFuture<>();
        CompletableFuture<Boolean> resumed = new CompletableFuture<>();
        Thread.startVirtualThread(() -> engine.call(() -> locked.complete(true) && resumed.join()));
        locked.get(DEADLINE_S, TimeUnit.SECONDS);

        CountDownLatch waiting = new CountDownLatch(WAITERS);
        List<CompletableFuture<Boolean>> waiters = new ArrayList<>();
        for (int i = 0; i < WAITERS; i++) {
            waiters.add(CompletableFuture.supplyAsync(
                    () -> {
                        if (interrupted) {
                            Thread.currentThread().interrupt();
                        }
                        waiting.countDown();
                        return engine.call(Thread::interrupted);
                    },
                    Thread::startVirtualThread));
        }
        assertThat(waiting.await(DEADLINE_S, TimeUnit.SECONDS)).isTrue();
        resumed.complete(true);

        for (CompletableFuture<Boolean> waiter : waiters) {
            assertThat(waiter.get(DEADLINE_S, TimeUnit.SECONDS)).isEqualTo(interrupted);
        }
        engine.close();
    }
}
