package dev.yonder.core.mesh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.link.MemoryTransport.Reach;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.mesh.Simulation.Node;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each rule about death and silence by itself, in a {@link Simulation} whose timeout is 8 ticks of a second. */
class SilenceSimulationTest {
    private static final Duration SECOND = Duration.ofSeconds(1);

    @AutoClose
    private final Simulation simulation = new Simulation(1);

    private final List<Node> nodes = simulation.nodes;

    /** Takes a letter for each rank's host. */
    private void start(String hosts, String... settings) throws IOException {
        Map<String, String> all = new HashMap<>(Map.of(Settings.CORE_TIMEOUT, "8s", Settings.CORE_GRACE, "8s"));
        for (String setting : settings) {
            all.put(setting.split("=", 2)[0], setting.split("=", 2)[1]);
        }
        simulation.addAll(List.of(hosts.split("", 0)), all, SECOND);
        simulation.run(3, SECOND);
    }

    private void isolate(int rank, Reach reach) {
        for (Node other : nodes) {
            if (other.index != rank) {
                simulation.network.cut(rank, other.index, reach);
                simulation.network.cut(other.index, rank, reach);
            }
        }
    }

    private List<Integer> out() {
        return nodes.stream()
                .filter(node -> node.mesh.peers.isOut())
                .map(node -> node.index)
                .toList();
    }

    @ParameterizedTest
    @CsvSource({"ab,0", "ab,1", "abcde,4", "aabbb,2"})
    void shouldFailEachRankThatEndsAtOnceHoweverFewRemain(String hosts, int survivor) throws IOException {
        start(hosts);

        for (Node victim : nodes) {
            if (victim.index != survivor) {
                simulation.run(20, SECOND);
                victim.exit();
                simulation.run(5, Duration.ofMillis(10));
                assertThat(nodes.get(survivor).failures).contains(victim.index);
            }
        }

        assertThat(simulation.network.ballots).isZero();
    }

    @Test
    void shouldLearnInAVoteOfEndsThatOnlyAnotherRankHasSeen() throws IOException {
        start("abcdef");

        List.of(0, 2, 3, 5).forEach(victim -> nodes.get(victim).exit());
        simulation.run(3, SECOND);

        assertThat(out()).isEmpty();
        assertThat(nodes.get(1).failures).containsExactlyInAnyOrder(0, 2, 3, 5);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shouldWaitForAPausedRankOnOneHostEvenWithNoLinkYet(boolean linked) throws IOException {
        start("aaaa");
        int paused = linked ? 1 : 2;
        nodes.get(paused).paused = true;
        Promise<byte[]> call = nodes.get(0).mesh.target(paused).call(0, new byte[0]);

        simulation.run(100, SECOND);
        assertThat(call.hasEnded()).isFalse();
        nodes.get(paused).paused = false;
        simulation.run(20, SECOND);

        assertThatThrownBy(call::join).hasMessageContaining("the target has closed what");
        assertThat(nodes).allMatch(node -> node.failures.isEmpty());
    }

    @Test
    void shouldGoOnAfterAPauseOnOneHostInWhichTheOtherRankEnded() throws IOException {
        start("aa");
        nodes.get(1).paused = true;
        simulation.run(100, SECOND);
        nodes.get(0).exit();

        nodes.get(1).paused = false;
        simulation.run(1, SECOND);

        assertThat(nodes.get(1).failures).containsExactly(0);
    }

    @Test
    void shouldNotGoOnAfterAPauseInWhichTheOthersFinished() throws IOException {
        start("abc");
        nodes.get(0).paused = true;
        simulation.run(12, SECOND);
        nodes.subList(1, 3).forEach(Node::exit);

        nodes.get(0).paused = false;
        simulation.run(5, SECOND);

        assertThat(out()).containsExactly(0);
        assertThat(nodes.get(0).failures).isEmpty();
    }

    @Test
    void shouldVoteAmongTheRanksOfTheLastShrink() throws IOException {
        start("abcde");
        nodes.forEach(node -> new ShrinkingProgram(node.mesh, _ -> {}));
        for (int victim = 0; victim < 3; victim++) {
            nodes.get(victim).exit();
            simulation.run(2, SECOND);
        }

        isolate(4, Reach.DROPS);
        simulation.run(20, SECOND);

        assertThat(nodes.get(3).failures).containsExactly(0, 1, 2, 4);
        assertThat(out()).containsExactly(4);
    }

    @ParameterizedTest
    @CsvSource({"majority,0", "strict,1"})
    void shouldSeeThroughForgedResetsOnlyIfStrict(String quorum, int ranksOut) throws IOException {
        start("ab", "job.quorum=" + quorum);

        isolate(1, Reach.REFUSES);
        simulation.transport.breakLinks();
        simulation.run(20, SECOND);

        assertThat(out()).hasSize(ranksOut);
    }

    @Test
    void shouldNotWaitLongForTheResultOfAnAskerThatHasEnded() throws IOException {
        start("abcde");
        LocalMesh asker = nodes.get(0).mesh;
        nodes.subList(2, 5).forEach(node -> node.paused = true);
        asker.engine.run(() -> asker.routes.to(4).failStream(new Fault(ErrorCode.PROTOCOL_ERROR, "a bad frame", 4)));
        simulation.settle();
        assertThat(nodes.get(1).mesh.peers.isCutOff(4)).isTrue();

        nodes.get(0).exit();
        nodes.forEach(node -> node.paused = false);
        simulation.run(4, SECOND);

        assertThat(nodes.get(1).failures).containsExactlyInAnyOrder(0, 4);
    }

    @Test
    void shouldVoteOutTheRankThatHasNoTransportWhenItsStreamIsLost() throws IOException {
        start("abc");
        LocalMesh bare = nodes.get(0).mesh;
        bare.transports.closeAll();
        bare.engine.run(() -> bare.routes.to(1).failStream(new Fault(ErrorCode.NO_BACKEND, "no transport", 1)));

        simulation.run(20, SECOND);

        assertThat(out()).containsExactly(0);
    }

    @Test
    void shouldFailAnAtomicThatNeedsTheLockOfACutOffNeighbourUntilThatHasEnded() throws IOException {
        start("aab");
        LocalMesh owner = nodes.get(0).mesh;
        owner.memory().markMappedByNeighbours();
        MappedRegion region =
                (MappedRegion) owner.memory().privateRegion(Arena.ofAuto().allocate(8, 8));
        owner.memory().expose(7, region);
        nodes.get(1).mesh.routes.memory.locks.lock(region, 0);
        nodes.get(1).paused = true;

        Promise<Long> stalled = fetchAndAdd();
        simulation.run(12, SECOND);
        assertThatThrownBy(() -> stalled.await(Duration.ZERO)).isInstanceOfSatisfying(YonderException.class, e -> {
            assertThat(e.code()).isEqualTo(ErrorCode.PEER_FAILED);
            assertThat(e.peer()).isEqualTo(OptionalInt.of(1));
        });
        assertThatThrownBy(() -> owner.routes.memory.locks.lock(region, 0)).hasMessageContaining("has not ended");

        nodes.get(1).exit();
        simulation.run(1, SECOND);
        Promise<Long> later = fetchAndAdd();
        simulation.settle();
        assertThat(later.await(Duration.ZERO)).isZero();
    }

    private Promise<Long> fetchAndAdd() {
        LocalMesh origin = nodes.get(2).mesh;
        Promise<Long> old = new Promise<>(origin.engine);
        origin.target(0)
                .region(new RemoteRegion.Description(7, 0, 8, false, "a word"), () -> null)
                .atomic(AtomicOp.ADD, DataType.INT64, 0, 1, 0, old.completion(Long::valueOf));
        return old;
    }
}
