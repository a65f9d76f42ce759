package dev.yonder.core.neighbour;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.control.JobKey;
import dev.yonder.core.Mapping;
import dev.yonder.linux.MemoryFile;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NeighboursTest {
    private static final long DEADLINE_NS = 60_000_000_000L;
    private static final NeighbourRequest REQUEST = new NeighbourRequest(NeighbourRequest.Kind.OPEN, -7);

    private final JobKey key = JobKey.random();
    private final UUID id = UUID.randomUUID();
    private final BlockingQueue<Neighbours.Answer> unanswered = new LinkedBlockingQueue<>();

    @AutoClose
    private final Neighbours owner = new Neighbours(key, null);

    @BeforeEach
    void listen() throws IOException {
        owner.serve(NeighbourRequest.Kind.OPEN, (_, answer) -> unanswered.add(answer));
        owner.listen(id);
    }

    @Test
    void shouldGiveNothingToAnotherKey() {
        try (Neighbours stranger = new Neighbours(JobKey.random(), null)) {
            assertThatThrownBy(() -> stranger.ask(id, REQUEST, DEADLINE_NS)).isInstanceOf(IOException.class);
        }
        assertThat(unanswered).isEmpty();
    }

    @Test
    void shouldBringADescriptorThatComesAfterTheCallerHasGoneOn() throws Exception {
        try (Neighbours caller = new Neighbours(key, null);
                MemoryFile file = MemoryFile.create("test", 4096)) {
            CompletableFuture<MemoryFile> fetched =
                    caller.fetch(id, REQUEST, 0, () -> true, descriptor -> MemoryFile.adopt(descriptor, 4096));
            Neighbours.Answer answer = unanswered.poll(DEADLINE_NS, TimeUnit.NANOSECONDS);
            assertThat(fetched).isNotDone();
            answer.give(file.descriptor(), 0);

            try (MemoryFile copy = fetched.get(DEADLINE_NS, TimeUnit.NANOSECONDS)) {
                new Mapping(file).set(8, 42);
                assertThat(new Mapping(copy).get(8)).isEqualTo(42);
            }
        }
    }

    @Test
    void shouldTellARefusalFromSilenceAndFromAbsence() {
        try (Neighbours caller = new Neighbours(key, null)) {
            assertThatThrownBy(() -> caller.ask(id, new NeighbourRequest(NeighbourRequest.Kind.BLOCK, 1), DEADLINE_NS))
                    .hasMessageContaining("no longer has it");
            assertThatThrownBy(() -> caller.ask(id, REQUEST, 1_000_000)).isInstanceOf(SocketTimeoutException.class);
            assertThatThrownBy(() -> caller.ask(UUID.randomUUID(), REQUEST, DEADLINE_NS))
                    .isInstanceOf(ConnectException.class);
        }
    }

    @Test
    void shouldAnswerACrowdThatIsLargerThanTheLimitOnUnprovedCallers() throws Exception {
        CompletableFuture<Void> entered = new CompletableFuture<>();
        CompletableFuture<Void> crowded = new CompletableFuture<>();
        try (Neighbours caller = new Neighbours(key, null);
                MemoryFile file = MemoryFile.create("test", 4096)) {
            owner.serve(NeighbourRequest.Kind.OPEN, (_, answer) -> {
                entered.complete(null);
                crowded.join();
                answer.give(file.descriptor(), 0);
            });
            List<CompletableFuture<MemoryFile>> calls = new ArrayList<>();
            for (int i = 0; i < 400; i++) {
                calls.add(caller.fetch(id, REQUEST, 0, () -> true, descriptor -> MemoryFile.adopt(descriptor, 4096)));
                entered.get(DEADLINE_NS, TimeUnit.NANOSECONDS);
            }
            crowded.complete(null);

            for (CompletableFuture<MemoryFile> call : calls) {
                assertThat(call).succeedsWithin(Duration.ofNanos(DEADLINE_NS));
                call.join().close();
            }
        } finally {
            crowded.complete(null);
        }
    }

    @Test
    void shouldNameASocketFolderThatIsMissing(@TempDir Path parent) {
        try (Neighbours member = new Neighbours(key, parent.resolve("missing"))) {
            assertThatThrownBy(() -> member.listen(UUID.randomUUID()))
                    .hasMessageContaining(parent.resolve("missing").toString());
        }
    }
}
