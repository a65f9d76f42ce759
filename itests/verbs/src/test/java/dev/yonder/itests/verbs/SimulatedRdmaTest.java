package dev.yonder.itests.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.spi.transport.Transport;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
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
}
