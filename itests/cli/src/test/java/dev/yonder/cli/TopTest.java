package dev.yonder.cli;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import dev.yonder.storage.StorageFile;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code top} reads of each model, in one job. */
final class TopTest {
    private static final long MIB = 1 << 20;

    private static Job job;

    private record Totals(long operations, long bytes, long queued, long errors) {
        Totals since(Totals before) {
            return new Totals(operations - before.operations, bytes - before.bytes, queued, errors - before.errors);
        }
    }

    @BeforeAll
    static void startJob() {
        job = Job.start(2);
    }

    @AfterAll
    static void closeJob() {
        job.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"stop", "start"})
    void shouldCountEveryOperationOfEveryThread(String shm) {
        job.ctl(shm, "transport-shm");
        job.onAll(rank -> rank.keep("window", Window.allocate(rank.communicator(), 64)));
        Totals before = totals("window");

        job.on(0, rank -> {
            Window window = rank.kept("window", Window.class);
            try (Epoch _ = window.lockAll()) {
                Stream.generate(() -> Task.start(() -> {
                            for (int i = 0; i < 500; i++) {
                                window.put(Bytes.zeros(24), 1, 8);
                                window.get(Bytes.zeros(16), 1, 8);
                                window.fetchAndAdd(1, 0, 1);
                            }
                        }))
                        .limit(4)
                        .toList()
                        .forEach(Task::join);
            }
        });

        assertThat(totals("window").since(before)).isEqualTo(new Totals(4 * 500 * 3, 4 * 500 * 48, 0, 0));
        job.onAll(rank -> rank.kept("window", Window.class).close());
        job.ctl("start", "transport-shm");
    }

    @ParameterizedTest
    @ValueSource(strings = {"stop", "start"})
    void shouldShowTheRateOfLargeAllreduces(String shm) {
        job.ctl(shm, "transport-shm");
        Totals before = totals("collective");
        job.onAll(rank -> rank.keep("stop", new AtomicBoolean()));
        var loop = job.begin(job.live(), rank -> {
            MemorySegment values = Arena.ofAuto().allocate(4 * MIB, Long.BYTES);
            long rounds = 0;
            do {
                values.set(JAVA_LONG, 0, rank.kept("stop", AtomicBoolean.class).get() ? 1 : 0);
                rank.communicator().allreduce(values, values, DataType.INT64, ReduceOp.MAX);
                rounds++;
            } while (values.get(JAVA_LONG, 0) == 0);
            rank.keep("rounds", rounds);
        });

        Await.until("top shows the traffic", () -> {
            JsonObject sample = sample("500ms");
            return row(sample, "collective")
                            .filter(row -> row.get("bytesPerSecond").getAsLong() > 4 * MIB)
                            .isPresent()
                    && Json.rows(sample.get("routes")).stream()
                            .anyMatch(row -> row.get("bytesPerSecond").getAsLong() > 4 * MIB);
        });
        job.onAll(rank -> rank.kept("stop", AtomicBoolean.class).set(true));
        job.await(loop);

        long rounds = job.ask(0, rank -> rank.kept("rounds", Long.class));
        assertThat(totals("collective").since(before)).isEqualTo(new Totals(rounds, rounds * 4 * MIB, 0, 0));
        job.ctl("start", "transport-shm");
    }

    @Test
    void shouldCountMessagesAtTheirSenderAndShowOneThatWaitsAsQueued() {
        Totals before = totals("message");
        job.on(0, rank -> {
            rank.communicator().send(Bytes.zeros(40), 1, 5);
            rank.keep("send", rank.communicator().sendAsync(Bytes.zeros(4 * MIB), 1, 5));
        });
        long offerBytes = 16;
        assertThat(totals("message").since(before)).isEqualTo(new Totals(1, 40 + offerBytes, 1, 0));

        job.on(1, rank -> {
            rank.communicator().receive(Bytes.zeros(40), 0, 5);
            rank.communicator().receive(Bytes.zeros(4 * MIB), 0, 5);
        });
        job.on(0, rank -> rank.kept("send", Request.class).await());

        assertThat(totals("message").since(before)).isEqualTo(new Totals(2, 40 + offerBytes + 4 * MIB, 0, 0));
    }

    @Test
    void shouldCountWhatHandlesMoveAndWhatFails() {
        byte[] bytes = job.ask(
                1,
                rank -> rank.keep("owned", Registration.over(rank.yonder(), Bytes.zeros(4096)))
                        .handle()
                        .toBytes());
        Totals before = totals("handle");

        job.on(0, rank -> {
            Handle handle = rank.keep("handle", Handle.fromBytes(rank.yonder(), bytes));
            handle.putAsync(Bytes.zeros(100), 0).await();
            handle.fetchAsync(0, 1000).await();
        });
        assertThat(totals("handle").since(before)).isEqualTo(new Totals(2, 1100, 0, 0));

        job.on(1, rank -> rank.kept("owned", Registration.class).close());
        job.on(
                0,
                rank -> assertThatThrownBy(() -> rank.kept("handle", Handle.class)
                                .fetchAsync(0, 8)
                                .await())
                        .isInstanceOf(YonderException.class));
        assertThat(totals("handle").since(before).errors()).isOne();
    }

    @Test
    void shouldShowStalledStorageAsQueued() throws IOException {
        Path pipe = job.sandbox().directory().resolve("pipe");
        job.sandbox()
                .startProgram(Map.of(), List.of("mkfifo", "" + pipe))
                .awaitExit()
                .succeeded();
        String name = "" + pipe;

        var reader = job.begin(0, rank -> {
            try (StorageFile file = StorageFile.open(rank.yonder(), Path.of(name), READ, WRITE)) {
                file.read(0, Arena.ofAuto().allocate(100));
            }
        });
        Await.until("the read is queued", () -> totals("storage").equals(new Totals(0, 0, 1, 0)));
        Await.until("its thread is listed", () -> job.ctl("waits").contains("storage"));
        Files.write(pipe, new byte[100]);
        job.await(List.of(reader));

        assertThat(totals("storage")).isEqualTo(new Totals(1, 100, 0, 0));
    }

    public static final class Faulty extends DpuKernel {
        public Faulty() {
            super(1);
            DpuSymbol _ = mram("input", 4096);
        }

        @Override
        public void run(Tasklet tasklet) {
            tasklet.fault("as it was told");
        }
    }

    @Test
    void shouldCountTransfersAndFaultsOfDpus() {
        job.on(
                0,
                rank -> rank.keep("set", DpuSet.allocate(rank.yonder(), 2, "backend=soft"))
                        .load(new Faulty()));
        Totals before = totals("dpu");

        job.on(0, rank -> {
            try (DpuSet set = rank.kept("set", DpuSet.class)) {
                set.broadcast("input", 0, Bytes.zeros(4096));
                assertThatThrownBy(set::launch).hasMessageContaining("as it was told");
            }
        });

        assertThat(totals("dpu").since(before))
                .extracting(Totals::bytes, Totals::queued, Totals::errors)
                .containsExactly(2 * 4096L, 0L, 1L);
        assertThat(job.sandbox()
                        .yonder("top", Job.NAME, "--samples", "1", "--interval", "10ms")
                        .out())
                .containsPattern("0 +dpu +[A-Z_]+ +1 .*as it was told");
    }

    @Test
    void shouldReadAFrozenRank() {
        job.onAll(Rank::barrier);
        Totals before = totals("collective");
        Processes.freeze(job.process(0));
        try {
            assertThat(totals("collective"))
                    .isEqualTo(before)
                    .extracting(Totals::operations)
                    .isNotEqualTo(0L);
            assertThat(Json.rows(sample("10ms").get("members")))
                    .map(row -> row.get("stopped").getAsBoolean())
                    .containsExactly(true, false);
            assertThat(job.beginCtl("waits").awaitExit().err()).contains("rank 0", "stopped");
        } finally {
            Processes.thaw(job.process(0));
        }
    }

    private static JsonObject sample(String interval) {
        return JsonParser.parseString(job.sandbox()
                        .yonder("top", Job.NAME, "--samples", "1", "--interval", interval, "--json")
                        .succeeded()
                        .out())
                .getAsJsonObject();
    }

    /** Returns rank 0's. */
    private static Optional<JsonObject> row(JsonObject sample, String model) {
        return Json.rows(sample.get("models")).stream()
                .filter(row -> row.get("rank").getAsInt() == 0
                        && row.get("model").getAsString().equals(model))
                .findAny();
    }

    private static Totals totals(String model) {
        return row(sample("10ms"), model)
                .map(row -> new Totals(
                        row.get("operations").getAsLong(),
                        row.get("bytes").getAsLong(),
                        row.get("queued").getAsLong(),
                        row.get("errors").getAsLong()))
                .orElse(new Totals(0, 0, 0, 0));
    }
}
