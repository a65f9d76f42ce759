package dev.yonder.itests.verbs;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.harness.Bytes;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Collectives;
import dev.yonder.offload.plugins.Loopback;
import dev.yonder.offload.plugins.Messaging;
import dev.yonder.offload.plugins.Rdmo;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/** Offload between two hosts and their workers, which have no transport but verbs. */
final class OffloadCheck {
    private static final int BYTES = 300_000;

    private OffloadCheck() {}

    static void run(LocalRanks job) {
        job.onAll(rank -> {
            Communicator pair = rank.communicator().split(rank.id() / 2, 0);
            if (pair.size() == 2) {
                useWorker(rank.yonder(), pair);
            }
        });
    }

    private static void useWorker(Yonder yonder, Communicator pair) {
        int own = pair.rank();
        try (OffloadService service = OffloadService.connect(yonder);
                Worker worker = service.newWorker()
                        .set(LaunchSettings.TRANSPORT_ONLY, "verbs")
                        .plugins("loopback", "messaging", "collectives", "rdmo")
                        .start();
                Domain domain = Domain.create(yonder)) {
            assertThat(worker.transport()).isEqualTo("verbs");
            assertThat(Loopback.of(worker).echoAsync(42).await()).isEqualTo(42);

            // No worker can map it.
            MemorySegment buffer = Arena.ofAuto().allocate(2L * BYTES, Long.BYTES);
            domain.setBufferCount(1)
                    .addBuffer(buffer)
                    .setWorkers(Map.of((long) own, worker))
                    .setExchange(Exchange.over(pair))
                    .start();

            MemorySegment sum = buffer.asSlice(0, 8).copyFrom(longs(own + 1));
            Collectives.of(domain)
                    .allreduceAsync(sum, sum, DataType.INT64, ReduceOp.SUM)
                    .await();
            assertThat(longAt(sum, 0)).isEqualTo(3);

            Messaging messaging = Messaging.of(domain);
            MemorySegment incoming = buffer.asSlice(BYTES, BYTES);
            Request<?> received = messaging.receiveAsync(5, Messaging.EXACT, incoming);
            messaging
                    .sendAsync(1 - own, 5, buffer.asSlice(0, BYTES).copyFrom(Bytes.random(own, BYTES)))
                    .await();
            received.await();
            assertSameBytes(Bytes.random(1 - own, BYTES), incoming, "the other host's message");

            appendToOtherHost(domain, pair, buffer.asSlice(0, 24).fill((byte) 0));
        }
    }

    /** The memory holds a cursor and then the log. */
    private static void appendToOtherHost(Domain domain, Communicator pair, MemorySegment memory) {
        int own = pair.rank();
        int other = 1 - own;
        Rdmo local = Rdmo.at(domain, own);
        long[] cursorKeys = pair.allgather(local.expose(memory.asSlice(0, 8)));
        long[] dataKeys = pair.allgather(local.expose(memory.asSlice(8)));
        Rdmo.Log log = new Rdmo.Log(cursorKeys[other], 0, dataKeys[other]);

        Rdmo remote = Rdmo.at(domain, other);
        remote.append(log, longs(10 + own));
        remote.append(log, longs(20 + own));
        remote.flush();
        pair.barrier();

        assertSameBytes(longs(16, 10 + other, 20 + other), memory, "the cursor and the other host's records");
    }
}
