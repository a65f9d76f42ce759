package dev.yonder.itests.verbs;

import static dev.yonder.ErrorCode.UNSUPPORTED;
import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.control.Tls;
import dev.yonder.harness.Bytes;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A transport that could make RDMA transfers, in a job that asks for TLS. */
abstract class EncryptedRdmaContract {
    private static final int BYTES = 300_000;

    abstract void start(LocalRanks job, int rank) throws Exception;

    @Test
    void shouldCarryOnlyMessagesAndSaySo() {
        try (LocalRanks job = new LocalRanks(Map.of("core.encrypt", "all"))) {
            LocalRanks.sideBySide(LocalRanks.everyone(), rank -> start(job, rank));
            job.awaitRoutes(_ -> true, "verbs");

            job.onAll(rank -> {
                try (Window window = Window.allocate(rank.communicator(), BYTES);
                        Arena arena = rank.yonder().newArena()) {
                    MemorySegment buffer = arena.allocate(BYTES).copyFrom(Bytes.random(rank.id(), BYTES));
                    window.fence();
                    window.put(buffer, rank.next(), 0);
                    window.fence();
                    window.get(buffer, rank.previous(), 0);
                    window.fence();
                    Bytes.assertSameBytes(Bytes.random(rank.next(), BYTES), buffer, "what the rank before holds");
                }
                assertThat(assertFails(UNSUPPORTED, () -> Window.allocateWithNicAtomics(rank.communicator(), 8)))
                        .hasMessageContaining("core.encrypt=except-rdma");
            });

            assertThat(job.row(0, 1, "verbs").bytes()).isGreaterThanOrEqualTo(BYTES);
            assertThat(job.row(0, 1, "verbs").why()).contains("core.encrypt=except-rdma");
            assertThat(job.monitor(0).routes()).noneMatch(row -> row.transport().startsWith("verbs:"));
            assertThat(job.monitor(0).peers().get(1).cipher()).isEqualTo(Tls.CIPHER);
        }
    }
}
