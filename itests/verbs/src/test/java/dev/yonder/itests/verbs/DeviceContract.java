package dev.yonder.itests.verbs;

import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longAt;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.harness.Await;
import dev.yonder.itests.verbs.LinkPair.Context;
import dev.yonder.linux.Epoll;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.RdmaDevice.Access;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the adapter itself must enforce and signal, with the test in the core's part. */
abstract class DeviceContract {
    private final MemorySegment here = Arena.ofAuto().allocate(4096, 8).fill((byte) 1);
    private final MemorySegment there = Arena.ofAuto().allocate(4096, 8);
    private LinkPair pair;
    private Endpoint origin;
    private Endpoint target;
    private Registration local;
    private TransferQueue queue;
    private TransferQueue targetsQueue;

    abstract Transport transport();

    @BeforeEach
    void connect() throws IOException {
        pair = new LinkPair(transport(), new Context(Map.of()), new Context(Map.of()));
        pair.connect();
        origin = pair.origin;
        target = pair.target;
        local = origin.device().register(here, Access.NONE);
        queue = pair.dialled.openTransfers();
        targetsQueue = pair.accepted.openTransfers();
    }

    @AfterEach
    void close() {
        pair.close();
    }

    private static void awaitSignal(Endpoint endpoint) throws IOException {
        try (Epoll epoll = new Epoll()) {
            epoll.add(endpoint.descriptor());
            assertThat(epoll.await((int) Await.DEADLINE.toMillis())).isOne();
        }
    }

    private void awaitCompleted(long count) {
        Await.until("the adapter has done it", () -> {
            try {
                queue.advance();
                return queue.completed() == count;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    private void assertWriteIsRefused(Access access, long offset) throws IOException {
        long key = target.device().register(there.asSlice(0, 2048), access).key();
        queue.write(local, here.address(), 16, key, there.address() + offset);

        assertThatThrownBy(() -> awaitCompleted(1)).hasMessageContaining("queue pair");
        assertZero(there, "memory that the write had no right to");
    }

    @Test
    void shouldRefuseAWriteToMemoryThatMayOnlyBeRead() throws IOException {
        assertWriteIsRefused(Access.READ, 0);
    }

    @Test
    void shouldRefuseAWritePastTheRegisteredBytes() throws IOException {
        assertWriteIsRefused(Access.READ_WRITE, 2040);
    }

    @Test
    void shouldRunFarMoreWritesThanTheQueueHoldsAndSignalTheLast() throws IOException {
        long key = target.device().register(there, Access.READ_WRITE).key();
        long count = 2000;
        for (long i = 0; i < count; i++) {
            if (queue.room() == 0) {
                pair.await(() -> {
                    pair.serve();
                    queue.advance();
                    return queue.room() > 0;
                });
            }
            queue.write(local, here.address(), 1, key, there.address() + i);
        }
        awaitCompleted(count);
        assertThat(there.mismatch(here)).isEqualTo(count);

        queue.fetchAndAdd(local, here.address(), key, there.address() + 4088, 9);
        pair.await(origin::arm);
        queue.advance();
        awaitSignal(origin);
        awaitCompleted(count + 1);
        assertThat(longAt(there, 4088)).isEqualTo(9);
        assertThat(longAt(here, 0)).isZero();
    }

    /** Adds writes of one byte until the target has no receive left, and returns how many. */
    private long writeUntilOutOfCredits() throws IOException {
        long key = target.device().register(there, Access.READ_WRITE).key();
        long count = 0;
        while (queue.room() > 0) {
            while (queue.room() > 0) {
                queue.write(local, here.address(), 1, key, there.address() + count++);
            }
            awaitCompleted(count);
        }
        return count;
    }

    @Test
    void shouldWakeASleepingTargetAndThenTheOriginWhenPutsRunOutOfCredits() throws IOException {
        assertThat(target.arm()).isTrue();

        assertThat(writeUntilOutOfCredits()).isBetween(200L, 1024L);

        assertThat(origin.arm()).isTrue();
        awaitSignal(target);
        pair.serve();
        pair.await(() -> !origin.arm());
        assertThat(queue.room()).isPositive();
    }

    @Test
    void shouldCountTheWritesThatItHasStoredWithoutBeingRead() throws IOException {
        long count = writeUntilOutOfCredits();

        pair.closeAccepted();

        assertThat(targetsQueue.writesStored()).isEqualTo(count).isEqualTo(there.mismatch(here));
    }

    @Test
    void shouldApplyAnAtomicAfterEarlierReadsAndAtomics() throws IOException {
        long key = target.device().register(there, Access.READ_WRITE).key();

        queue.read(local, here.address(), 8, key, there.address());
        queue.fetchAndAdd(local, here.address() + 8, key, there.address(), 5);
        queue.compareAndSwap(local, here.address() + 16, key, there.address(), 5, 6);
        awaitCompleted(3);

        assertThat(List.of(longAt(here, 0), longAt(here, 8), longAt(here, 16), longAt(there, 0)))
                .containsExactly(0L, 0L, 5L, 6L);
    }

    @Test
    void shouldNameASettingThatMatchesNoDevicePortOrGid() {
        assertThatThrownBy(() -> transport().open(new Context(Map.of("transport.verbs.device", "absent0"))))
                .hasMessageMatching("transport.verbs.device is 'absent0', but the devices are \\S.*");
        assertThatThrownBy(() -> transport().open(new Context(Map.of("transport.verbs.port", "200"))))
                .hasMessageContaining("transport.verbs.port is 200, but");
        assertThatThrownBy(() -> transport().open(new Context(Map.of("transport.verbs.gid", "254"))))
                .hasMessageContaining("has no GID 254");
    }
}
