package dev.yonder.core.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.route.LoneRank;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ContextErrorsTest {
    private static final int[] ALONE = {0};

    private final LoneRank rank = new LoneRank();
    private final Contexts contexts = new Contexts(rank.mesh, new Settings(Map.of(Settings.CORE_TIMEOUT, "1h")));

    ContextErrorsTest() throws IOException {}

    @AfterEach
    void stop() throws IOException {
        rank.close();
    }

    private void receive(long contextId, long fromSequence, ErrorCode code) {
        byte[] body = new ContextError(fromSequence, new Fault(code, "a reason")).encode();
        rank.engine.run(() -> contexts.errors.receive(rank.mesh.target(0), contextId, body));
    }

    @Test
    void shouldKeepNothingOfABrokenContextThatIsNoLongerUsed() {
        WeakReference<Fault> fault = breakOne();
        long deadlineNs = System.nanoTime() + Duration.ofMinutes(1).toNanos();
        while (!fault.refersTo(null)) {
            assertThat(deadlineNs - System.nanoTime()).isPositive();
            System.gc();
        }
    }

    private WeakReference<Fault> breakOne() {
        LocalContext context = contexts.create(100, ALONE, null);
        context.abandon("a reason");
        assertThat(context.isSound()).isFalse();
        return new WeakReference<>(context.refusal());
    }

    @Test
    void shouldKeepOnlyTheLatestErrorsOfUnknownContexts() {
        for (long id = 100; id <= 10_000; id++) {
            receive(id, 0, ErrorCode.REVOKED);
        }
        assertThat(contexts.create(100, ALONE, null).isSound()).isTrue();
        assertThat(contexts.create(10_000, ALONE, null).revocation()).isNotNull();
    }

    @Test
    void shouldFailFromTheEarliestCollectiveAndPreferARevocation() {
        LocalContext context = contexts.create(100, ALONE, null);
        receive(100, 5, ErrorCode.COLLECTIVE_MISMATCH);
        receive(100, 1, ErrorCode.PEER_FAILED);
        receive(100, 3, ErrorCode.COLLECTIVE_MISMATCH);
        context.barrier("the one before", false);
        assertFails(context, ErrorCode.PEER_FAILED);
        receive(100, 0, ErrorCode.REVOKED);
        receive(100, 0, ErrorCode.PEER_FAILED);
        assertFails(context, ErrorCode.REVOKED);
        assertFails(context.derive(101), ErrorCode.REVOKED);
    }

    private static void assertFails(LocalContext context, ErrorCode code) {
        assertThatThrownBy(() -> context.barrier("a barrier", false))
                .isInstanceOfSatisfying(
                        YonderException.class, e -> assertThat(e.code()).isEqualTo(code));
    }
}
