package dev.yonder.core.mesh;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Port;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.link.MemoryTransport.Reach;
import dev.yonder.core.mesh.Simulation.Node;
import dev.yonder.core.route.SessionLimit;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The sessions of outsiders, on a simulated clock and network. Every member has a counter, to which the others add. */
class SessionSimulationTest {
    private static final Duration TICK = Duration.ofSeconds(1);
    private static final Map<String, String> SETTINGS = Map.of(Settings.CORE_TIMEOUT, "8s");
    private static final long COUNTER = -1;

    @AutoClose
    private Simulation simulation = new Simulation(1);

    private final Map<Node, MemorySegment> counters = new HashMap<>();

    /** How an addition has ended: with the old value, with a fault, or not yet. */
    private static final class Outcome implements Completion {
        Long old;
        Fault fault;

        @Override
        public void succeed(long result) {
            assertThat(hasEnded()).isFalse();
            old = result;
        }

        @Override
        public void fail(Fault failure) {
            assertThat(hasEnded()).isFalse();
            fault = failure;
        }

        boolean hasEnded() {
            return old != null || fault != null;
        }
    }

    private Node start() throws IOException {
        Node node = simulation.addOutsider("host", SETTINGS, TICK);
        counters.put(node, Arena.ofAuto().allocate(JAVA_LONG));
        node.mesh.memory().exposeOpen(COUNTER, counters.get(node), false);
        return node;
    }

    private static Outcome add(Node origin, Node owner) {
        return add(origin, owner, COUNTER);
    }

    private static Outcome add(Node origin, Node owner, long region) {
        Outcome outcome = new Outcome();
        origin.mesh
                .target(owner.mesh.peers.location())
                .openRegion(new RemoteRegion.Description(region, 0, Long.BYTES, false, "the counter"), false)
                .atomic(AtomicOp.ADD, DataType.INT64, 0, 1, 0, outcome);
        return outcome;
    }

    private Outcome await(Outcome outcome) {
        simulation.settle();
        for (int steps = 0; !outcome.hasEnded() && steps < 400; steps++) {
            simulation.run(1, Duration.ofMillis(50));
        }
        assertThat(outcome.hasEnded()).isTrue();
        return outcome;
    }

    private static List<UUID> sessionsOf(Node node) {
        return node.mesh.peerStates().stream()
                .filter(peer -> peer.peer() < 0)
                .map(Monitor.PeerState::id)
                .toList();
    }

    private static UUID idOf(Node node) {
        return node.mesh.peers.own().id();
    }

    private static AtomicInteger watch(Node watcher, Node peer) {
        AtomicInteger losses = new AtomicInteger();
        Runnable _ = watcher.mesh.onLoss(peer.mesh.peers.location(), losses::incrementAndGet);
        return losses;
    }

    @Test
    void shouldCloseAfterAnIdleMinuteAndOpenAgainUnnoticed() throws IOException {
        Node owner = start();
        Node origin = start();
        assertThat(await(add(origin, owner)).old).isZero();

        simulation.run(55, TICK);
        assertThat(sessionsOf(owner)).containsExactly(idOf(origin));
        simulation.run(10, TICK);
        assertThat(sessionsOf(owner)).isEmpty();
        assertThat(sessionsOf(origin)).isEmpty();

        assertThat(await(add(origin, owner)).old).isOne();
    }

    @Test
    void shouldKeepAWatchedSessionUntilItsPeerEnds() throws IOException {
        Node owner = start();
        Node origin = start();
        AtomicInteger losses = watch(owner, origin);

        simulation.run(200, TICK);
        assertThat(sessionsOf(origin)).containsExactly(idOf(owner));
        assertThat(losses).hasValue(0);

        origin.exit();
        simulation.run(20, TICK);
        assertThat(losses).hasValue(1);
        assertThat(sessionsOf(owner)).isEmpty();
        assertThat(owner.failures).isEmpty();
    }

    @Test
    void shouldFailAfterTheTimeoutAndThenTryANewSession() throws IOException {
        Node owner = start();
        Node origin = start();
        await(add(origin, owner));
        AtomicInteger losses = watch(origin, owner);

        owner.paused = true;
        Outcome late = add(origin, owner);
        simulation.run(7, TICK);
        assertThat(late.hasEnded()).isFalse();
        simulation.run(3, TICK);
        assertThat(late.fault.code()).isEqualTo(ErrorCode.PEER_FAILED);
        assertThat(late.fault.peer()).isEqualTo(-1);
        assertThat(losses).hasValue(1);

        Outcome next = add(origin, owner);
        owner.paused = false;
        long seen = await(next).old;
        simulation.run(10, TICK);
        assertThat(counters.get(owner).get(JAVA_LONG, 0))
                .as("nothing late has overtaken")
                .isEqualTo(seen + 1);
    }

    @Test
    void shouldKeepAnOutsiderFromWhatIsNotOpen() throws IOException {
        Node owner = start();
        Node origin = start();
        MemorySegment window = Arena.ofAuto().allocate(JAVA_LONG);
        owner.mesh.memory().expose(7, owner.mesh.memory().privateRegion(window));
        AtomicInteger messages = new AtomicInteger();
        owner.mesh.openPort(Port.FIRST_FIXED, (_, _, _) -> messages.incrementAndGet());
        Outcome message = new Outcome();
        origin.mesh.target(owner.mesh.peers.location()).send(Port.FIRST_FIXED, 0, new byte[0], message);

        assertThat(await(add(origin, owner, 7)).fault.code()).isEqualTo(ErrorCode.NOT_FOUND);
        assertThat(await(message).fault.code()).isEqualTo(ErrorCode.NOT_FOUND);
        assertThat(window.get(JAVA_LONG, 0)).isZero();
        assertThat(messages).hasValue(0);
    }

    @Test
    void shouldCloseTheIdlestSessionForANewOneOrElseRefuseIt() throws IOException {
        Node owner = start();
        SessionLimit.set(owner.mesh.routes, 3);
        List<Node> origins = List.of(start(), start(), start(), start(), start());
        // The oldest is kept by its own end, which the owner cannot see.
        watch(origins.getFirst(), owner);
        for (Node origin : origins.subList(0, 4)) {
            assertThat(await(add(origin, owner)).fault).isNull();
            simulation.run(3, TICK);
        }
        assertThat(sessionsOf(owner)).containsExactly(idOf(origins.get(0)), idOf(origins.get(2)), idOf(origins.get(3)));

        watch(owner, origins.get(2));
        watch(owner, origins.get(3));
        assertThat(await(add(origins.get(4), owner)).fault.code()).isEqualTo(ErrorCode.LIMIT_EXCEEDED);
        assertThat(await(add(owner, origins.get(4))).fault.code()).isEqualTo(ErrorCode.LIMIT_EXCEEDED);

        origins.get(2).exit();
        simulation.settle();
        assertThat(await(add(origins.get(4), owner)).old).isEqualTo(4);
    }

    static LongStream seeds() {
        return LongStream.range(0, Long.getLong("yonder.test.schedules", 1500) / 25);
    }

    /** With a limit of two sessions, they are closed by agreement all the time, and operations race with that. */
    @ParameterizedTest
    @MethodSource("seeds")
    void shouldApplyEachAdditionOnceOrReportIt(long seed) throws IOException {
        simulation.close();
        simulation = new Simulation(new SplittableRandom(seed).nextLong());
        Random random = simulation.random;
        boolean silences = seed % 2 == 0;
        List<Node> nodes = List.of(start(), start(), start(), start());
        SessionLimit.set(nodes.getFirst().mesh.routes, 2);
        Map<Node, List<Outcome>> outcomes = new HashMap<>();

        for (int round = 0; round < 150; round++) {
            Node origin = nodes.get(random.nextInt(nodes.size()));
            Node owner = nodes.get(random.nextBoolean() ? 0 : random.nextInt(nodes.size()));
            outcomes.computeIfAbsent(owner, _ -> new ArrayList<>()).add(add(origin, owner));
            for (int steps = random.nextInt(60); steps > 0; steps--) {
                simulation.step();
            }
            switch (random.nextInt(24)) {
                case 0 -> simulation.transport.breakLinks();
                case 1 -> simulation.run(56 + random.nextInt(8), TICK);
                case 2 -> simulation.network.cut(origin.index, owner.index, silences ? Reach.DROPS : Reach.OPEN);
                case 3, 4 -> simulation.network.heal();
                case 5, 6, 7 -> simulation.run(random.nextInt(12), TICK);
                default -> simulation.elapse(Duration.ofMillis(random.nextInt(30)));
            }
        }
        simulation.network.heal();
        simulation.run(150, TICK);

        outcomes.forEach((owner, additions) -> {
            assertThat(additions).allMatch(Outcome::hasEnded);
            List<Long> olds = additions.stream()
                    .map(addition -> addition.old)
                    .filter(Objects::nonNull)
                    .toList();
            List<Fault> inDoubt = additions.stream()
                    .map(addition -> addition.fault)
                    .filter(fault -> fault != null && fault.code() != ErrorCode.LIMIT_EXCEEDED)
                    .toList();
            assertThat(olds).doesNotHaveDuplicates();
            assertThat(counters.get(owner).get(JAVA_LONG, 0))
                    .isBetween((long) olds.size(), (long) olds.size() + inDoubt.size());
            assertThat(silences ? List.of() : inDoubt).isEmpty();
        });
        assertThat(nodes).allSatisfy(node -> assertThat(sessionsOf(node)).isEmpty());
    }
}
