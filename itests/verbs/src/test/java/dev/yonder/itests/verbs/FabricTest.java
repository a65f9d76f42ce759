package dev.yonder.itests.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.itests.verbs.LinkPair.Context;
import dev.yonder.linux.Epoll;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.RdmaDevice.Access;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the real transport makes of the adapters, ports and fabrics that it finds, on a double. */
class FabricTest {
    private static final long SUBNET_1 = 0xfec0_0000_0000_0001L;
    private static final long SUBNET_2 = 0xfec0_0000_0000_0002L;
    private static LocalRanks job;

    private VerbsDouble verbs;
    private Transport transport;

    @BeforeAll
    static void startJob() {
        job = new LocalRanks();
    }

    @AfterAll
    static void endJob() {
        job.close();
    }

    @BeforeEach
    void loadDouble(@TempDir Path root) throws IOException {
        verbs = new VerbsDouble(root);
        transport = verbs.transport(job.bundle(0, "verbs"));
    }

    @AfterEach
    void checkDouble() {
        assertThat(verbs.count("abuses")).as("see the standard error").isZero();
        assertThat(verbs.count("descriptors")).isZero();
    }

    private LinkPair between(String origin, String target, Map<String, String> settings) throws IOException {
        Map<String, String> first = new HashMap<>(settings);
        Map<String, String> second = new HashMap<>(settings);
        first.put("transport.verbs.device", origin);
        second.put("transport.verbs.device", target);
        return new LinkPair(transport, new Context(first), new Context(second));
    }

    private void assertConnects(String origin, String target, Map<String, String> settings) throws IOException {
        try (LinkPair pair = between(origin, target, settings)) {
            pair.connect();
        }
        assertThat(verbs.count("timeouts")).isZero();
    }

    /** No packet may be left to time out, which takes seconds on a real adapter. */
    private void assertRefusedAtOnce(String origin, String target, String reason) throws IOException {
        try (LinkPair pair = between(origin, target, Map.of())) {
            assertThatThrownBy(pair::connect).hasMessageContaining(reason);
        }
        assertThat(verbs.count("timeouts")).isZero();
    }

    @Test
    void shouldUseThePartitionInWhichThePortIsAFullMember() throws IOException {
        verbs.add("a", Map.of("pkeys", 0x7fff_0000_8012_0000L));
        verbs.add("b", Map.of("pkeys", 0x7fff_8012_0000_0000L));
        verbs.add("limited", Map.of("pkeys", 0x0012_0000_0000_0000L));

        assertConnects("a", "b", Map.of());
        assertConnects("limited", "a", Map.of());
        assertRefusedAtOnce("limited", "limited", "0x0012 here and 0x0012 at the peer are both limited members");
    }

    @Test
    void shouldLetASettingChooseThePartition() throws IOException {
        verbs.add("a", Map.of("pkeys", 0x8001_8003_0000_0000L));
        verbs.add("b", Map.of("pkeys", 0x8002_0000_0000_8003L));

        assertRefusedAtOnce("a", "b", "0x8001 here and 0x8002 at the peer differ; see transport.verbs.partition");
        assertConnects("a", "b", Map.of("transport.verbs.partition", "0x8003"));
        assertConnects("a", "b", Map.of("transport.verbs.partition", "0x3"));
        assertThatThrownBy(() -> between("a", "b", Map.of("transport.verbs.partition", "0x8002")))
                .hasMessage("transport.verbs.partition is 0x0002, but port 1 of a has only 0x8001, 0x8003");
    }

    @Test
    void shouldCrossSubnetsByTheRoutedLid() throws IOException {
        verbs.add("a", Map.of("prefix", SUBNET_1, "routed_lid", 0x4001));
        verbs.add("b", Map.of("prefix", SUBNET_2, "routed_lid", 0x4002));
        verbs.add("beside-a", Map.of("prefix", SUBNET_1, "routed_lid", 0x4003));
        verbs.add("unrouted", Map.of("prefix", SUBNET_2));

        assertConnects("a", "b", Map.of());
        assertConnects("a", "beside-a", Map.of());
        assertConnects("b", "unrouted", Map.of());
        assertRefusedAtOnce("a", "unrouted", "subnets are fec0000000000001 here and fec0000000000002 at the peer");
    }

    @Test
    void shouldJoinRoceOnlyToRoce() throws IOException {
        verbs.add("ib", Map.of());
        verbs.add("roce0", Map.of("ethernet", 1));
        verbs.add("roce1", Map.of("ethernet", 1));

        assertConnects("roce0", "roce1", Map.of());
        assertRefusedAtOnce("roce0", "ib", "not both InfiniBand or both RoCE");
    }

    @Test
    void shouldNotOfferAnAdapterThatCannotWork() throws IOException {
        verbs.add("iwarp0", Map.of("ethernet", 1, "iwarp", 1));
        verbs.add("mana0", Map.of("ethernet", 1, "max_message", 0));

        assertThat(transport.unavailableReason().orElseThrow())
                .startsWith("iwarp0 is an iWARP adapter, which is not supported;")
                .contains("port 1 of mana0 reports messages of at most 0 bytes");

        verbs.add("roce0", Map.of("ethernet", 1));
        assertThat(transport.unavailableReason()).isEmpty();
        assertThat(chosenBy(1, Map.of())).containsExactly(3L);
    }

    @Test
    void shouldMakeNoQueuePairUntilTheKeyIsProved() throws IOException {
        verbs.add("a", Map.of());
        try (LinkPair pair = between("a", "a", Map.of())) {
            pair.greet();
            assertThat(verbs.count("queue pairs")).isZero();

            pair.connect();
            assertThat(verbs.count("queue pairs")).isEqualTo(2);
        }
    }

    /** A write that is posted alone brings a read too. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shouldPostNoMoreReadsThanManaHolds(boolean writes) throws IOException {
        verbs.add("mana", Map.of("max_reads", 128));
        MemorySegment here = Arena.ofAuto().allocate(8);
        MemorySegment there = Arena.ofAuto().allocate(8);
        try (LinkPair pair = between("mana", "mana", Map.of())) {
            pair.connect();
            Registration local = pair.origin.device().register(here, Access.NONE);
            long key = pair.target.device().register(there, Access.READ_WRITE).key();
            TransferQueue queue = pair.dialled.openTransfers();
            verbs.set("mana", "slow_completion", 1);

            long count = 0;
            for (; queue.room() > 0; count++) {
                if (writes && count % 4 == 3) {
                    queue.write(local, here.address(), 8, key, there.address());
                } else {
                    queue.read(local, here.address(), 8, key, there.address());
                }
                queue.advance();
            }
            verbs.set("mana", "slow_completion", 0);
            queue.advance();

            assertThat(queue.completed()).isEqualTo(count).isEqualTo(128);
            assertThat(queue.room()).isPositive();
        }
    }

    @Test
    void shouldSendInlineOnlyWhatTheAdapterHasGranted() throws IOException {
        verbs.add("hns", Map.of("max_inline", 32));
        MemorySegment sent = Bytes.random(1, 129);
        try (LinkPair pair = between("hns", "hns", Map.of())) {
            pair.connect();
            for (long length : new long[] {32, 33, 128, 129}) {
                MemorySegment received = Bytes.zeros(length);

                assertThat(pair.dialled.write(sent, 0, length, false)).isEqualTo(length);
                pair.await(() -> pair.accepted.read(received, 0, length) == length);

                Bytes.assertSameBytes(sent.asSlice(0, length), received, "the message");
            }
        }
    }

    @Test
    void shouldFreeAQueuePairWhoseLinkClosesWhileItConnects() throws IOException {
        verbs.add("a", Map.of("slow_resolution", 1));
        try (LinkPair pair = between("a", "a", Map.of())) {
            pair.sayKeyIsProved();
            pair.await(() -> verbs.count("resolving") == 2);

            pair.closeAccepted();
            assertThatThrownBy(pair::greet).hasMessageContaining("closed");
            verbs.set("a", "slow_resolution", 0);
        }
    }

    @Test
    void shouldSignalARemovalOnceAndThenWaitForThatAdapter() throws IOException {
        verbs.add("a", Map.of());
        verbs.add("storage", Map.of("fabric", 2));
        try (Endpoint endpoint = transport.open(new Context(Map.of()));
                Epoll epoll = new Epoll()) {
            epoll.add(endpoint.descriptor());
            assertThat(endpoint.arm()).isTrue();

            verbs.remove("a");

            assertThat(epoll.await((int) Await.DEADLINE.toMillis())).isOne();
            endpoint.poll(true);
            assertThat(endpoint.failure()).hasValue("a has been removed or reset");
            assertThat(epoll.await(0)).isZero();
        }
        assertThatThrownBy(() -> transport.open(new Context(Map.of()))).hasMessageStartingWith("a has been removed");
        verbs.add("a", Map.of());
        assertThat(chosenBy(1, Map.of())).containsExactly(1L);
    }

    /** Returns the LID of the port that each of the first ranks uses. Adapters get theirs from 1, as they are added. */
    private List<Long> chosenBy(int ranks, Map<String, String> settings) throws IOException {
        List<Long> lids = new ArrayList<>();
        for (int rank = 0; rank < ranks; rank++) {
            try (LinkPair pair = new LinkPair(transport, new Context(rank, settings), new Context(rank, settings))) {
                pair.connect();
                lids.add(verbs.count("last lid"));
            }
        }
        return lids;
    }

    private void addPort(String adapter, int gigabits, int fabric, String localCpus) {
        verbs.add(adapter, Map.of("fabric", fabric));
        verbs.write("sys/class/infiniband/" + adapter + "/ports/1/rate", gigabits + " Gb/sec (4X HDR)");
        verbs.write("sys/class/infiniband/" + adapter + "/device/local_cpus", localCpus);
    }

    @Test
    void shouldSpreadRanksOverTheFastestPortsOfOneFabric() throws IOException {
        addPort("mlx5_0", 56, 1, "ff");
        addPort("mlx5_1", 200, 1, "ff");
        addPort("mlx5_2", 200, 1, "ff");
        addPort("mlx5_3", 200, 2, "ff");
        verbs.add("a-roce", Map.of("ethernet", 1));

        assertThat(chosenBy(6, Map.of())).containsExactly(2L, 3L, 2L, 2L, 3L, 3L);
    }

    @Test
    void shouldPreferAPortOnTheRanksNumaNode() throws IOException {
        addPort("mlx5_0", 200, 1, "00000000,ffffffff");
        addPort("mlx5_1", 200, 1, "ffffffff,00000000");
        verbs.write("proc/self/status", "Name:\tjava\nCpus_allowed:\t00000030,00000000\nCpus_allowed_list:\t36-37");

        assertThat(chosenBy(2, Map.of())).containsExactly(2L, 2L);
    }

    @Test
    void shouldUseTheFabricThatCarriesTheJobsAddress() throws IOException {
        addPort("mlx5_0", 400, 2, "ff");
        addPort("mlx5_1", 100, 1, "ff");
        addPort("mlx5_2", 200, 1, "ff");
        verbs.write("sys/class/net/lo/address", "00:00:10:87:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:02");

        assertThat(chosenBy(2, Map.of())).containsExactly(3L, 3L);
        assertThat(chosenBy(2, Map.of("job.interface", "lo"))).containsExactly(2L, 2L);
    }

    @Test
    void shouldDescribeWhatItHasFound() {
        addPort("mlx5_0", 200, 1, "ff");
        verbs.add("mlx5_0", Map.of("max_inline", 32, "relaxed_only", 1, "no_solicited", 1));
        verbs.add("roce0", Map.of("ethernet", 1));
        verbs.add("iwarp0", Map.of("iwarp", 1));

        assertThat(transport.details(new Context(Map.of())))
                .containsExactly(
                        "libibverbs.so.1",
                        "uses port 1 of mlx5_0: InfiniBand, 200.0 Gb/s, MTU 4096, GID 0, partition 0xffff; vendor 0xd0b1e, part 7, firmware 1.2.3",
                        "32 bytes inline, 1073741824 in a transfer, 16 reads at once, 1024 receives, atomics, relaxed ordering, wakes for every put",
                        "also port 1 of roce0: RoCE v2, 0.0 Gb/s, MTU 4096, GID 0, partition 0xffff; vendor 0xd0b1e, part 7, firmware 1.2.3",
                        "iwarp0 is an iWARP adapter, which is not supported");
    }
}
