package dev.yonder.core.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.link.MemoryTransport.Reach;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.mesh.Simulation.Node;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * One seeded run of a job of 2 to 7 ranks under cuts, pauses, crashes, lost streams, shrinks and regroups. Many faults are aimed at the
 * moment after a ballot, a failure or a shrink, where an order of events could let two sides go on.
 */
final class Schedule implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofSeconds(8);
    private static final int MOST_MEMBERS = 12;
    private static final Duration TICK = TIMEOUT.dividedBy(8);

    /** How a schedule has ended, so that a test can tell that all outcomes occur. */
    enum Outcome {
        NOBODY_FAILED,
        ONLY_CRASHES,
        SOME_ARE_OUT,
        ALL_ARE_OUT
    }

    /** Some members, as a mask, at a time when so many had joined. */
    private record Team(int joined, long members) {
        boolean contains(Team other) {
            return (other.members & ~members) == 0;
        }
    }

    private final Simulation simulation;
    private final Random random;
    private final List<Node> nodes;
    private final String onSilence;

    private final List<String> hosts;
    private final List<ShrinkingProgram> programs = new ArrayList<>();
    private final Map<String, String> settings;
    private final boolean mapsMemory;
    private final Set<Team> teams = new LinkedHashSet<>();

    /** The survivors of each regroup. */
    private final List<Team> regrouped = new ArrayList<>();

    private final Map<Node, Integer> pausedUntil = new HashMap<>();
    private final List<String> history = new ArrayList<>();

    /** Whether a cut may refuse. Only the strict quorum is meant to survive that together with resets of links. */
    private final boolean refuses;

    private final boolean resets;
    private int faultsLeft;
    private int tick;

    /** How many failures and shrinks there have been, and that with the ballots when it was last looked at. */
    private long moments;

    private long seenMoments;

    /** Starts the job, and links each rank to the next and to some others. */
    Schedule(long seed, String quorum) throws IOException {
        // The first draws of java.util.Random hardly differ between near seeds.
        simulation = new Simulation(new SplittableRandom(seed).nextLong());
        random = simulation.random;
        nodes = simulation.nodes;

        onSilence = pick(List.of("auto", "auto", "auto", "cut", "kill", "wait"));
        refuses = quorum.equals("strict") || random.nextBoolean();
        resets = quorum.equals("strict") || !refuses;
        int size = 2 + random.nextInt(6);
        int machines = pick(List.of(1, 2, size, 100));
        int networks = pick(List.of(1, 1, 100));
        hosts = IntStream.range(0, size)
                .mapToObj(_ -> "m" + random.nextInt(machines) + "/" + random.nextInt(networks))
                .collect(Collectors.toCollection(ArrayList::new));
        history.add("seed " + seed + ": " + onSilence + ", " + quorum + ", " + hosts);
        settings = Map.of(
                Settings.CORE_TIMEOUT,
                TIMEOUT.toSeconds() + "s",
                Settings.CORE_GRACE,
                "1000h",
                Settings.CORE_ON_SILENCE,
                onSilence,
                Settings.JOB_QUORUM,
                quorum);
        simulation.addAll(hosts, settings, TICK);
        mapsMemory = random.nextBoolean();
        nodes.forEach(this::startProgram);
        for (int i = random.nextInt(size); i > 0; i--) {
            pick(nodes).mesh.target(random.nextInt(size));
        }
        simulation.settle();
    }

    private void startProgram(Node node) {
        programs.add(new ShrinkingProgram(node.mesh, team -> onGoingOn(node, team)));
        node.mesh.onFailure(peer -> onFailure(node, peer));
        if (mapsMemory) {
            node.mesh.memory().markMappedByNeighbours();
        }
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private void note(String event) {
        history.add(tick + ": " + event);
    }

    private void onFailure(Node node, int peer) {
        moments++;
        note(node.index + " sees " + peer + " fail");
        Node other = nodes.get(peer);
        if (node.mesh.peers.isOut() || (!other.exited && other.mesh.peers.hasFailed(node.index))) {
            note("VIOLATION: a rank that is out sees a failure, or two live ranks count each other as failed");
        }
    }

    private void onGoingOn(Node node, long team) {
        moments++;
        note(node.index + " goes on with " + Long.toBinaryString(team));
        Team now = new Team(node.mesh.peers.size(), team);
        if (teams.stream().anyMatch(other -> other.joined == now.joined && !other.contains(now) && !now.contains(other))
                || regrouped.stream()
                        .anyMatch(survivors -> survivors.joined >= now.joined && !now.contains(survivors))) {
            note("VIOLATION: two sides go on");
        }
        teams.add(now);
        if (faultsLeft >= 0 && random.nextInt(8) == 0) {
            simulation.later(() -> finish(team));
        } else if (faultsLeft >= 0 && random.nextInt(4) == 0) {
            simulation.later(() -> regroup(node));
        }
    }

    /**
     * Fills the empty ranks of a node's team, and perhaps adds some, if all its members could have agreed on that just now. The agreements
     * are left out, so every survivor's table grows at once.
     */
    private void regroup(Node lowest) {
        long team = programs.get(lowest.index).team();
        List<Node> survivors =
                nodes.stream().filter(node -> (team >> node.index & 1) != 0).toList();
        PeerTable table = lowest.mesh.peers;
        boolean agreed = !survivors.isEmpty()
                && survivors.stream()
                        .allMatch(node -> programs.get(node.index).isSettled()
                                && programs.get(node.index).team() == team
                                && !node.exited
                                && !node.paused
                                && !node.mesh.peers.isOut()
                                && survivors.stream().noneMatch(other -> node.mesh.peers.isCutOff(other.index)));
        int size = IntStream.range(0, table.size()).map(table::rank).max().orElseThrow() + 1 + random.nextInt(4);
        int[] empty = IntStream.range(0, size)
                .filter(rank -> survivors.stream().noneMatch(node -> table.rank(node.index) == rank))
                .toArray();
        if (faultsLeft >= 0 && agreed && empty.length > 0 && nodes.size() + empty.length <= MOST_MEMBERS) {
            note(Long.toBinaryString(team) + " takes ranks " + Arrays.toString(empty));
            regrouped.add(new Team(nodes.size(), team));
            try {
                admit(survivors, empty);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            moments++;
            faultsLeft += 2;
        }
    }

    private void admit(List<Node> survivors, int[] ranks) throws IOException {
        LocalMesh lowest = survivors.getFirst().mesh;
        List<Node> world = new ArrayList<>(survivors);
        for (int rank : ranks) {
            hosts.add(random.nextBoolean() ? pick(hosts) : "m" + random.nextInt(100) + "/0");
            Node newcomer = simulation.addUnstarted(hosts.getLast(), settings, TICK);
            world.add(newcomer);
            for (Node survivor : survivors) {
                survivor.mesh.addNewcomer(newcomer.mesh.contact(), rank);
            }
        }
        long members = world.stream().mapToLong(node -> 1L << node.index).sum();
        for (Node newcomer : world.subList(survivors.size(), world.size())) {
            for (int serial = 0; serial < lowest.peers.size(); serial++) {
                newcomer.mesh.addNewcomer(lowest.peers.contact(serial), lowest.peers.rank(serial));
            }
            newcomer.mesh.detector.inherit(lowest.detector.bequest(), BitSet.valueOf(new long[] {
                ~members & ((1L << nodes.size()) - 1)
            }));
            startProgram(newcomer);
            newcomer.mesh.start();
        }
        for (Node member : world) {
            member.mesh.engine.run(member.mesh.detector::watchNextRank);
            programs.get(member.index).confirm(members);
        }
    }

    /** Returns how many regroups there have been. */
    int regroups() {
        return regrouped.size();
    }

    /** The team's work is done, and its processes end. */
    private void finish(long team) {
        nodes.stream().filter(node -> (team >> node.index & 1) != 0).forEach(this::crash);
    }

    void runFaults() {
        faultsLeft = 1 + random.nextInt(8);
        inject();
        for (int ticks = 8 + random.nextInt(24); ticks > 0; ticks--) {
            if (random.nextInt(6) == 0) {
                inject();
            }
            runTick();
        }
    }

    /** Ends the cuts and pauses, and checks that the job comes to rest as one team at most. */
    Outcome heal() {
        faultsLeft = -1;
        simulation.network.heal();
        note("all heals");
        pausedUntil.replaceAll((_, _) -> tick);
        awaitRest();
        return outcome();
    }

    /** Cuts the job in two between hosts, and checks that the side with a quorum goes on and the other is out. */
    void runCleanCut() {
        faultsLeft = -1;
        for (int ticks = random.nextInt(4); ticks > 0; ticks--) {
            runTick();
        }
        long side = cutInTwo();
        long all = (1L << nodes.size()) - 1;
        int twice = 2 * Long.bitCount(side);
        long winners = twice > nodes.size() || (twice == nodes.size() && (side & 1) != 0) ? side : all & ~side;
        // A rank that waits never suspects one that is only silent, and one that kills may end ranks of either side.
        if (winners != all && !onSilence.equals("wait") && !onSilence.equals("kill")) {
            for (int ticks = 0;
                    ticks < 200
                            && !(isAtRest()
                                    && programs.get(Long.numberOfTrailingZeros(winners))
                                                    .team()
                                            != all);
                    ticks++) {
                runTick();
            }
            for (Node node : nodes) {
                boolean wins = (winners >> node.index & 1) != 0;
                assertThat(node.mesh.peers.isOut()).as(this::describe).isEqualTo(!wins);
                assertThat(programs.get(node.index).team()).as(this::describe).isEqualTo(wins ? winners : all);
                assertThat(wins || node.failures.isEmpty()).as(this::describe).isTrue();
            }
        }
    }

    private void runTick() {
        tick++;
        simulation.elapse(TICK);
        nodes.forEach(node -> node.paused = pausedUntil.getOrDefault(node, 0) > tick);
        simulation.settle(() -> {
            long now = moments + simulation.network.ballots;
            if (now != seenMoments && random.nextInt(6) == 0) {
                inject();
            }
            seenMoments = now;
        });
    }

    private void inject() {
        if (faultsLeft <= 0) {
            return;
        }
        faultsLeft--;
        Node node = pick(nodes);
        Node other = pick(nodes);
        switch (random.nextInt(13)) {
            case 12 -> simulation.later(() -> regroup(node));
            case 0, 1 -> cutInTwo();
            case 2 -> cut(node.index, other.index, randomReach());
            case 3, 4 -> {
                note("the network heals");
                simulation.network.heal();
            }
            case 5, 6, 7 -> pause(node);
            case 8 -> {
                long ranks = random.nextLong();
                nodes.stream().filter(each -> (ranks >> each.index & 1) != 0).forEach(this::pause);
            }
            case 9 -> crash(node);
            case 10 -> loseStream(node, other);
            default -> {
                if (resets) {
                    note("all links are reset");
                    simulation.transport.breakLinks();
                } else if (!node.exited && !node.paused && other.index < node.mesh.peers.size()) {
                    note(node.index + " begins to use " + other.index);
                    node.mesh.target(other.index);
                }
            }
        }
    }

    private Reach randomReach() {
        return refuses && random.nextBoolean() ? Reach.REFUSES : Reach.DROPS;
    }

    /** Returns the ranks of one side. */
    private long cutInTwo() {
        Map<String, Boolean> chosen = new HashMap<>();
        long side = 0;
        for (Node node : nodes) {
            side |= chosen.computeIfAbsent(hosts.get(node.index), _ -> random.nextBoolean()) ? 1L << node.index : 0;
        }
        Reach reach = randomReach();
        note(Long.toBinaryString(side) + " is parted from the rest: " + reach);
        for (int from = 0; from < nodes.size(); from++) {
            for (int to = 0; to < nodes.size(); to++) {
                if ((side >> from & 1) != (side >> to & 1)) {
                    simulation.network.cut(from, to, reach);
                }
            }
        }
        return side;
    }

    private void cut(int from, int to, Reach reach) {
        if (!hosts.get(from).equals(hosts.get(to))) {
            note("from " + from + " to " + to + ": " + reach);
            simulation.network.cut(from, to, reach);
        }
    }

    private void pause(Node node) {
        int ticks = 1 + random.nextInt(pick(List.of(2, 8, 24)));
        note(node.index + " pauses for " + ticks);
        node.paused = true;
        pausedUntil.put(node, tick + ticks);
    }

    private void crash(Node node) {
        if (!node.exited) {
            note(node.index + " ends");
            node.exit();
        }
    }

    private void loseStream(Node node, Node other) {
        if (resets && node != other && other.index < node.mesh.peers.size() && !node.exited && !node.paused) {
            note(node.index + " loses its stream to " + other.index);
            Fault fault = new Fault(ErrorCode.PROTOCOL_ERROR, "a bad frame", other.index);
            node.mesh.engine.run(() -> node.mesh.routes.to(other.index).failStream(fault));
        }
    }

    private List<Node> members() {
        return nodes.stream()
                .filter(node -> !node.exited && !node.mesh.peers.isOut())
                .toList();
    }

    /** Says whether the ranks that are left are one team, and count exactly the others as failed. */
    private boolean isAtRest() {
        List<Node> members = members();
        long team = members.stream().mapToLong(node -> 1L << node.index).sum();
        return members.stream()
                .allMatch(node -> programs.get(node.index).team() == team
                        && nodes.stream()
                                .allMatch(other -> node.mesh.peers.isCutOff(other.index) != members.contains(other)));
    }

    private void awaitRest() {
        for (int ticks = 0, calm = 0; ticks < 200 && calm < 3; ticks++) {
            runTick();
            calm = isAtRest() ? calm + 1 : 0;
        }
        assertThat(isAtRest()).as(this::describe).isTrue();
    }

    private Outcome outcome() {
        if (nodes.stream().anyMatch(node -> node.mesh.peers.isOut())) {
            return teams.isEmpty() && members().isEmpty() ? Outcome.ALL_ARE_OUT : Outcome.SOME_ARE_OUT;
        }
        return members().size() == nodes.size() ? Outcome.NOBODY_FAILED : Outcome.ONLY_CRASHES;
    }

    /** Says whether two sides have gone on, or two ranks have counted each other as failed. */
    boolean hasSplit() {
        return history.stream().anyMatch(event -> event.contains("VIOLATION"));
    }

    String describe() {
        return String.join("\n", history) + "\n"
                + nodes.stream()
                        .map(node -> node.index + " " + node.mesh.peers.noQuorum() + "\n")
                        .toList();
    }

    @Override
    public void close() {
        simulation.close();
    }
}
