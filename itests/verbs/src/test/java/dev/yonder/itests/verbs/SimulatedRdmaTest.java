package dev.yonder.itests.verbs;

import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.spi.transport.Transport;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.osgi.framework.ServiceRegistration;

/** The core's side of RDMA, on a double: any machine can run it, and quickly enough for many swaps and breaks. */
class SimulatedRdmaTest extends RdmaJobContract {
    private final SimulatedRdma fabric = new SimulatedRdma();
    private final Map<Integer, ServiceRegistration<Transport>> running = new ConcurrentHashMap<>();

    @Override
    void start(int rank) {
        if (!running.containsKey(rank)) {
            running.put(rank, job.context(rank).registerService(Transport.class, fabric, null));
        }
    }

    @Override
    void stop(int rank) {
        running.remove(rank).unregister();
    }

    @Override
    Transport transport(int rank) {
        return fabric;
    }

    @Override
    void removeAdapter() {
        fabric.setRemoved(true);
    }

    @Override
    void restoreAdapter() {
        fabric.setRemoved(false);
    }

    @Override
    List<String> scenarios() {
        return List.of(
                "TransferTest",
                "PiecesTest",
                "NotificationTest",
                "ArenaTest",
                "ActiveTargetTest",
                "RequestTest",
                "MisuseTest",
                "AtomicityTest",
                "DynamicWindowTest");
    }

    @Override
    int repeats() {
        return Integer.getInteger("yonder.test.rounds", 12);
    }

    @AfterEach
    void checkFabric() {
        assertThat(fabric.abuses()).isEmpty();
        assertThat(fabric.exposedRegions())
                .as("registrations that outlive their windows")
                .isZero();
    }

    /** In a job of its own, since the count stays unknown for good. */
    @Test
    void shouldFailAPutIfItsTargetCannotTellWhetherItHasBeenStored() {
        try (LocalRanks own = new LocalRanks();
                Tap origin = new Tap(own.context(0), fabric);
                Tap target = new Tap(own.context(1), fabric);
                Registration block = Registration.allocate(own.rank(1).yonder(), 8)) {
            Handle handle =
                    Handle.fromBytes(own.rank(0).yonder(), block.handle().toBytes());
            Await.until("they use RDMA", () -> {
                handle.putAsync(longs(1), 0).await();
                return own.row(0, 1, "verbs:write").bytes() > 0;
            });
            target.stopCounting();
            origin.cutAfter(1);

            Request<?> put = handle.putAsync(longs(2), 0);
            Await.until("it has arrived", () -> longAt(block.memory(), 0) == 2);
            block.memory().fill((byte) 0);
            origin.breakCutLink();

            assertFails(ErrorCode.OUTCOME_UNKNOWN, put::await);
            assertThat(handle.fetchAndAdd(0, 1)).isZero();
        }
    }
}
