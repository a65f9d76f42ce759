package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.COLLECTIVE_MISMATCH;
import static dev.yonder.ErrorCode.HANDLER_FAILED;
import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Configuration.SHM;
import static dev.yonder.harness.Configuration.TCP;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.dpu.DpuSet;
import dev.yonder.handle.Functions;
import dev.yonder.handle.Handle;
import dev.yonder.handle.PutChannel;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.storage.Batch;
import dev.yonder.storage.StorageFile;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A close serves for as long as it promises, and reports exactly what it lost. */
class ClosingTest {
    /** Returns once the lease refuses the program's calls. */
    static CompletableFuture<Void> beginClose(Yonder lease) {
        CompletableFuture<Void> closing = CompletableFuture.runAsync(
                lease::close, task -> Thread.ofPlatform().daemon().start(task));
        Await.until("the lease is closing", () -> throwsAny(lease::world));
        return closing;
    }

    static void await(CompletableFuture<?> closing) throws Throwable {
        Await.until("the close has ended", closing::isDone);
        if (closing.isCompletedExceptionally()) {
            throw closing.exceptionNow();
        }
    }

    private static boolean throwsAny(Runnable call) {
        try {
            call.run();
            return false;
        } catch (YonderException _) {
            return true;
        }
    }

    @Scenario(on = {SHM, TCP})
    void shouldKeepWhatFunctionsUseUntilEveryRankIsClosing(Configuration configuration) {
        try (Job job = configuration.startInJvm(2)) {
            job.onAll(rank -> {
                Yonder yonder = rank.yonder();
                Registration sink = Registration.over(yonder, rank.keep("memory", longs(0, 0)));
                sink.onAnyGet(_ -> longs(5));
                Handle peer = Handles.ofNext(rank, sink);
                Registration front = Registration.ofFunctions(yonder);
                DpuSet set = DpuSet.allocate(yonder, 1);
                StorageFile file =
                        StorageFile.open(yonder, rank.directory().resolve("f" + rank.id()), CREATE, READ, WRITE);
                Batch batch = Batch.create(yonder, 1);
                PutChannel channel = peer.openPutChannel();
                front.onAnyGet(_ -> {
                    set.call((_, _) -> file.write(0, longs(1)));
                    batch.cancel();
                    channel.put(longs(2), 0);
                    channel.flush();
                    try (PutChannel another = peer.openPutChannel()) {
                        another.put(longs(3), 8);
                    }
                    assertFails(NOT_FOUND, peer.withTag(1).putAsync(longs(4), 0)::await);
                    return peer.withTag(1).fetchAsync(0, 8).await();
                });
                rank.keep("front", Handles.ofNext(rank, front));
                rank.keep("spare", rank.communicator().duplicate());
            });
            CompletableFuture<?> closing = job.begin(0, rank -> {
                YonderException mismatch = assertFails(COLLECTIVE_MISMATCH, rank.yonder()::close);
                assertEquals(List.of(), List.of(mismatch.getSuppressed()));
            });
            job.on(1, rank -> {
                // This ends only once rank 0 has said that it is leaving.
                assertFails(COLLECTIVE_MISMATCH, rank.kept("spare", Communicator.class)::barrier);
                assertEquals(
                        5,
                        longAt(rank.kept("front", Handle.class).fetchAsync(0, 8).await(), 0));
                MemorySegment memory = rank.kept("memory", MemorySegment.class);
                assertEquals(List.of(2L, 3L), List.of(longAt(memory, 0), longAt(memory, 8)));
                rank.yonder().close();
            });
            job.await(List.of(closing));
        }
    }

    @Scenario(ranks = 1, on = SHM)
    void shouldRunAcceptedCallsBeforeClosingWhatTheyUse(Rank rank) throws Exception {
        Yonder lease = rank.newLease();
        Registration mine = Registration.ofFunctions(lease);
        Path path = rank.directory().resolve("accepted");
        StorageFile file = StorageFile.open(lease, path, CREATE, WRITE);
        Handle handle = Handle.fromBytes(rank.yonder(), mine.handle().toBytes());
        mine.onAnyGet(_ -> longs(0));
        mine.onAnyPut((call, data) -> {
            Await.until("it takes no more", () -> throwsAny(handle.fetchAsync(0, 8)::await));
            file.write(call.offset(), data);
        });
        List<Request<Void>> puts = List.of(handle.putAsync(longs(1), 0), handle.putAsync(longs(2), 8));
        lease.close();
        Request.awaitAll(puts);
        assertEquals(16, Files.size(path));
    }

    @Scenario(ranks = 1, on = SHM)
    void shouldThrowACallThatFailsDuringTheCloseUnlessTheProgramTakesIt(Rank rank) {
        for (boolean taken : List.of(false, true)) {
            try (Registration mine = Registration.ofFunctions(rank.yonder())) {
                CountDownLatch release = new CountDownLatch(1);
                mine.onAnyPut((_, _) -> {
                    release.await();
                    throw new IllegalStateException("no room");
                });
                mine.onAnyGet(_ -> {
                    release.await();
                    throw new IllegalStateException("no data");
                });
                Yonder lease = rank.newLease();
                Handle handle = Handle.fromBytes(lease, mine.handle().toBytes());
                List<Request<?>> calls =
                        List.of(handle.putAsync(longs(1), 0), handle.getAsync(longs(0), 0), handle.fetchAsync(0, 8));
                if (taken) {
                    for (Request<?> call : calls) {
                        var _ = call.toCompletableFuture();
                    }
                }
                CompletableFuture<Void> closing = beginClose(lease);
                release.countDown();
                if (taken) {
                    closing.join();
                } else {
                    assertFailsSaying(HANDLER_FAILED, "3 of its calls to functions failed", () -> await(closing));
                }
                calls.forEach(call -> assertFails(HANDLER_FAILED, call::await));
            }
        }
    }

    @Scenario(ranks = 1, on = SHM)
    void shouldNameTheCallsWhoseBindingWasClosed(Rank rank) throws InterruptedException {
        Registration mine = Registration.ofFunctions(rank.yonder());
        Handle handle = mine.handle();
        assertFails(NOT_FOUND, handle.putAsync(longs(1), 0)::await);
        CountDownLatch entered = new CountDownLatch(1);
        CountDownLatch release = new CountDownLatch(1);
        Functions.Binding binding = mine.onAnyPut((_, _) -> {
            entered.countDown();
            release.await();
        });
        Request<Void> started = handle.putAsync(longs(1), 0);
        entered.await();
        List<Request<Void>> waiting = IntStream.range(0, 19)
                .mapToObj(_ -> handle.putAsync(longs(1), 0))
                .toList();
        binding.close();
        release.countDown();
        assertFailsSaying(CLOSED, "19 whose binding was closed before their turn: a put of rank 0", mine::close);
        started.await();
        waiting.forEach(put -> assertFails(NOT_FOUND, put::await));
    }

    /** The grace outlasts the test's deadline. One registration is closing when the peer dies, and one closes afterwards. */
    @Test
    void shouldLoseItsCallsToADeadPeerButNotThatPeersGets() {
        try (Job job = Job.startInJvm(2, "core.grace=1h")) {
            job.onAll(rank -> {
                CountDownLatch entered = new CountDownLatch(2 * 64);
                CountDownLatch interrupted = rank.keep("interrupted", new CountDownLatch(2 * 64));
                for (String name : List.of("during", "after")) {
                    Registration mine = rank.keep(name, Registration.ofFunctions(rank.yonder()));
                    mine.onAnyGet(_ -> {
                        entered.countDown();
                        try {
                            return new CompletableFuture<MemorySegment>().get();
                        } finally {
                            interrupted.countDown();
                        }
                    });
                    mine.onAnyPut((_, _) -> {});
                    Yonder caller = rank.keep("caller " + name, rank.newLease());
                    Handle next =
                            Handle.fromBytes(caller, Handles.ofNext(rank, mine).toBytes());
                    IntStream.range(0, 70).forEach(_ -> next.fetchAsync(0, 8));
                    next.putAsync(longs(1), 0).await();
                }
                entered.await();
            });
            CompletableFuture<?> during =
                    job.begin(0, rank -> rank.kept("during", Registration.class).close());
            job.on(0, rank -> {
                Handle own = rank.kept("during", Registration.class).handle();
                Await.until("it takes no more", () -> throwsAny(own.putAsync(longs(1), 0)::await));
                rank.keep("closing", beginClose(rank.kept("caller during", Yonder.class)));
            });
            job.crash(1);
            job.await(List.of(during));
            job.on(0, rank -> {
                rank.kept("after", Registration.class).close();
                rank.kept("interrupted", CountDownLatch.class).await();
                assertPeerFailed(1, () -> await(rank.kept("closing", CompletableFuture.class)));
            });
        }
    }
}
