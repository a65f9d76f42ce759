package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Collectives;
import dev.yonder.offload.plugins.Messaging;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The calls, states and errors of a domain, between two ranks that share one worker. */
class DomainStateTest {
    private static Job job;

    /** An exchange of one, whose rounds wait for a gate. */
    private static final class GatedExchange implements Exchange {
        final AtomicInteger openRounds = new AtomicInteger();
        volatile BooleanSupplier gate = () -> true;
        int index;

        @Override
        public int size() {
            return 1;
        }

        @Override
        public int index() {
            return index;
        }

        @Override
        public Round allgather(MemorySegment source, MemorySegment destination) {
            destination.copyFrom(source);
            openRounds.incrementAndGet();
            return new Round() {
                @Override
                public boolean isDone() {
                    return gate.getAsBoolean();
                }

                @Override
                public void close() {
                    openRounds.decrementAndGet();
                }
            };
        }
    }

    @BeforeAll
    static void startWorker() {
        job = Job.start(2);
        job.onAll(rank -> {
            Kept.connect(rank);
            rank.keep(
                    "worker",
                    Kept.service(rank)
                            .newWorker()
                            .id(7)
                            .plugins("messaging", "collectives")
                            .start());
        });
        job.on(0, rank -> Kept.worker(rank).install(Probe.jar(rank.directory())));
    }

    @AfterAll
    static void leaveNothing() {
        try (Job ending = job) {
            // A domain that its rank has left open holds up no other rank.
            ending.onAll(rank -> {
                Domain domain = rank.keep("domain", Domain.create(rank.yonder()));
                rank.keep("buffer 0", domain.setBufferCount(1).allocateBuffer(8));
                domain.setWorkers(Map.of((long) rank.id(), Kept.worker(rank)))
                        .setExchange(Exchange.over(rank.communicator()))
                        .start();
                rank.keep("collectives", Collectives.of(domain));
            });
            CompletableFuture<?> closing = ending.begin(1, rank -> rank.yonder().close());
            ending.on(
                    0,
                    rank -> assertFails(
                            ErrorCode.PEER_FAILED,
                            () -> rank.kept("collectives", Collectives.class)
                                    .broadcastAsync(Kept.buffer(rank, 0), 1)
                                    .await()));
            ending.on(0, rank -> rank.yonder().close());
            ending.await(List.of(closing));
            assertThat(ending.finish().succeeded().err()).isEmpty();
            Await.until(
                    "the runtime folder is empty",
                    () -> ending.sandbox().runtimeDirectory().toFile().list().length == 0);
        }
    }

    private static Domain alone(Rank rank, Exchange exchange) {
        return Domain.create(rank.yonder())
                .setWorkers(Map.of(1L, Kept.worker(rank)))
                .setExchange(exchange);
    }

    private static void assertFixed(Domain domain, Domain.State state) {
        assertThat(domain.state()).isEqualTo(state);
        assertThat(assertFails(ErrorCode.WRONG_STATE, () -> domain.setBufferCount(1)))
                .hasMessageContaining("this is " + state);
        assertFails(ErrorCode.WRONG_STATE, () -> domain.addBuffer(Arena.ofAuto().allocate(8)));
        assertFails(ErrorCode.WRONG_STATE, () -> domain.allocateBuffer(8));
        assertFails(ErrorCode.WRONG_STATE, () -> domain.setWorkers(Map.of()));
        assertFails(ErrorCode.WRONG_STATE, () -> domain.setExchange(new GatedExchange()));
        assertFails(ErrorCode.WRONG_STATE, domain::startAsync);
        assertFails(ErrorCode.WRONG_STATE, domain::destroy);
    }

    @Test
    void shouldRefuseBadDescriptions() {
        job.on(0, rank -> {
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> Domain.create(null));
            Domain domain = Domain.create(rank.yonder());
            MemorySegment memory = Arena.ofAuto().allocate(64);
            assertFails(ErrorCode.WRONG_STATE, () -> domain.addBuffer(memory));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.setBufferCount(-1));
            assertFails(ErrorCode.LIMIT_EXCEEDED, () -> domain.setBufferCount(Domain.MAX_BUFFERS + 1));
            domain.setBufferCount(1);
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.addBuffer(null));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.addBuffer(Bytes.zeros(8)));
            try (Arena confined = Arena.ofConfined()) {
                assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.addBuffer(confined.allocate(8)));
            }
            assertFails(ErrorCode.NO_RESOURCES, () -> domain.allocateBuffer(1L << 50));
            domain.addBuffer(memory);
            assertFails(ErrorCode.LIMIT_EXCEEDED, () -> domain.addBuffer(memory));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.setBufferCount(0));
            assertThat(domain.locate(memory.asSlice(60, 4))).contains(new BufferRange(0, 60, 4));
            assertThat(domain.locate(memory.asSlice(60).reinterpret(5))).isEmpty();

            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.setWorkers(null));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.setWorkers(Collections.singletonMap(1L, null)));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.setWorkers(Map.of(-1L, Kept.worker(rank))));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.setExchange(null));
            GatedExchange misplaced = new GatedExchange();
            misplaced.index = 1;
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> domain.setExchange(misplaced));
            assertFails(ErrorCode.WRONG_STATE, domain::startAsync);
            assertFails(ErrorCode.WRONG_STATE, domain::stopAsync);
            assertFails(ErrorCode.WRONG_STATE, domain::members);
            assertFails(
                    ErrorCode.INVALID_ARGUMENT,
                    () -> domain.setExchange(new GatedExchange()).start());

            domain.destroy();
            assertFails(ErrorCode.CLOSED, () -> domain.setBufferCount(1));
            domain.close();
        });
    }

    @Test
    void shouldPassThroughEveryStateTwice() {
        job.on(0, rank -> {
            GatedExchange exchange = new GatedExchange();
            Domain domain = alone(rank, exchange).setBufferCount(2);
            MemorySegment memory = domain.allocateBuffer(8);
            for (long run = 1; run <= 2; run++) {
                exchange.gate = () -> false;
                Request<Void> start = domain.startAsync();
                assertFixed(domain, Domain.State.STARTING);
                assertFails(ErrorCode.WRONG_STATE, () -> Probe.of(domain, 1));
                exchange.gate = () -> true;
                start.await();
                assertFixed(domain, Domain.State.RUNNING);
                assertThat(exchange.openRounds).hasValue(0);
                assertFails(ErrorCode.IN_USE, Kept.worker(rank)::stopAsync);

                Probe probe = Probe.of(domain, 1);
                probe.ask("add", 1, 0, 0, 1);
                Request<String> waiting = probe.send("keep");
                probe.ask("members");
                Request<Void> stop = domain.stopAsync();
                assertFixed(domain, Domain.State.STOPPING);
                assertFails(ErrorCode.WRONG_STATE, () -> probe.send("count"));
                Probe.of(Kept.worker(rank)).ask("release");
                stop.await();
                assertThat(waiting.await()).isEqualTo("1.0.0");
                assertThat(domain.state()).isEqualTo(Domain.State.IDLE);
                assertThat(Bytes.longAt(memory, 0)).isEqualTo(run);
            }
            domain.destroy();
            assertThat(memory.scope().isAlive()).isFalse();
        });
    }

    @Test
    void shouldGiveUpAStartAndSurviveAnExchangeThatThrows() {
        job.on(0, rank -> {
            GatedExchange exchange = new GatedExchange();
            try (Domain domain = alone(rank, exchange)) {
                exchange.gate = () -> false;
                Request<Void> start = domain.startAsync();
                Await.until("a round is open", () -> exchange.openRounds.get() == 1);
                domain.stop();
                assertFails(ErrorCode.CLOSED, start::await);

                exchange.gate = () -> Integer.parseInt("no network") > 0;
                assertThat(assertFails(ErrorCode.HANDLER_FAILED, domain.startAsync()::await))
                        .hasMessageContaining("no network");
                assertThat(exchange.openRounds).hasValue(0);
                assertThat(domain.state()).isEqualTo(Domain.State.IDLE);
            }
        });
    }

    @Test
    void shouldNotBeDestroyedWhileAnotherThreadChangesIt() {
        job.on(0, DomainStateTest::destroyDuringAChange);
    }

    private static void destroyDuringAChange(Rank rank) {
        Domain domain = Domain.create(rank.yonder());
        List<ErrorCode> refusals = new ArrayList<>();
        domain.setWorkers(new java.util.AbstractMap<Long, Worker>() {
            @Override
            public Set<Map.Entry<Long, Worker>> entrySet() {
                refusals.add(CompletableFuture.supplyAsync(() ->
                                assertFails(ErrorCode.IN_USE, domain::destroy).code())
                        .join());
                return Set.of();
            }
        });
        assertThat(refusals).containsExactly(ErrorCode.IN_USE);
        domain.destroy();
    }

    @Test
    void shouldRunWhatWasSubmittedBeforeItIsAbandoned() {
        job.on(0, rank -> {
            MemorySegment memory = Arena.ofAuto().allocate(8 * 200, 8);
            Domain domain = alone(rank, new GatedExchange())
                    .setBufferCount(2)
                    .addBuffer(memory)
                    .addBuffer(memory.asReadOnly());
            domain.start();
            Probe probe = Probe.of(domain, 1);
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> probe.ask("put", 1, 1, 0, 1));
            Request<Messaging.Message> unmatched = Messaging.of(domain).receiveAsync(0, Messaging.ANY);
            List<Request<String>> puts = LongStream.range(0, 200)
                    .mapToObj(i -> probe.send("put", 1, 0, 8 * i, i))
                    .toList();
            domain.abandon();

            Request.awaitAll(puts);
            assertThat(memory.toArray(JAVA_LONG))
                    .isEqualTo(LongStream.range(0, 200).toArray());
            assertFails(ErrorCode.CLOSED, unmatched::await);
            assertFails(ErrorCode.CLOSED, () -> probe.send("count"));
        });
    }

    @Test
    void shouldFailAStartOnEveryParticipantAndThenStartWithSeveralMembersEach() {
        job.onAll(rank -> {
            try (Domain domain = alone(rank, Exchange.over(rank.communicator()))) {
                assertThat(assertFails(ErrorCode.INVALID_ARGUMENT, domain.startAsync()::await))
                        .hasMessageContaining("member id 1");

                Worker closed = Kept.service(rank).newWorker().id(7).start();
                domain.setWorkers(Map.of((long) rank.id(), rank.id() == 1 ? closed : Kept.worker(rank)));
                closed.close();
                assertThat(assertFails(ErrorCode.CLOSED, domain.startAsync()::await))
                        .hasMessageContaining("participant 1, worker 7 has been closed");

                MemorySegment values =
                        domain.setBufferCount(1).allocateBuffer(16).copyFrom(Bytes.longs(1 + rank.id(), 10));
                domain.setWorkers(Map.of((long) rank.id(), Kept.worker(rank), 2L + rank.id(), Kept.worker(rank)))
                        .start();
                assertFails(ErrorCode.INVALID_ARGUMENT, () -> Collectives.of(domain));
                Request.awaitAll(IntStream.range(0, 2)
                        .mapToObj(
                                i -> Collectives.of(domain, domain.ownMembers().get(i))
                                        .allreduceAsync(
                                                values.asSlice(8L * i, 8),
                                                values.asSlice(8L * i, 8),
                                                DataType.INT64,
                                                ReduceOp.SUM))
                        .toList());
                assertThat(values.toArray(JAVA_LONG)).containsExactly(23, 23);
            }
        });
    }
}
