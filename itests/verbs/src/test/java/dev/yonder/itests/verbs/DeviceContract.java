package dev.yonder.itests.verbs;

import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longAt;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.harness.Await;
import dev.yonder.linux.Epoll;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.RdmaDevice.Access;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the adapter itself must enforce and signal, with the test in the core's part. */
abstract class DeviceContract {
    private final MemorySegment here = Arena.ofAuto().allocate(4096, 8).fill((byte) 1);
    private final MemorySegment there = Arena.ofAuto().allocate(4096, 8);
    private Endpoint origin;
    private Endpoint target;
    private Link dialled;
    private Link accepted;
    private Registration local;
    private TransferQueue queue;

    private interface Condition {
        boolean holds() throws IOException;
    }

    private record Context(Map<String, String> settings) implements BackendContext {
        @Override
        public int rank() {
            return 0;
        }

        @Override
        public InetAddress bindAddress() {
            return InetAddress.getLoopbackAddress();
        }

        @Override
        public Optional<String> setting(String key) {
            return Optional.ofNullable(settings.get(key));
        }

        @Override
        public void wake() {}
    }

    abstract Transport transport();

    @BeforeEach
    void connect() throws IOException {
        origin = transport().open(new Context(Map.of()));
        target = transport().open(new Context(Map.of()));
        dialled = origin.connect(target.address());
        await(() -> (accepted = target.accept()) != null);
        await(() -> dialled.write(here, 0, 1, false) == 1);
        await(() -> accepted.read(here, 0, 1) == 1);
        local = origin.device().register(here, Access.NONE);
        queue = dialled.openTransfers();
    }

    @AfterEach
    void close() {
        dialled.close();
        accepted.close();
        origin.close();
        target.close();
    }

    private void await(Condition condition) {
        Await.until("the adapter has done it", () -> {
            try {
                origin.poll(true);
                target.poll(true);
                return condition.holds();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    private void awaitCompleted(long count) {
        await(() -> {
            queue.advance();
            return queue.completed() == count;
        });
    }

    private void assertWriteIsRefused(Access access, long offset) throws IOException {
        long key = target.device().register(there.asSlice(0, 2048), access).key();
        queue.write(local, here.address(), 16, key, there.address() + offset);

        assertThatThrownBy(() -> awaitCompleted(1)).hasMessageContaining("queue pair");
        assertZero(there, "memory that the write had no right to");
    }

    @Test
    void shouldRefuseTransfersBeforeTheTargetHasOpenedThem() throws IOException {
        assertWriteIsRefused(Access.READ_WRITE, 0);
    }

    @Test
    void shouldRefuseAWriteToMemoryThatMayOnlyBeRead() throws IOException {
        accepted.openTransfers();
        assertWriteIsRefused(Access.READ, 0);
    }

    @Test
    void shouldRefuseAWritePastTheRegisteredBytes() throws IOException {
        accepted.openTransfers();
        assertWriteIsRefused(Access.READ_WRITE, 2040);
    }

    @Test
    void shouldRunFarMoreWritesThanTheQueueHoldsAndSignalTheLast() throws IOException {
        accepted.openTransfers();
        long key = target.device().register(there, Access.READ_WRITE).key();
        long count = 2000;
        for (long i = 0; i < count; i++) {
            if (queue.room() == 0) {
                awaitCompleted(i);
            }
            queue.write(local, here.address(), 1, key, there.address() + i);
        }
        awaitCompleted(count);
        assertThat(there.mismatch(here)).isEqualTo(count);

        queue.fetchAndAdd(local, here.address(), key, there.address() + 4088, 9);
        assertThat(origin.arm()).isTrue();
        queue.advance();
        try (Epoll epoll = new Epoll()) {
            epoll.add(origin.descriptor());
            assertThat(epoll.await((int) Await.DEADLINE.toMillis())).isOne();
        }
        awaitCompleted(count + 1);
        assertThat(longAt(there, 4088)).isEqualTo(9);
        assertThat(longAt(here, 0)).isZero();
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
