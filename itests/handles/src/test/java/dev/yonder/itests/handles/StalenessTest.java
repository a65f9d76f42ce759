package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.ErrorCode.PEER_FAILED;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Task;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A stale handle gives the right bytes or a typed error, and never other bytes. */
class StalenessTest {
    private static final int CLOSES = 100_000;

    /** Long enough that the owner sends a get from the memory itself. */
    private static final int WORDS = 4200;

    @SuppressWarnings("ArrayRecordComponent")
    private record Use(byte[] handle, long number) {}

    @Test
    void shouldRefuseTheHandlesOfAnOwnerThatHasRestartedOnItsPort() throws IOException {
        String ports = Handles.freePorts(8);
        List<Handle> earlier = List.of();
        byte[] first = null;
        for (long run = 1; run <= 100; run++) {
            try (Yonder owner = Route.builder().set("core.ports", ports).start()) {
                Registration block = Registration.allocate(owner, Long.BYTES);
                block.memory().set(JAVA_LONG, 0, run);
                byte[] bytes = block.handle().toBytes();
                first = first == null ? bytes : first;
                // Only the owner's id and the checksum differ.
                assertEquals(-1, Arrays.mismatch(first, 24, 76, bytes, 24, 76));

                for (Handle stale : earlier) {
                    assertFails(PEER_FAILED, () -> stale.peer().transport());
                    assertFails(
                            PEER_FAILED,
                            () -> stale.putAsync(Bytes.longs(-1), 0).await());
                    assertFails(
                            PEER_FAILED, () -> stale.fetchAsync(0, Long.BYTES).await());
                }
                earlier = List.of(Route.SHM.reach(block), Route.TCP.reach(block));
                for (Handle handle : earlier) {
                    assertEquals(run, handle.fetchAndAdd(0, 0));
                }
                if (run % 2 == 0) {
                    owner.abandon();
                }
            }
            for (Handle stale : earlier) {
                YonderException failure = assertThrows(YonderException.class, () -> stale.fetchAndAdd(0, 1));
                assertTrue(failure.code() == PEER_FAILED || failure.code() == NOT_FOUND, failure::toString);
            }
        }
    }

    /**
     * The owner registers one buffer again and again, with a new number in every word, and now and then allocates a block instead. The
     * origin puts only the number of its handle's use, so a late put or get shows as another number.
     */
    @ParameterizedTest
    @EnumSource(names = {"SHM", "TCP"})
    void shouldNeverMixTheUsesOfReusedMemory(Route route) {
        Yonder owner = Route.owner();
        AtomicReference<Use> current = new AtomicReference<>();
        AtomicLong served = new AtomicLong();
        AtomicLong refused = new AtomicLong();
        AtomicBoolean over = new AtomicBoolean();
        Task origin = Task.start(() -> {
            Await.until("there is a use", () -> current.get() != null);
            for (Random random = new Random(1); !over.get(); ) {
                (tryUse(route, current.get(), random) ? served : refused).incrementAndGet();
            }
        });
        try (Arena arena = owner.newArena()) {
            MemorySegment pooled = arena.allocate(JAVA_LONG, WORDS);
            long[] words = new long[WORDS];
            for (long number = 1; number <= CLOSES && !origin.isDone(); number++) {
                Arrays.fill(words, number);
                MemorySegment expected = MemorySegment.ofArray(words);
                boolean allocates = number % 25 == 0;
                try (Registration use = allocates
                        ? Registration.allocate(owner, pooled.byteSize())
                        : Registration.over(owner, pooled.copyFrom(expected))) {
                    if (allocates) {
                        use.memory().copyFrom(expected);
                    }
                    current.set(new Use(use.handle().toBytes(), number));
                    // Some uses last until the origin is at work on them.
                    long before = served.get();
                    while (number % 10 == 0 && served.get() == before && !origin.isDone()) {
                        Thread.yield();
                    }
                    assertSameBytes(expected, use.memory(), "use " + number);
                }
            }
        } finally {
            over.set(true);
        }
        origin.join();
        assertTrue(
                served.get() >= CLOSES / 10 && refused.get() > 0, served + " were served, and " + refused + " refused");
    }

    private static boolean tryUse(Route route, Use use, Random random) {
        long[] words = new long[random.nextBoolean() ? WORDS : 1 + random.nextInt(64)];
        Arrays.fill(words, use.number);
        Handle handle = Handle.fromBytes(route.origin(), use.handle);
        MemorySegment got = Bytes.zeros((long) words.length * Long.BYTES);
        try {
            switch (random.nextInt(3)) {
                case 0 -> handle.putAsync(MemorySegment.ofArray(words), 0).await();
                case 1 -> assertEquals(use.number, handle.fetchAndAdd(0, 0));
                default -> {
                    handle.getAsync(got, 0).await();
                    assertSameBytes(MemorySegment.ofArray(words), got, "a get of use " + use.number);
                }
            }
            return true;
        } catch (YonderException e) {
            assertEquals(NOT_FOUND, e.code(), e::toString);
            return false;
        }
    }
}
