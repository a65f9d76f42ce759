package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Two ranks that count in each other's memory all the time, and fail if a count is lost or repeated. */
final class BusyJob implements AutoCloseable {
    final Job job;
    private final List<CompletableFuture<?>> traffic;

    BusyJob(String... options) {
        job = Job.start(2, options);
        job.onAll(rank -> {
            rank.keep("stop", new AtomicBoolean());
            rank.keep("count", new AtomicLong());
        });
        traffic = job.begin(job.live(), rank -> {
            AtomicLong count = rank.kept("count", AtomicLong.class);
            try (Window window = Window.allocate(rank.communicator(), Long.BYTES);
                    Epoch _ = window.lockAll()) {
                while (!rank.kept("stop", AtomicBoolean.class).get()) {
                    assertThat(window.fetchAndAdd(rank.next(), 0, 1)).isEqualTo(count.getAndIncrement());
                    // Leaves the cores to the commands under test.
                    LockSupport.parkNanos(1_000_000);
                }
            }
        });
        awaitTraffic();
    }

    /** Returns the transport between the ranks, which they must agree on. */
    String transport() {
        List<String> both = job.ask(job.live(), rank -> rank.communicator().transportTo(rank.next()));
        return both.getFirst().equals(both.getLast()) ? both.getFirst() : both.toString();
    }

    void awaitTraffic() {
        job.onAll(rank -> {
            AtomicLong count = rank.kept("count", AtomicLong.class);
            long goal = count.get() + 10;
            Await.until("the count goes on", () -> count.get() >= goal);
        });
    }

    /** Returns what {@code ctl list} says of a bundle, rank by rank. */
    List<JsonObject> bundle(String name) {
        return Json.rows(job.ctl("list", "--json")).stream()
                .filter(row -> row.get("name").getAsString().equals(name))
                .toList();
    }

    @Override
    public void close() {
        try (job) {
            job.onAll(rank -> rank.kept("stop", AtomicBoolean.class).set(true));
            job.await(traffic);
            assertThat(job.finish().succeeded().out()).isEmpty();
            assertThat(job.sandbox().runtimeDirectory()).isEmptyDirectory();
        }
    }
}
