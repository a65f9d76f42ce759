package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.NO_RESOURCES;
import static dev.yonder.ErrorCode.PEER_FAILED;
import static dev.yonder.ErrorCode.PROTOCOL_ERROR;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Rank;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What does not depend on the route between outsiders. */
class OpenMemberTest {
    private final Yonder owner = Route.owner();

    private static long mappings() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains("memfd:yonder-window"))
                .count();
    }

    @Test
    void shouldRefuseAnotherKeyByName() {
        try (Registration secret = Registration.allocate(owner, 8);
                Yonder stranger = Yonder.builder().start()) {
            Handle handle = Handle.fromBytes(stranger, secret.handle().toBytes());
            assertFailsSaying(PROTOCOL_ERROR, "another job key", () -> handle.fetchAndAdd(0, 1));
            assertZero(secret.memory(), "the memory");
        }
    }

    @Test
    void shouldTellBothEndsOnceOfALossAndWaitForNeither() throws Exception {
        AtomicInteger losses = new AtomicInteger();
        CompletableFuture<Boolean> again = new CompletableFuture<>();
        try (Yonder server = Route.SHM.start()) {
            Registration log = Registration.allocate(server, 8);
            Handle stays = Route.TCP.reach(log);
            Route.TCP.origin().onLoss(stays.peer(), losses::incrementAndGet);
            try (Yonder client = Route.SHM.start()) {
                Handle.fromBytes(client, log.handle().toBytes()).withNotice(0).fetchAndAdd(0, 1);
                server.onLoss(log.awaitNotice(Duration.ZERO).orElseThrow().origin(), losses::incrementAndGet);
                server.onPeerFailure(_ -> losses.addAndGet(100));
            }
            Await.until("the server hears of its client", () -> losses.get() == 1);
            assertEquals(1, stays.fetchAndAdd(0, 1));

            server.abandon();
            Await.until("the other client hears of the server", () -> losses.get() == 2);
            assertEquals(
                    OptionalInt.empty(),
                    assertFails(PEER_FAILED, () -> stays.fetchAndAdd(0, 1)).peer());
            assertFails(PEER_FAILED, stays.peer()::transport);
            Route.TCP.origin().onLoss(stays.peer(), () -> again.complete(true));
            again.get(Await.DEADLINE.toSeconds(), TimeUnit.SECONDS);
            assertEquals(2, losses.get());
        }
    }

    @Test
    void shouldCallNoListenerOfALeaseThatHasClosed() {
        AtomicInteger losses = new AtomicInteger();
        try (Yonder peer = Route.SHM.start()) {
            Yonder lease = Rank.inJvm(owner, Path.of("")).newLease();
            lease.onLoss(peer.self(), () -> losses.addAndGet(100));
            owner.onLoss(peer.self(), losses::incrementAndGet);
            lease.close();
        }
        Await.until("the open lease is told", () -> losses.get() > 0);
        assertEquals(1, losses.get());
    }

    @Test
    void shouldReachMoreBlocksThanItKeepsMapped() throws IOException {
        try (Yonder server = Route.SHM.start();
                Yonder client = Route.builder().set("core.timeout", "2s").start()) {
            long before = mappings();
            List<Registration> blocks = Stream.generate(() -> Registration.allocate(server, 8))
                    .limit(4300)
                    .toList();
            long own = mappings() - before;
            List<Handle> handles = blocks.stream()
                    .map(block -> Handle.fromBytes(client, block.handle().toBytes()))
                    .toList();
            for (long round = 0; round < 2; round++) {
                for (Handle handle : handles) {
                    assertEquals(round, handle.fetchAndAdd(0, 1));
                }
            }
            assertTrue(mappings() - before - own >= 4096);
            Await.until(
                    "the older mappings go", () -> assertDoesNotThrow(OpenMemberTest::mappings) - before - own <= 4096);

            blocks.forEach(Registration::close);
            Await.until("those of closed blocks go", () -> assertDoesNotThrow(OpenMemberTest::mappings) <= before);
        }
    }

    @Test
    void shouldRegisterTheProgramsMemoryWithNoSystemCallThatWakesAThread() throws IOException {
        MemorySegment pooled = Arena.ofAuto().allocate(4096);
        List<Registration> uses = new ArrayList<>(List.of(Registration.over(owner, pooled)));
        Path counts = Path.of("/proc/thread-self/io");
        String writes = Files.readAllLines(counts).get(3);
        for (int i = 0; i < 1000; i++) {
            uses.add(Registration.over(owner, pooled));
        }
        assertEquals(writes, Files.readAllLines(counts).get(3));
        uses.forEach(Registration::close);
    }

    @Test
    void shouldKeepAllocatedMemoryForTheFunctionsOfAClosingLease() {
        Yonder server = Route.SHM.start();
        Registration functions = Registration.ofFunctions(server);
        Registration block = Registration.allocate(server, 8);
        CountDownLatch called = new CountDownLatch(1);
        functions.onAnyGet(_ -> {
            called.countDown();
            assertFails(CLOSED, () -> block.awaitNotice(Await.DEADLINE));
            return block.memory();
        });
        Request<MemorySegment> fetch = Route.TCP.reach(functions).fetchAsync(0, 8);
        Await.until("the function runs", () -> called.getCount() == 0);

        server.close();
        assertZero(fetch.await(), "the reply");
        assertFalse(block.memory().scope().isAlive());
    }

    @Test
    void shouldSayWhenNoPortOfItsRangeIsFree() {
        Yonder.Builder narrow = Route.builder().set("core.ports", Handles.freePorts(2));
        try (Yonder _ = narrow.start()) {
            assertFailsSaying(NO_RESOURCES, "no port of core.ports", narrow::start);
        }
    }

    @Test
    void shouldRefuseSizesThatCannotBe() {
        assertFailsSaying(INVALID_ARGUMENT, "-1 bytes", () -> Registration.allocate(owner, -1));
        assertFailsSaying(NO_RESOURCES, "1125899906842624 bytes", () -> Registration.allocate(owner, 1L << 50));
        assertFails(NO_RESOURCES, () -> Registration.allocate(owner, Long.MAX_VALUE));
        try (Registration empty = Registration.allocate(owner, 0)) {
            assertEquals(
                    0, Route.SHM.reach(empty).fetchAsync(0, Handle.ALL).await().byteSize());
        }
    }
}
