package dev.yonder.core.mesh;

import static dev.yonder.settings.Settings.CORE_GRACE;
import static dev.yonder.settings.Settings.CORE_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import dev.yonder.core.Port;
import dev.yonder.core.Promise;
import dev.yonder.core.Region;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.core.link.MemoryTransport;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.mesh.Simulation.Node;
import dev.yonder.settings.Settings;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The link protocol and the failure detector, in a seeded {@link Simulation}. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class MeshSimulationTest {
    private static final long PORT = Port.FIRST_FIXED;
    private static final Duration SECOND = Duration.ofSeconds(1);
    private static final Duration MINUTE = Duration.ofMinutes(1);
    private static final Map<String, String> TEN_SECONDS = Map.of(CORE_TIMEOUT, "10s", CORE_GRACE, "1h");
    private static final Map<String, String> EIGHT_MINUTES = Map.of(CORE_TIMEOUT, "8m", CORE_GRACE, "8m");
    private static final Map<String, String> LONG_TIMEOUT = Map.of(CORE_TIMEOUT, "1000h");

    static LongStream seeds() {
        return LongStream.rangeClosed(1, 12);
    }

    /** Starts members that are linked to their next ranks. Hosts that are named alike are one. */
    private static Simulation start(long seed, String... hosts) throws IOException {
        return start(seed, TEN_SECONDS, hosts);
    }

    private static Simulation start(long seed, Map<String, String> settings, String... hosts) throws IOException {
        Simulation simulation = new Simulation(seed);
        simulation.addAll(List.of(hosts), settings, SECOND);
        simulation.run(2, SECOND);
        return simulation;
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void shouldDeliverEachMessageOnceAndInOrderWhileLinksBreakAndTheMeshGrows(long seed) throws IOException {
        assertThat(exchangeMessages(seed)).hasSizeGreaterThan(100);
    }

    @Test
    void shouldRepeatARunFromItsSeed() throws IOException {
        assertThat(exchangeMessages(7)).isEqualTo(exchangeMessages(7)).isNotEqualTo(exchangeMessages(8));
    }

    private record Delivery(int from, int to, long number) {}

    /** Checks the deliveries, and returns them in the order in which they happened. */
    private static List<Delivery> exchangeMessages(long seed) throws IOException {
        List<Delivery> sent = new ArrayList<>();
        List<Delivery> delivered = new ArrayList<>();
        try (Simulation simulation = new Simulation(seed)) {
            Random random = simulation.random;
            MemoryTransport better = simulation.newTransport("better", 2);
            for (int step = 0; step < 3000; step++) {
                int size = simulation.nodes.size();
                if (size < 2 || step % 500 == 499) {
                    simulation
                            .add("host" + size, TEN_SECONDS, SECOND)
                            .mesh
                            .openPort(
                                    PORT,
                                    (source, number, _) -> delivered.add(new Delivery(source.serial(), size, number)));
                } else if (step == 1200) {
                    simulation.nodes.forEach(node -> node.mesh.transports.offer(better));
                } else if (random.nextInt(200) == 0) {
                    (random.nextBoolean() ? better : simulation.transport).breakLinks();
                } else if (random.nextInt(10) == 0) {
                    Delivery message = new Delivery(random.nextInt(size), random.nextInt(size), step);
                    sent.add(message);
                    simulation
                            .nodes
                            .get(message.from)
                            .mesh
                            .target(message.to)
                            .send(PORT, step, new byte[random.nextInt(300)], null);
                }
                simulation.elapse(Duration.ofMillis(1));
                simulation.step();
            }
            simulation.run(60, SECOND);

            assertThat(byPair(delivered)).isEqualTo(byPair(sent));
            assertThat(simulation.nodes)
                    .hasSize(8)
                    .allSatisfy(node -> assertThat(node.failures).isEmpty());
            assertThat(simulation.nodes.get(0).mesh.target(1).transport()).isEqualTo("better");
        }
        return delivered;
    }

    private static Map<List<Integer>, List<Delivery>> byPair(List<Delivery> messages) {
        return messages.stream().collect(Collectors.groupingBy(message -> List.of(message.from, message.to)));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void shouldTellEverySurvivorOnceOfEachExit(long seed) throws IOException {
        try (Simulation simulation = start(seed, "a", "a", "a", "b", "b", "c")) {
            List<Node> victims = new ArrayList<>(simulation.nodes);
            Collections.shuffle(victims, simulation.random);
            for (Node victim : victims.subList(0, 3)) {
                victim.exit();
                IntStream.range(0, simulation.random.nextInt(30)).forEach(_ -> simulation.step());
            }

            simulation.run(3, SECOND);

            List<Integer> serials = victims.subList(0, 3).stream()
                    .map(victim -> victim.mesh.peers.self())
                    .toList();
            for (Node survivor : victims.subList(3, 6)) {
                assertThat(survivor.failures).containsExactlyInAnyOrderElementsOf(serials);
                assertThat(serials).allMatch(survivor.mesh.peers::hasEnded);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void shouldCutOffASilentMemberAfterTheTimeoutAndTellItWhenItReturns(long seed) throws IOException {
        try (Simulation simulation = start(seed, "a", "b", "c")) {
            Node silent = simulation.nodes.get(1);
            List<Node> others = List.of(simulation.nodes.get(0), simulation.nodes.get(2));
            silent.paused = true;

            simulation.run(8, SECOND);
            assertThat(others).allSatisfy(node -> assertThat(node.failures).isEmpty());
            simulation.run(4, SECOND);
            assertThat(others).allSatisfy(node -> assertThat(node.failures).containsExactly(1));

            silent.paused = false;
            simulation.run(30, SECOND);
            assertThat(silent.mesh.peers.isOut()).isTrue();
            assertThat(silent.failures).isEmpty();
            assertThat(others).allSatisfy(node -> assertThat(node.failures).containsExactly(1));
        }
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void shouldAgreeOnAMemberWhoseStreamIsLostAndNotCountItAsEndedWhileItCanWrite(long seed) throws IOException {
        try (Simulation simulation = start(seed, "a", "a", "a", "a")) {
            List<Node> others = List.of(simulation.nodes.get(0), simulation.nodes.get(2), simulation.nodes.get(3));
            others.forEach(node -> node.mesh.memory().markMappedByNeighbours());
            LocalMesh first = others.getFirst().mesh;
            first.engine.run(
                    () -> first.routes.to(1).failStream(new Fault(ErrorCode.PROTOCOL_ERROR, "a bad frame", 1)));

            simulation.run(15, SECOND);
            assertThat(others)
                    .allSatisfy(node -> assertThat(node.failures).containsExactly(1))
                    .noneMatch(node -> node.mesh.peers.hasEnded(1));
            simulation.nodes.get(1).exit();
            simulation.run(1, SECOND);

            assertThat(others).allMatch(node -> node.mesh.peers.hasEnded(1));
        }
    }

    @Test
    void shouldKillASilentNeighbourThatMapsMemoryBeforeItCountsAsFailed() throws IOException {
        try (Simulation simulation =
                start(1, Map.of(CORE_TIMEOUT, "10s", Settings.CORE_ON_SILENCE, "kill"), "a", "a")) {
            Node owner = simulation.nodes.get(0);
            Node silent = simulation.nodes.get(1);
            List<Boolean> exitedAtFailure = new ArrayList<>();
            owner.mesh.onFailure(_ -> exitedAtFailure.add(silent.exited));
            owner.mesh.memory().markMappedByNeighbours();
            silent.paused = true;

            simulation.run(13, SECOND);

            assertThat(exitedAtFailure).containsExactly(true);
            assertThat(owner.mesh.target(1).refusal().text()).contains("silent");
        }
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void shouldNotTakeARestartedProcessForTheMemberThatItReplaces(long seed) throws IOException {
        try (Simulation simulation = start(seed, "a", "b")) {
            Node survivor = simulation.nodes.get(0);
            Node successor = simulation.restart(1, "b", TEN_SECONDS, SECOND);
            List<Long> delivered = new ArrayList<>();
            for (Node node : List.of(survivor, successor)) {
                node.mesh.openPort(PORT, (_, tag, _) -> delivered.add(tag));
                node.mesh.target(1 - node.mesh.peers.self()).sendUnordered(PORT, 1, new byte[0]);
            }

            simulation.run(3, SECOND);

            assertThat(survivor.failures).containsExactly(1);
            assertThat(delivered).isEmpty();
        }
    }

    @Test
    void shouldLetALinkWaitUntilTheOldestOfACrowdHasHadItsTimeForTls() throws IOException {
        try (Simulation simulation = start(1, Map.of(Settings.CORE_ENCRYPT, "all"), "a");
                Endpoint caller = simulation.transport.open(null)) {
            MemorySegment greeting = Arena.ofAuto().allocate(100);
            Link oldest = caller.connect(new byte[] {0});
            for (int i = 0; i < 256; i++) {
                caller.connect(new byte[] {0});
            }

            simulation.run(1, SECOND);
            while (oldest.read(greeting, 0, 100) > 0) {
                // It is still open.
            }
            simulation.run(2, SECOND);

            assertThatThrownBy(() -> oldest.read(greeting, 0, 100)).hasMessage("the link is gone");
        }
    }

    /** A tick past the timeout is a worker's, whose own timeout is longer than its host's. */
    @ParameterizedTest
    @CsvSource({"1,1", "2,1", "3,20", "4,20"})
    void shouldGetHeartbeatsOftenEnoughFromAPeerWithALongerTimeout(long seed, int tickMinutes) throws IOException {
        try (Simulation simulation = startUnequalPair(seed, EIGHT_MINUTES, Duration.ofMinutes(tickMinutes))) {
            simulation.network.controlPortsAnswer = false;

            simulation.run(100, Duration.ofMinutes(tickMinutes));

            assertThat(simulation.nodes.getFirst().failures).isEmpty();
        }
    }

    @Test
    void shouldGetHeartbeatsFromAPeerWhileAnAtomicWaitsForALockThere() throws IOException {
        try (Simulation simulation = startUnequalPair(1, EIGHT_MINUTES, MINUTE)) {
            simulation.network.controlPortsAnswer = false;
            LocalMesh origin = simulation.nodes.getFirst().mesh;
            Mesh.Memory memory = simulation.nodes.getLast().mesh.memory();
            Region region = memory.privateRegion(Arena.ofAuto().allocate(8, 8));
            memory.expose(7, region);
            origin.routes.memory.locks.lock((MappedRegion) region, 0);
            Promise<Long> old = new Promise<>(origin.engine);
            origin.target(1)
                    .region(new RemoteRegion.Description(7, 0, 8, false, "a word"), () -> null)
                    .atomic(AtomicOp.ADD, DataType.INT64, 0, 1, 0, old.completion(Long::valueOf));

            simulation.run(20, MINUTE);
            assertThat(old.hasEnded()).isFalse();
            ((MappedRegion) region).unlock(0);
            simulation.settle();

            assertThat(old.await(Duration.ZERO)).isZero();
        }
    }

    @Test
    void shouldNotSpendTheGracePeriodOnATickThatBeganBeforeTheLinkBroke() throws IOException {
        try (Simulation simulation =
                startUnequalPair(1, Map.of(CORE_TIMEOUT, "1000h", CORE_GRACE, "8m"), Duration.ofMinutes(20))) {
            Target peer = simulation.nodes.getFirst().mesh.target(1);
            simulation.transport.setDefect(MemoryTransport.Defect.REFUSES);
            simulation.transport.breakLinks();
            simulation.settle();

            simulation.run(1, Duration.ofMinutes(20));
            simulation.run(8, MINUTE);
            assertThat(peer.refusal()).isNull();

            simulation.run(1, MINUTE);

            assertThat(peer.refusal().code()).isEqualTo(ErrorCode.NO_BACKEND);
        }
    }

    @Test
    void shouldNotCountTheTimeBeforeAPeerWasUsedAsItsSilence() throws IOException {
        try (Simulation simulation = new Simulation(1)) {
            Node first = simulation.add("a", TEN_SECONDS, SECOND);
            simulation.elapse(SECOND.multipliedBy(2));
            simulation.add("b", TEN_SECONDS, SECOND).paused = true;
            simulation.settle();

            simulation.run(10, SECOND);
            assertThat(first.failures).isEmpty();

            simulation.run(1, SECOND);
            assertThat(first.failures).containsExactly(1);
        }
    }

    /** Starts a member with these settings, and one whose timeout is so long that it sends no heartbeats unasked. */
    private static Simulation startUnequalPair(long seed, Map<String, String> settings, Duration tick)
            throws IOException {
        Simulation simulation = new Simulation(seed);
        simulation.add("a", settings, tick);
        simulation.add("b", LONG_TIMEOUT, tick);
        simulation.run(2, SECOND);
        return simulation;
    }
}
