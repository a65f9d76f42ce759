package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.ErrorCode.OUTCOME_UNKNOWN;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Handle;
import dev.yonder.handle.PutChannel;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

/** Every way in which a handle can go away ends the requests that wait for it. */
class EndingTest {
    /** A put function that returns only when it is interrupted, and a get function that answers once it is running. */
    private static CountDownLatch serveStuck(Registration registration) {
        CountDownLatch entered = new CountDownLatch(1);
        CountDownLatch interrupted = new CountDownLatch(1);
        registration.onAnyPut((_, _) -> {
            entered.countDown();
            try {
                interrupted.await();
            } finally {
                interrupted.countDown();
            }
        });
        registration.onAnyGet(_ -> {
            entered.await();
            return longs(0);
        });
        return interrupted;
    }

    /** Returns a put that is running at the owner, and one that waits behind it. */
    private static List<Request<Void>> getStuck(Handle handle) {
        Handle tagged = handle.withTag(1);
        List<Request<Void>> puts = List.of(tagged.putAsync(longs(1), 0), tagged.putAsync(longs(2), 0));
        tagged.fetchAsync(0, 8).await();
        return puts;
    }

    @Scenario(ranks = 2)
    void shouldEndRunningAndWaitingRequestsOnAbandoning(Rank rank) throws InterruptedException {
        Registration mine = Registration.ofFunctions(rank.yonder());
        CountDownLatch interrupted = serveStuck(mine);
        List<Request<Void>> puts = getStuck(Handles.ofNext(rank, mine));
        rank.barrier();
        mine.abandon();
        assertFails(OUTCOME_UNKNOWN, puts.get(0)::await);
        assertFails(NOT_FOUND, puts.get(1)::await);
        interrupted.await();
    }

    private static boolean failsWith(ErrorCode code, Runnable call) {
        try {
            call.run();
            return false;
        } catch (YonderException e) {
            assertEquals(code, e.code());
            return true;
        }
    }

    @Scenario(ranks = 2)
    void shouldRunTheRequestsThatHaveArrivedBeforeClosing(Rank rank) {
        Registration mine = Registration.ofFunctions(rank.yonder());
        CountDownLatch release = serveStuck(mine);
        List<Request<Void>> puts = getStuck(Handles.ofNext(rank, mine));
        Handle own = mine.handle();
        rank.barrier();
        CompletableFuture<Void> closing = CompletableFuture.runAsync(mine::close, Handles.NEW_THREAD);
        Await.until("it takes no more", () -> failsWith(NOT_FOUND, own.fetchAsync(0, 8)::await));
        assertFalse(closing.isDone());
        release.countDown();
        closing.join();
        Request.awaitAll(puts);
    }

    @Scenario(ranks = 2)
    void shouldNameThePutsBehindAFunctionThatClosesItsHandle(Rank rank) {
        Registration mine = Registration.ofFunctions(rank.yonder());
        CountDownLatch queued = new CountDownLatch(1);
        CompletableFuture<YonderException> thrown = new CompletableFuture<>();
        mine.onAnyPut((_, _) -> {
            queued.await();
            thrown.complete(assertFailsSaying(CLOSED, "0 running and 1 waiting: a put of rank", mine::close));
        });
        mine.onAnyGet(_ -> longs(0));
        List<Request<Void>> puts = getStuck(Handles.ofNext(rank, mine));
        rank.barrier();
        queued.countDown();
        puts.get(0).await();
        assertFails(NOT_FOUND, puts.get(1)::await);
        thrown.join();
    }

    @Test
    void shouldNameTheRequestsThatACloseCouldNotFinish() {
        try (Job job = Job.startInJvm(1, "core.grace=300ms")) {
            job.on(0, rank -> {
                Yonder owner = rank.newLease();
                Registration stuck = Registration.ofFunctions(owner);
                serveStuck(stuck);
                byte[] name = stuck.handle().toBytes();
                Yonder caller = rank.newLease();
                List<Request<Void>> given = getStuck(Handle.fromBytes(caller, name));
                assertFailsSaying(CLOSED, "2 of its calls to functions unanswered", caller::close);
                given.forEach(put -> assertFails(CLOSED, put::await));

                List<Request<Void>> later = getStuck(Handle.fromBytes(rank.yonder(), name));
                assertFailsSaying(OUTCOME_UNKNOWN, "1 running and 3 waiting: a put of rank 0 with tag 1", owner::close);
                later.forEach(put -> assertFails(NOT_FOUND, put::await));
                stuck.close();
            });
        }
    }

    /** The origin is frozen from before its get is served until the memory is reused. The get outgrows the shm ring between ranks 0 and 2. */
    @Scenario(on = Configuration.MIXED)
    void shouldSendNothingFromMemoryThatHasBeenUnregistered(Job job) {
        int length = 3 << 20;
        byte[] name = job.ask(2, rank -> {
            MemorySegment memory = rank.keep("arena", rank.yonder().newArena()).allocate(length + 8L);
            rank.keep("memory", memory).copyFrom(Bytes.random(1, length));
            return rank.keep("lent", Registration.over(rank.yonder(), memory))
                    .handle()
                    .toBytes();
        });
        job.on(
                0,
                rank -> rank.keep("handle", Handle.fromBytes(rank.yonder(), name))
                        .fetchAsync(0, 8)
                        .await());
        Processes.freeze(job.process(2));
        try {
            job.on(0, rank -> {
                Handle handle = rank.kept("handle", Handle.class);
                rank.keep("get", handle.fetchAsync(0, length));
                Request<Void> flag = handle.putAsync(longs(1), length);
                assertFails(ErrorCode.TIMEOUT, () -> flag.await(Duration.ofMillis(50)));
            });
            Processes.freeze(job.process(0));
            Processes.thaw(job.process(2));
            job.on(2, rank -> {
                MemorySegment memory = rank.kept("memory", MemorySegment.class);
                Await.until("the get has been served", () -> longAt(memory, length) == 1);
                rank.kept("lent", Registration.class).close();
                memory.fill((byte) 0);
            });
        } finally {
            Processes.thaw(job.process(0));
            Processes.thaw(job.process(2));
        }
        job.on(
                0,
                rank -> Bytes.assertSameBytes(
                        Bytes.random(1, length),
                        (MemorySegment) rank.kept("get", Request.class).await(),
                        "the get"));
        job.on(2, rank -> rank.kept("arena", Arena.class).close());
    }

    @Scenario(ranks = 2)
    void shouldAnswerTheRequestOfAFunctionThatUnregistersItsHandle(Rank rank) {
        Registration mine = Registration.ofFunctions(rank.yonder());
        mine.onAnyGet(_ -> {
            mine.close();
            return longs(1);
        });
        Handle next = Handles.ofNext(rank, mine);
        assertEquals(1, longAt(next.fetchAsync(0, 8).await(), 0));
        assertFails(NOT_FOUND, next.fetchAsync(0, 8)::await);
    }

    @Scenario(ranks = Scenario.WORLD_SIZE)
    void shouldEndWhatALeaseMadeAndAskedFor(Rank rank) {
        try (Registration kept = Registration.over(rank.yonder(), longs(7))) {
            CountDownLatch release = serveStuck(kept);
            Handle keptByNext = Handles.ofNext(rank, kept);
            Yonder lease = rank.newLease();
            Handle freedByNext = Handles.ofNext(rank, Registration.over(lease, longs(8)));
            CollectiveHandle array = CollectiveHandle.allocate(lease.world(), Distribution.block(rank.size(), 9), 8);
            MemorySegment part = array.memory();
            Handle leased = Handle.fromBytes(lease, keptByNext.toBytes());
            PutChannel channel = leased.openPutChannel();
            List<Request<Void>> puts = getStuck(leased);
            rank.barrier();

            CompletableFuture<Void> closing = CompletableFuture.runAsync(lease::close, Handles.NEW_THREAD);
            Await.until("the lease is closing", () -> failsWith(CLOSED, lease::world));
            rank.barrier();
            release.countDown();
            closing.join();
            Request.awaitAll(puts, Duration.ZERO);
            assertFails(CLOSED, () -> leased.fetchAsync(0, 8));
            assertFails(CLOSED, () -> channel.put(longs(1), 0));
            assertFails(CLOSED, () -> array.putAsync(longs(1), 0));
            assertFalse(part.scope().isAlive());
            array.close();
            rank.barrier();
            assertFails(NOT_FOUND, freedByNext.fetchAsync(0, 8)::await);
            assertEquals(7, longAt(keptByNext.fetchAsync(0, 8).await(), 0));
            rank.barrier();
        }
    }

    /** One job of its own serves both, since starting it is the cost. */
    @Scenario(on = {Configuration.SHM, Configuration.TCP})
    void shouldFailRequestsToADeadOwnerAndRefuseAHandleUnderAnotherKey(Job shared, Configuration configuration) {
        byte[] foreign = shared.ask(0, rank -> {
            try (Registration mine = Registration.ofFunctions(rank.yonder())) {
                return mine.handle().toBytes();
            }
        });
        try (Job job = configuration.startInJvm(2)) {
            job.onAll(rank -> {
                assertFailsSaying(
                        ErrorCode.PROTOCOL_ERROR,
                        "another job key",
                        Handle.fromBytes(rank.yonder(), foreign).fetchAsync(0, 1)::await);
                Registration mine = Registration.over(rank.yonder(), longs(0));
                serveStuck(mine);
                Handle next = rank.keep("next", Handles.ofNext(rank, mine));
                rank.keep("array", CollectiveHandle.allocate(rank.communicator(), Distribution.block(2, 2), 8));
                rank.keep("puts", getStuck(next));
            });
            job.crash(1);
            job.on(0, EndingTest::checkAfterDeath);
        }
    }

    private static void checkAfterDeath(Rank rank) {
        for (Object put : rank.kept("puts", List.class)) {
            assertPeerFailed(1, ((Request<?>) put)::await);
        }
        Handle dead = rank.kept("next", Handle.class);
        assertPeerFailed(1, () -> dead.putAsync(longs(1), 0));
        assertPeerFailed(1, () -> dead.withTag(1).fetchAsync(0, 8));
        assertPeerFailed(1, dead.openGetChannel()::flush);
        try (CollectiveHandle array = rank.kept("array", CollectiveHandle.class)) {
            assertPeerFailed(1, array.putAsync(longs(3, 4), 0)::await);
            assertEquals(3, longAt(array.memory(), 0));
        }
    }
}
