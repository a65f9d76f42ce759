package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Signals;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.plugins.Collectives;
import dev.yonder.offload.plugins.Loopback;
import dev.yonder.offload.plugins.Messaging;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What holds in a domain of three ranks and their workers on every transport. The tests that kill come last. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class DomainContract {
    Job job;

    abstract String transport();

    abstract Job startJob();

    @BeforeAll
    void startDomain() {
        job = startJob();
        job.onAll(rank -> {
            Kept.connect(rank);
            Kept.startWorker(rank, "loopback", "messaging", "collectives", "rdmo");
            Kept.startDomain(rank);
        });
    }

    @AfterAll
    void closeJob() {
        job.close();
    }

    @Test
    void shouldEchoFromManyThreads() {
        assertThat(job.ask(job.live(), rank -> Kept.worker(rank).transport())).containsOnly(transport());
        job.onAll(rank -> {
            Loopback loopback = Loopback.of(Kept.worker(rank));
            List<Request<Long>> echoes = LongStream.range(-500, 500)
                    .parallel()
                    .mapToObj(loopback::echoAsync)
                    .toList();
            assertThat(echoes.stream().mapToLong(Request::await).toArray())
                    .isEqualTo(LongStream.range(-500, 500).toArray());
            assertThat(loopback.echoAsync(Long.MIN_VALUE).toCompletableFuture().join())
                    .isEqualTo(Long.MIN_VALUE);

            byte[] most = Bytes.random(1, PluginClient.MAX_BYTES).toArray(JAVA_BYTE);
            PluginClient raw = Kept.worker(rank).plugin("loopback", 1);
            assertThat(Arrays.equals(raw.submit(most).await(), most)).isTrue();
            assertFails(ErrorCode.LIMIT_EXCEEDED, () -> raw.submit(new byte[most.length + 1]));
        });
    }

    @Test
    void shouldLetPluginsLookUpMembersAndBuffers() {
        job.onAll(rank -> {
            long self = Kept.memberOf(rank.id());
            long next = Kept.memberOf(rank.next());
            Probe probe = Probe.of(Kept.domain(rank), self);
            long address = rank.communicator().allgather(Kept.buffer(rank, 1).address())[rank.next()];

            assertThat(Kept.domain(rank).members()).containsExactly(80L, 90L, 100L);
            assertThat(probe.ask("members")).isEqualTo(self + " of [80, 90, 100]");
            assertThat(Probe.of(Kept.domain(rank), next).ask("members")).startsWith(next + " of");
            assertThat(probe.ask("find", next, address + Kept.BUFFER_BYTES - 1))
                    .isEqualTo("1 " + Kept.BUFFER_BYTES + " of 2");
            assertFails(ErrorCode.NOT_FOUND, () -> probe.ask("find", next, 1));
            assertFails(ErrorCode.NOT_FOUND, () -> probe.ask("get", 5, 0, 0));
            assertFails(ErrorCode.NOT_FOUND, () -> probe.ask("get", next, 2, 0));
            assertFails(ErrorCode.NOT_FOUND, () -> Probe.of(Kept.domain(rank), 5));
            assertFails(ErrorCode.OUT_OF_BOUNDS, () -> probe.ask("put", next, 0, Kept.BUFFER_BYTES - 7, 1));
            assertFails(ErrorCode.WRONG_STATE, () -> Probe.of(Kept.worker(rank)).ask("members"));
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void shouldLetPluginsReachEveryHostsBuffers(int buffer) {
        job.onAll(rank -> {
            Probe probe = Probe.of(Kept.domain(rank), Kept.memberOf(rank.id()));
            long next = Kept.memberOf(rank.next());
            MemorySegment memory =
                    Kept.buffer(rank, buffer).asSlice(0, 32).copyFrom(Bytes.longs(0, 0, 50 + rank.id(), 4));
            rank.barrier();
            probe.ask("put", next, buffer, 0, 70 + rank.id());
            probe.ask("add", Kept.memberOf(0), buffer, 8, 300);
            assertThat(probe.ask("get", next, buffer, 16)).isEqualTo("" + (50 + rank.next()));
            assertThat(List.of(probe.ask("swap", next, buffer, 24, 3, 9), probe.ask("swap", next, buffer, 24, 4, 5)))
                    .containsOnly("4");
            rank.barrier();
            assertThat(memory.toArray(JAVA_LONG))
                    .containsExactly(70 + rank.previous(), rank.id() == 0 ? 900 : 0, 50 + rank.id(), 5);
        });
    }

    @Test
    void shouldPassMessages() {
        job.onAll(MessagingChecks::moveEveryKindOfMessage);
        job.onAll(MessagingChecks::matchByMaskInOrder);
        job.onAll(MessagingChecks::carryUnmatchedOnesThroughAnUpdate);
    }

    @Test
    void shouldRunCollectives() {
        job.onAll(CollectiveChecks::reduceAsTheHostsDo);
        job.onAll(CollectiveChecks::moveEveryPart);
        job.onAll(CollectiveChecks::failAllOnAMismatch);
        job.onAll(CollectiveChecks::failACollectiveThatOneMemberMissed);
        job.onAll(CollectiveChecks::finishOpenOnesThroughAnUpdate);
    }

    @Test
    void shouldFinishACollectiveWhileTheHostsCallNothing() {
        job.onAll(rank -> {
            MemorySegment value = Kept.buffer(rank, 1).asSlice(0, 8).copyFrom(Bytes.longs(rank.id() + 1));
            Request<Void> sum =
                    Collectives.of(Kept.domain(rank)).allreduceAsync(value, value, DataType.INT64, ReduceOp.SUM);
            Await.until("the sum has arrived", () -> Bytes.longAt(value, 0) == 6);
            sum.await();
        });
    }

    @Test
    void shouldAppendAndScatter() {
        job.onAll(RdmoChecks::reportBadRequestsToTheInitiator);
        job.onAll(RdmoChecks::publishBehindAFence);
    }

    void whileAppending(int buffer, String signal, Runnable changes) {
        List<CompletableFuture<?>> load = job.begin(job.live(), rank -> RdmoChecks.appendUntil(rank, buffer, signal));
        job.on(0, rank -> Signals.await(rank, signal + " began"));
        changes.run();
        job.on(0, rank -> Signals.raise(rank, signal));
        job.await(load);
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void shouldFailOnlyWhatNeedsADeadWorker() {
        assertThat(job.launcher().err()).doesNotContain("Exception", "ERROR");
        job.on(List.of(0, 1), rank -> {
            MemorySegment value = Kept.buffer(rank, 0).asSlice(0, 8);
            rank.keep(
                    "sum",
                    Collectives.of(Kept.domain(rank)).allreduceAsync(value, value, DataType.INT64, ReduceOp.SUM));
        });
        job.on(2, rank -> {
            Messaging messaging = Messaging.of(Kept.domain(rank));
            // The first fails with the worker, and must never be received.
            Request<Void> unread = messaging.sendAsync(
                    Kept.memberOf(0), 1, Kept.buffer(rank, 0).asSlice(0, 8));
            messaging.sendAsync(Kept.memberOf(0), 2, Bytes.zeros(1)).await();
            Probe probe = Probe.of(Kept.worker(rank));
            Request<String> waiting = probe.send("keep");
            // It is likely to die with the lock of this word.
            Probe own = Probe.of(Kept.domain(rank), 80);
            own.ask("put", 100, 0, 64, 0);
            own.send("add", 100, 0, 64, Long.MAX_VALUE);
            Probe reader = Probe.of(Kept.domain(rank), 100);
            Await.until("it is adding", () -> !reader.ask("get", 100, 0, 64).equals("0"));
            Kept.processOf(Kept.worker(rank).info().pid()).destroyForcibly();
            YonderException failure = assertFails(ErrorCode.PEER_FAILED, waiting::await);
            assertThat(failure)
                    .hasMessageStartingWith("worker " + Kept.worker(rank).info().id() + " failed: ");
            assertThat(failure.peer()).isEmpty();
            assertFails(ErrorCode.PEER_FAILED, unread::await);
            assertFails(ErrorCode.PEER_FAILED, () -> probe.ask("count"));
            assertFails(ErrorCode.PEER_FAILED, () -> Kept.worker(rank).reload("rdmo"));
        });
        job.on(List.of(0, 1), rank -> {
            assertThat(assertFails(ErrorCode.PEER_FAILED, rank.kept("sum", Request.class)::await))
                    .hasMessageContaining("member 80");
            Probe probe = Probe.of(Kept.domain(rank), Kept.memberOf(rank.id()));
            Await.until("the plugin has heard", () -> probe.ask("failed").equals("[80]"));
            probe.ask("add", 100, 0, 64, 1);
            Messaging messaging = Messaging.of(Kept.domain(rank));
            assertFails(
                    ErrorCode.PEER_FAILED,
                    () -> messaging.sendAsync(80, 0, Bytes.zeros(1)).await());
            if (rank.id() == 0) {
                assertThat(messaging.receiveAsync(0, Messaging.ANY).await().tag())
                        .isEqualTo(2);
            }
            messaging
                    .sendAsync(Kept.memberOf(1 - rank.id()), 77, Bytes.zeros(1))
                    .await();
            assertThat(messaging.receiveAsync(0, Messaging.ANY).await().tag()).isEqualTo(77);
        });
    }

    @Test
    @Order(Order.DEFAULT + 2)
    void shouldReapTheWorkerOfADeadHostAndEndWithTheJob() {
        List<Long> workers =
                job.ask(List.of(0, 1), rank -> Kept.worker(rank).info().pid());
        long service = Kept.processOf(workers.getFirst()).parent().orElseThrow().pid();
        job.process(1).destroyForcibly();
        Kept.awaitEnd(workers.getLast());
        job.on(0, rank -> {
            assertThat(Kept.service(rank).workers())
                    .containsExactly(Kept.worker(rank).info());
            Probe probe = Probe.of(Kept.domain(rank), Kept.memberOf(0));
            assertThat(assertFails(ErrorCode.PEER_FAILED, () -> probe.ask("get", 90, 1, 0)))
                    .hasMessageContaining("the host of member 90");
        });

        job.finish();
        Kept.awaitEnd(workers.getFirst());
        Kept.awaitEnd(service);
    }
}
