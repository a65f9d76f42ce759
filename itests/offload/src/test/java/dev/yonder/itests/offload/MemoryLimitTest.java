package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.handle.Functions;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.offload.Domain;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.Worker;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.jar.JarEntry;
import java.util.jar.JarInputStream;
import java.util.jar.JarOutputStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Handles and offload in ranks and a worker that have little direct memory, over shm and TCP, and with a full heap. */
class MemoryLimitTest {
    private static final String LIMIT = "-XX:MaxDirectMemorySize=10M";
    private static final int MIB = 1 << 20;
    private static Job job;

    @BeforeAll
    static void start() {
        job = Configuration.MIXED.start(4, "--jvm-option=" + LIMIT, "--jvm-option=-Xmx320m");
        job.on(0, rank -> {
            Kept.connect(rank);
            rank.keep(
                    "worker",
                    Kept.service(rank)
                            .newWorker()
                            .plugins("loopback")
                            .environment("JAVA_TOOL_OPTIONS", LIMIT)
                            .start());
        });
    }

    @AfterAll
    static void finish() {
        try (Job ending = job) {
            ending.finish().succeeded();
        }
    }

    /** Collective. */
    private static Handle handleOf(Rank rank, Registration mine, int owner) {
        byte[] bytes = mine.handle().toBytes();
        rank.communicator().broadcast(MemorySegment.ofArray(bytes), owner);
        return Handle.fromBytes(rank.yonder(), bytes);
    }

    @Test
    void shouldRunCollectivesLongerThanTheLimit() {
        job.onAll(rank -> {
            long[] values = new long[12 * MIB / Long.BYTES];
            Arrays.fill(values, rank.id());
            MemorySegment buffer = MemorySegment.ofArray(values);
            rank.communicator().allreduce(buffer, buffer, DataType.INT64, ReduceOp.SUM);
            assertArrayEquals(new long[] {6}, Arrays.stream(values).distinct().toArray());
            rank.communicator().allgather(Bytes.random(rank.id(), 3 * MIB), buffer);
            Bytes.assertSameBytes(Bytes.random(3, 3 * MIB), buffer.asSlice(9 * MIB), "the last part");
        });
    }

    @Test
    void shouldPutToAndGetFromEveryPeerAtOnce() {
        job.onAll(rank -> {
            int part = 4 * MIB;
            try (Registration mine = Registration.over(rank.yonder(), Bytes.zeros((long) part * rank.size()))) {
                List<Handle> all = IntStream.range(0, rank.size())
                        .mapToObj(owner -> handleOf(rank, mine, owner))
                        .toList();
                MemorySegment data = Bytes.random(rank.id(), part);
                long place = (long) part * rank.id();
                Request.awaitAll(
                        all.stream().map(peer -> peer.putAsync(data, place)).toList());
                all.stream()
                        .map(peer -> peer.fetchAsync(place, part))
                        .toList()
                        .forEach(copy -> Bytes.assertSameBytes(data, copy.await(), "the part"));
                rank.barrier();
            }
        });
    }

    @Test
    void shouldCarryTheLongestCallAndAnswer() {
        job.onAll(rank -> {
            try (Registration mine = Registration.ofFunctions(rank.yonder())) {
                AtomicReference<MemorySegment> stored = new AtomicReference<>();
                mine.onAnyPut((_, data) -> stored.set(data));
                mine.onAnyGet(_ -> stored.getAndSet(null));
                List<Handle> owners = List.of(handleOf(rank, mine, 1), handleOf(rank, mine, 2));
                if (rank.id() == 0) {
                    MemorySegment data = Bytes.random(1, Functions.MAX_BYTES);
                    for (Handle owner : owners) {
                        owner.putAsync(data, 0).await(Await.DEADLINE);
                        Bytes.assertSameBytes(
                                data, owner.fetchAsync(0, Handle.ALL).await(Await.DEADLINE), "the answer");
                    }
                }
                rank.barrier();
            }
        });
    }

    @Test
    void shouldCarryTheLongestCommandAndALongJar() {
        job.on(0, rank -> {
            Worker worker = Kept.worker(rank);
            byte[] most = Bytes.random(1, PluginClient.MAX_BYTES).toArray(JAVA_BYTE);
            try (Domain domain = Domain.create(rank.yonder())) {
                domain.setWorkers(Map.of(1L, worker))
                        .setExchange(new LoneExchange())
                        .start();
                for (PluginClient client : List.of(worker.plugin("loopback", 1), domain.plugin(1, "loopback", 1))) {
                    assertThat(Arrays.equals(client.submit(most).await(Await.DEADLINE), most))
                            .isTrue();
                }
            }

            Path padded = rank.directory().resolve("padded.jar");
            try (JarInputStream in = new JarInputStream(Files.newInputStream(Probe.jar(rank.directory())));
                    JarOutputStream out = new JarOutputStream(Files.newOutputStream(padded), in.getManifest())) {
                out.putNextEntry(new JarEntry(in.getNextJarEntry().getName()));
                in.transferTo(out);
                out.putNextEntry(new JarEntry("padding"));
                out.write(most, 0, 11 * MIB);
            }
            worker.install(padded);
            assertThat(Probe.of(worker).ask("variable", "JAVA_TOOL_OPTIONS")).isEqualTo(LIMIT);
        });
    }

    @Test
    void shouldFailWhatAFullHeapCannotTakeAndGoOn() {
        job.onAll(rank -> {
            Registration mine = rank.keep("registration", Registration.ofFunctions(rank.yonder()));
            mine.onAnyPut((_, _) -> {});
            mine.onAnyGet(call -> Bytes.zeros(call.length()));
            rank.keep("full", handleOf(rank, mine, 3));
            rank.keep("roomy", handleOf(rank, mine, 2));
        });
        job.on(3, rank -> {
            List<byte[]> ballast = rank.keep("ballast", new ArrayList<>());
            try {
                while (true) {
                    ballast.add(new byte[MIB]);
                }
            } catch (OutOfMemoryError _) {
                for (int spared = 0; spared < 4; spared++) {
                    ballast.removeLast();
                }
            }
        });
        try {
            job.on(0, rank -> {
                Handle full = rank.kept("full", Handle.class);
                assertNoRoom(full.putAsync(Bytes.zeros(Functions.MAX_BYTES), 0));
                full.putAsync(Bytes.longs(1), 0).await(Await.DEADLINE);
            });
            job.on(3, rank -> assertNoRoom(rank.kept("roomy", Handle.class).fetchAsync(0, Functions.MAX_BYTES)));
        } finally {
            job.on(3, rank -> rank.kept("ballast", List.class).clear());
        }
    }

    private static void assertNoRoom(Request<?> request) {
        assertThat(assertFails(ErrorCode.NO_RESOURCES, () -> request.await(Await.DEADLINE)))
                .hasMessageContaining("rank 3 has no memory to take a message");
    }
}
