package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import dev.yonder.offload.Domain;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Messaging;
import dev.yonder.offload.plugins.Rdmo;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The end of a domain or of a worker's use finishes the accepted work, or names what it lost. */
class ClosingTest {
    private static final int APPENDS = 20_000;
    private static final long WORKER = 7;
    private static final Duration GRACE = Duration.ofMillis(500);
    private static Job job;

    enum End {
        STOP,
        CLOSE,
        LEASE
    }

    /** A running domain of one, in a lease of its own, with a log. */
    private record Logged(Yonder lease, Domain domain, Rdmo rdmo, Rdmo.Log log, MemorySegment memory) {
        static Logged open(Rank rank, long records) {
            Yonder lease = Yonder.join();
            MemorySegment memory = Arena.ofAuto().allocate(JAVA_LONG, 1 + records);
            Domain domain = Domain.create(lease)
                    .setBufferCount(1)
                    .addBuffer(memory)
                    .setWorkers(Map.of(1L, Kept.worker(rank)))
                    .setExchange(new LoneExchange());
            domain.start();
            Rdmo rdmo = Rdmo.at(domain, 1);
            Rdmo.Log log = new Rdmo.Log(rdmo.expose(memory.asSlice(0, 8)), 0, rdmo.expose(memory.asSlice(8)));
            return new Logged(lease, domain, rdmo, log, memory);
        }

        void append(long count) {
            LongStream.range(0, count).forEach(value -> rdmo.append(log, Bytes.longs(value)));
        }

        void end(End how) {
            switch (how) {
                case STOP -> domain.stop();
                case CLOSE -> domain.close();
                case LEASE -> lease.close();
            }
        }
    }

    @BeforeAll
    static void startWorker() {
        job = Job.start(1, "--set", "core.grace=" + GRACE.toMillis() + "ms");
        job.on(0, rank -> {
            Kept.connect(rank);
            Worker.Builder builder = Kept.service(rank).newWorker().id(WORKER).maxTasks(16);
            rank.keep("worker", builder.plugins("rdmo", "messaging").start()).install(Probe.jar(rank.directory()));
        });
    }

    @AfterAll
    static void finish() {
        try (Job ending = job) {
            ending.finish().succeeded();
        }
    }

    @ParameterizedTest
    @EnumSource
    void shouldApplyUnflushedAppends(End how) {
        job.on(0, rank -> {
            Logged logged = Logged.open(rank, APPENDS);
            logged.append(APPENDS);
            logged.end(how);
            assertThat(logged.memory.toArray(JAVA_LONG))
                    .isEqualTo(LongStream.concat(LongStream.of(8L * APPENDS), LongStream.range(0, APPENDS))
                            .toArray());
            assertFails(how == End.STOP ? ErrorCode.WRONG_STATE : ErrorCode.CLOSED, () -> logged.append(1));
            logged.lease.close();
        });
    }

    @ParameterizedTest
    @EnumSource
    void shouldThrowAnOverflowThatNobodyFlushed(End how) {
        job.on(0, rank -> {
            Logged logged = Logged.open(rank, 10);
            logged.append(11);
            assertThat(assertFails(ErrorCode.OUT_OF_BOUNDS, () -> logged.end(how)))
                    .hasMessageContainingAll("unflushed requests", "rdmo of member 1", "overflows the log of 80 bytes");
            logged.domain.close();
            logged.lease.close();
        });
    }

    @Test
    void shouldNotLetOneThreadsFlushTakeAnothersFailure() {
        job.on(0, rank -> {
            try (ExecutorService other = Executors.newSingleThreadExecutor()) {
                Logged told = Logged.open(rank, 1);
                told.append(2);
                other.submit(() -> assertFails(ErrorCode.OUT_OF_BOUNDS, told.rdmo::flush))
                        .get();
                other.submit(told.rdmo::flush).get();
                assertFails(ErrorCode.OUT_OF_BOUNDS, told.rdmo::flush);
                told.rdmo.flush();
                told.lease.close();

                Logged untold = Logged.open(rank, 1);
                untold.append(2);
                other.submit(() -> assertFails(ErrorCode.OUT_OF_BOUNDS, untold.rdmo::flush))
                        .get();
                assertFails(ErrorCode.OUT_OF_BOUNDS, untold.lease::close);
            }
        });
    }

    @Test
    void shouldThrowEachRoundsLossOfAThreadThatNeverFlushes() {
        job.on(0, rank -> {
            try (ExecutorService pool = Executors.newSingleThreadExecutor()) {
                Logged logged = Logged.open(rank, 1);
                logged.append(1);
                logged.rdmo.flush();
                for (int round = 0; round < 3; round++) {
                    pool.submit(() -> logged.append(1)).get();
                    assertFails(ErrorCode.OUT_OF_BOUNDS, logged.rdmo::flush);
                    logged.rdmo.flush();
                }
                pool.submit(() -> logged.rdmo.append(new Rdmo.Log(12345, 0, 12345), Bytes.longs(1)))
                        .get();
                assertFails(ErrorCode.NOT_FOUND, logged.rdmo::flush);
                pool.submit(() -> assertFails(ErrorCode.OUT_OF_BOUNDS, logged.rdmo::flush))
                        .get();
                logged.lease.close();
            }
        });
    }

    @Test
    void shouldGoOnOnceAFlushHasReportedTheLossOfAThreadThatEnded() {
        job.on(0, rank -> {
            Logged logged = Logged.open(rank, 1);
            for (int round = 0; round < 2; round++) {
                Thread.startVirtualThread(() -> logged.append(2)).join();
                assertFails(ErrorCode.OUT_OF_BOUNDS, logged.rdmo::flush);
                Task.startVirtual(logged.rdmo::flush).join();
            }

            Thread endsAfterTheReport;
            try (ExecutorService pool = Executors.newSingleThreadExecutor()) {
                endsAfterTheReport = pool.submit(Thread::currentThread).get();
                pool.submit(() -> logged.append(1)).get();
                assertFails(ErrorCode.OUT_OF_BOUNDS, logged.rdmo::flush);
            }
            endsAfterTheReport.join();
            Task.startVirtual(logged.rdmo::flush).join();
            logged.lease.close();

            Logged unreported = Logged.open(rank, 1);
            Thread.startVirtualThread(() -> unreported.append(2)).join();
            assertFails(ErrorCode.OUT_OF_BOUNDS, unreported.lease::close);
        });
    }

    @Test
    void shouldNameUnmatchedReceivesAndStillApplyAppendsThatHadNoRoom() {
        job.on(0, rank -> {
            Logged logged = Logged.open(rank, 1);
            Messaging messaging = Messaging.of(logged.domain);
            List<Request<Messaging.Message>> unmatched = Stream.generate(() -> messaging.receiveAsync(0, Messaging.ANY))
                    .limit(16)
                    .toList();
            logged.append(1);
            assertThat(assertFails(ErrorCode.CLOSED, logged.domain::close))
                    .hasMessageContaining("16 unanswered commands to the plugin messaging of member 1");
            unmatched.forEach(receive -> assertFails(ErrorCode.CLOSED, receive::await));
            assertThat(Bytes.longAt(logged.memory, 0)).isEqualTo(8);
            logged.lease.close();
        });
    }

    @Test
    void shouldReportNothingOfAnAbandonedDomain() {
        job.on(0, rank -> {
            Logged logged = Logged.open(rank, 1);
            logged.append(2);
            Request<Messaging.Message> unmatched = Messaging.of(logged.domain).receiveAsync(0, Messaging.ANY);
            logged.domain.abandon();
            assertFails(ErrorCode.CLOSED, unmatched::await);
            assertFails(ErrorCode.CLOSED, () -> logged.append(1));
            logged.lease.close();
        });
    }

    @Test
    void shouldWaitPastTheGraceForCommandsThatAPluginIsAtWorkOn() {
        job.on(0, rank -> {
            Yonder lease = Yonder.join();
            Probe probe = Probe.of(
                    OffloadService.connect(lease).newWorker().id(WORKER).start());
            Path gate = rank.directory().resolve("gate");
            List<Request<String>> commands = List.of(probe.send("later", gate), probe.send("count"));
            CompletableFuture<Void> closing = CompletableFuture.runAsync(lease::close);
            assertThat(Await.within(GRACE.multipliedBy(3), closing::isDone)).isFalse();
            Files.createFile(gate);
            closing.join();
            Request.awaitAll(commands, Duration.ZERO);
        });
    }

    @Test
    void shouldNameTheCommandsThatAWorkerKeeps() {
        job.on(0, rank -> {
            OffloadService service = OffloadService.connect(rank.yonder());
            Worker worker = service.newWorker().id(WORKER).start();
            Request<String> kept = Probe.of(worker).send("keep");
            assertThat(assertFails(ErrorCode.CLOSED, service::close))
                    .hasMessageContaining("1 unanswered command to the plugin probe of worker 7");
            assertFails(ErrorCode.CLOSED, kept::await);
            worker.close();
        });
    }

    @Test
    void shouldNameTheCommandOfAPluginThatHangs() {
        job.on(0, rank -> {
            Worker worker =
                    Kept.service(rank).newWorker().set("offload.timeout", "2s").start();
            worker.install(Probe.jar(rank.directory()));
            Probe.of(worker).send("hang", rank.directory().resolve("never"));
            assertThat(assertFails(ErrorCode.TIMEOUT, worker::close))
                    .hasMessageContainingAll("1 unanswered command to the plugin probe", "hangs");
        });
    }
}
