package dev.yonder.counters;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class CountersTest {
    private enum Code {
        BAD,
        WORSE
    }

    private static Counters withRoomFor(int counters) {
        return new Counters(Arena.ofAuto().allocate(CounterFile.byteSize(counters), 4096));
    }

    /** With 60 counters, the meter gets no room for speed. */
    @ParameterizedTest
    @ValueSource(ints = {60, 4096})
    void shouldCountExactlyFromMoreThreadsThanItHasCells(int room) throws InterruptedException {
        Counters counters = withRoomFor(room);
        ModelCounters model = counters.of(ModelKind.STORAGE);
        int waves = 4;
        int threads = 150;
        for (int wave = 0; wave < waves; wave++) {
            Thread.Builder builder = wave % 2 == 0 ? Thread.ofPlatform() : Thread.ofVirtual();
            Phaser together = new Phaser(threads);
            List<Thread> started = Stream.generate(() -> builder.start(() -> {
                        for (int i = 0; i < 10_000; i++) {
                            model.count(3);
                            if (i % 5000 == 0) {
                                together.arriveAndAwaitAdvance();
                            }
                        }
                    }))
                    .limit(threads)
                    .toList();
            for (Thread thread : started) {
                thread.join();
            }
        }

        Snapshot snapshot = counters.snapshot();
        assertThat(snapshot.get(Metric.OPERATIONS, ModelKind.STORAGE)).isEqualTo(10_000L * waves * threads);
        assertThat(snapshot.get(Metric.BYTES, ModelKind.STORAGE)).isEqualTo(30_000L * waves * threads);
        assertThat(snapshot.get(Metric.UNLISTED_COUNTERS)).isZero();
    }

    @Test
    void shouldSayHowManyCountersFoundNoRoom() {
        Counters counters = withRoomFor(64);
        CounterGroup group = counters.group(Labels.PEER, "1");
        for (int made = 0; made < 100; made++) {
            group.counter(Metric.ROUTE_SWAPS).add(1);
        }

        Snapshot snapshot = counters.snapshot();
        assertThat(snapshot.get(Metric.UNLISTED_COUNTERS)).isPositive();
        assertThat(swaps(snapshot) + snapshot.get(Metric.UNLISTED_COUNTERS)).isEqualTo(100);
    }

    @Test
    void shouldCountNothingThroughAClosedGroup() {
        Counters counters = withRoomFor(4096);
        CounterGroup closed = counters.group(Labels.PEER, "1");
        Counter counter = closed.counter(Metric.ROUTE_SWAPS);
        Meter meter = closed.meter(Metric.ROUTE_SWAPS, Metric.ROUTE_SWAPS);
        Meter.Cell cell = meter.countAndOffer(closed, 3);
        assertThat(List.of(cell.tryCount(closed, 4), cell.tryCount(counters, 100)))
                .containsExactly(true, false);
        assertThat(swaps(counters.snapshot())).isEqualTo(9);

        closed.close();
        counters.group(Labels.PEER, "2").counter(Metric.ROUTE_SWAPS).add(5);
        counter.add(100);
        meter.count(100);
        assertThat(cell.tryCount(closed, 100)).isFalse();

        assertThat(swaps(counters.snapshot())).isEqualTo(5);
    }

    private static long swaps(Snapshot snapshot) {
        return snapshot.values().entrySet().stream()
                .filter(entry -> entry.getKey().metric() == Metric.ROUTE_SWAPS)
                .mapToLong(Map.Entry::getValue)
                .sum();
    }

    @Test
    void shouldLogErrorsOnceThatDifferOnlyInTheirNumbers() {
        Counters counters = withRoomFor(64);
        ModelCounters model = counters.of(ModelKind.WINDOW);
        for (int offset = 0; offset < 1000; offset++) {
            model.fail(Code.BAD, "rank " + (10 + offset % 2) + " refuses\toffset " + offset + ", é");
        }
        model.fail(Code.WORSE, "");

        Snapshot snapshot = counters.snapshot();
        assertThat(snapshot.errors())
                .map(error -> tuple(error.source(), error.code(), error.text(), error.count()))
                .containsExactly(
                        tuple("window", "BAD", "rank 10 refuses\toffset 0, é", 500L),
                        tuple("window", "BAD", "rank 11 refuses\toffset 1, é", 500L),
                        tuple("window", "WORSE", "", 1L));
        assertThat(Snapshot.decode(snapshot.encode())).isEqualTo(snapshot);
    }

    @Test
    void shouldCountErrorsThatFindNoRoomAndKeepRoomForOtherSources() {
        Counters counters = withRoomFor(64);
        for (int rank = 0; rank < 1000; rank++) {
            counters.of(ModelKind.DPU).fail(Code.BAD, "rank " + rank + " says " + "x".repeat(2000));
        }

        Snapshot snapshot = counters.snapshot();
        assertThat(snapshot.get(Metric.ERRORS, ModelKind.DPU)).isEqualTo(1000);
        assertThat(snapshot.get(Metric.UNLOGGED_ERRORS))
                .isPositive()
                .isEqualTo(1000 - snapshot.errors().size());
        counters.logFault("link", "x".repeat(2000));
        assertThat(counters.snapshot().errors().getLast().code()).isEqualTo("link");
    }

    @Test
    void shouldNotOpenALinkToAnythingElse(@TempDir Path folder) throws IOException {
        Path link = Files.createSymbolicLink(folder.resolve("7"), Files.createFile(folder.resolve("data")));

        assertThatThrownBy(() -> CounterFile.read(link)).hasMessage(link + " holds no counters");
    }
}
