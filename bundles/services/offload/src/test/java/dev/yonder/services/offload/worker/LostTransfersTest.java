package dev.yonder.services.offload.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class LostTransfersTest {
    private final LostTransfers lost = new LostTransfers();

    private Runnable lose() {
        return lost.onLoss(new Fault(ErrorCode.CLOSED, "a put was lost"), Thread.currentThread());
    }

    private Throwable checkOnAnotherThread() {
        return CompletableFuture.supplyAsync(() -> catchThrowable(lost::check), Thread::startVirtualThread)
                .join();
    }

    @Test
    void shouldTellEveryThreadUntilTheOneThatStartedItHasBeenTold() {
        Runnable _ = lose();
        assertThat(checkOnAnotherThread()).hasMessageContaining("a put was lost");
        assertThat(checkOnAnotherThread()).hasMessageContaining("a put was lost");
        assertThatThrownBy(lost::check).hasMessageContaining("a put was lost");
        assertThat(checkOnAnotherThread()).isNull();
        assertThatCode(lost::check).doesNotThrowAnyException();
    }

    @Test
    void shouldNotRepeatWhatTheCallItselfHasThrown() {
        lose().run();
        assertThatCode(lost::check).doesNotThrowAnyException();
    }
}
