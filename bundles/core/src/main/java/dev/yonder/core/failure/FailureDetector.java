package dev.yonder.core.failure;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.link.Connection;
import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.Events;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.route.Routes;
import dev.yonder.settings.Settings;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * Decides which members of a mesh have failed. It acts on exits of processes on this host, on the suspicions that links and
 * routes put in the {@link PeerTable}, and on other members' {@link Notices}. It makes no system call itself. The caller holds
 * the progress lock unless noted.
 *
 * <p>A member that has certainly ended fails at once. Any other suspect is cut off, and in a job it fails only after a {@link
 * Vote}. A member watches the peers that it uses. In a job it also watches the next live rank, so every rank is watched.
 */
public final class FailureDetector implements Progress.Task {
    private static final DeferredLog LOG = new DeferredLog(FailureDetector.class);

    private final Routes routes;
    private final PeerTable peers;
    private final Processes processes;
    private final Rules rules;
    private final Notices notices;
    private final Vote vote;
    private final Evictions evictions;
    private final CutOffNeighbours neighbours;
    private final IntConsumer onExit;
    private final Set<Integer> failed = new LinkedHashSet<>();

    /** Certain ends that wait for an open vote, so that a rank with no quorum sees no failure. */
    private final Map<Integer, FailureCause> held = new LinkedHashMap<>();

    /** Silent peers that have been killed, and count as failed once they have exited. */
    private final Set<Integer> killed = new HashSet<>();

    private final List<IntConsumer> listeners = new ArrayList<>();

    /** Each tests whether its member is out of reach. */
    private final Set<Runnable> lossListeners = new LinkedHashSet<>();

    private Consumer<Fault> onNoQuorum = _ -> {};

    public FailureDetector(Routes routes, Processes processes, Settings settings) {
        this.routes = routes;
        this.peers = routes.peers;
        this.processes = processes;
        rules = new Rules(settings.onSilence(), settings.quorum(), peers, routes);
        notices = new Notices(routes);
        vote = new Vote(peers, routes.links, rules, new VoteListener());
        evictions = new Evictions(routes.links, vote, this::onEvicted);
        neighbours = new CutOffNeighbours(peers, routes.links, peer -> onEnd(peer, FailureCause.LEFT));
        onExit = peer -> peers.suspect(peer, FailureCause.EXITED);
        routes.onOpened(this::onRouteOpened);
        routes.links.answerBallotsWith((asker, ballot) -> {
            Ballot answer = vote.answer(asker, ballot);
            reportHeld();
            return answer;
        });
    }

    /** Any thread. As {@link Mesh#onFailure}. */
    public Runnable listen(IntConsumer listener) {
        routes.engine.run(() -> {
            listeners.add(listener);
            failed.forEach(listener::accept);
        });
        return () -> routes.engine.run(() -> listeners.remove(listener));
    }

    /** Any thread. Runs an action once, with the progress lock held, when a member is out of reach for good. The result cancels that. */
    public Runnable onLoss(int peer, Runnable action) {
        Runnable listener = new Runnable() {
            @Override
            public void run() {
                if (peers.whyUnreachable(peer) != null && lossListeners.remove(this)) {
                    action.run();
                }
            }
        };
        routes.engine.run(() -> {
            lossListeners.add(listener);
            listener.run();
        });
        return () -> routes.engine.run(() -> lossListeners.remove(listener));
    }

    /** Adds what is told, with the progress lock held, when this rank has lost its quorum. Call it before the mesh starts. */
    public void onNoQuorum(Consumer<Fault> listener) {
        onNoQuorum = onNoQuorum.andThen(listener);
    }

    /** Without the lock: waits for this rank's operations, and then tells present and future peers that it makes no more calls. */
    public void announceLeaving() {
        peers.markLeaving(peers.self());
        routes.awaitIdle();
        routes.engine.run(notices::announceLeaving);
    }

    /** Makes a member that the table has gained a voter. */
    public void onAdded(int serial) {
        vote.voters.add(serial);
    }

    /** Any thread. */
    public boolean hasVotes() {
        return rules.votes();
    }

    /** As {@link Mesh#waitsForPausedPeer}. */
    public boolean waitsForPausedPeer() {
        return rules.waitsForSilent() && routes.links.hasQuietPeer();
    }

    /** Without the lock: waits briefly for the link to the next rank, since a crash needs no vote only if it closes a link. */
    public void awaitFirstLink() {
        if (rules.mayVoteUnheard() && peers.size() > 1 && routes.engine.call(routes.links::hasTransport)) {
            PeerRoute next = routes.to(routes.engine.call(this::nextRank));
            routes.engine.await(() -> next.transport != null || next.refusal != null, vote.shortWaitNs(), false);
        }
    }

    /** Returns the ranks that vote, which are none if the mesh has no votes. */
    public BitSet voters() {
        return rules.votes() ? vote.voters.all() : new BitSet();
    }

    /**
     * Proposes the members of a shrunken or regrouped communicator as the voters, if every other member has failed, and says whether it
     * did. Once all of them have answered that, each calls {@link #settleVoters}.
     */
    public boolean proposeVoters(BitSet ranks) {
        boolean complete = rules.votes()
                && IntStream.range(0, peers.size()).allMatch(peer -> ranks.get(peer) || peers.hasFailed(peer));
        if (complete) {
            vote.voters.propose(peers.size(), ranks);
        }
        return complete;
    }

    /** Returns what a newcomer needs to take this rank's part in votes, as two words for {@link #inherit}. */
    public List<String> bequest() {
        Ballot ballot = vote.ballot();
        return List.of(vote.voters.encode(), new Ballot(Map.of(), ballot.votedOut(), ballot.ended()).encode());
    }

    /**
     * For a newcomer whose mesh has not started: takes over a rank's voters and what it knows.
     *
     * @param gone the members that had failed before this one came. No listener hears of them
     */
    public void inherit(List<String> bequest, BitSet gone) throws ProtocolException {
        Ballot known = Ballot.decode(bequest.get(1));
        vote.voters.inherit(bequest.getFirst());
        gone.stream().forEach(peer -> {
            peers.markCutOff(peer);
            peers.markEnded(peer);
            peers.markFailed(
                    peers.fault(peer, ErrorCode.PEER_FAILED, peers.name(peer) + " failed before this rank joined"));
            if (!known.votedOut().containsKey(peer)) {
                vote.markEnded(peer, known.ended().getOrDefault(peer, FailureCause.LEFT));
            }
        });
        notices.add(known);
    }

    /** Ends a proposal that this rank has made. */
    public void settleVoters(BitSet ranks, boolean proposedByAll) {
        if (proposedByAll) {
            vote.voters.adopt(ranks);
        } else {
            vote.voters.withdraw(ranks);
        }
        vote.review();
    }

    /** Opens the route to a job's next live rank, so that each rank has a peer that watches it. Called when the table has grown. */
    public void watchNextRank() {
        if (peers.isJob() && nextRank() != peers.self()) {
            routes.to(nextRank());
        }
    }

    /** Returns the next member in the table that is not cut off, which may be this one. */
    private int nextRank() {
        int peer = peers.self();
        do {
            peer = (peer + 1) % peers.size();
        } while (peer != peers.self() && peers.isCutOff(peer));
        return peer;
    }

    private void onRouteOpened(int peer) {
        watchProcess(peer);
        notices.repeatTo(peer);
    }

    /** Returns whether the peer is another process on this host that still runs. */
    private boolean watchProcess(int peer) {
        Member member = peers.member(peer);
        if (!(peers.sharesProcesses(peer) || peers.isNeighbour(peer))
                || member.process().equals(peers.own().process())) {
            return false;
        }
        boolean running = processes.watch(peer, member);
        if (!running) {
            onExit.accept(peer);
        }
        return running;
    }

    @Override
    public int work(boolean thorough) {
        if (thorough) {
            processes.pollExits(false, onExit);
        }
        int work = 0;
        for (; !isIdle(); work++) {
            // Notices come first, since they may show that this rank has been voted out.
            Ballot notice = notices.poll();
            if (notice != null) {
                onNotice(notice);
            } else if (peers.suspicions().poll() instanceof PeerTable.Suspicion(int peer, FailureCause cause)) {
                onEvidence(peer, cause);
            }
        }
        return work + reportHeld();
    }

    private boolean isIdle() {
        return notices.isEmpty() && peers.suspicions().isEmpty();
    }

    private void onNotice(Ballot notice) {
        vote.takeResult(notice.votedOut());
        notice.ended().forEach(this::onEnd);
        notice.cutOff().forEach(this::onSuspicion);
        vote.review();
    }

    /** Judges what this member has seen itself. */
    private void onEvidence(int peer, FailureCause cause) {
        if (rules.showsEnd(peer, cause) && (killed.contains(peer) || rules.isTimely(peer))) {
            onEnd(peer, cause == FailureCause.EXITED ? cause : FailureCause.LEFT);
            vote.review();
        } else if (cause == FailureCause.EXITED) {
            peers.markEnded(peer);
            evictions.onEnded(peer);
            onSuspicion(peer, cause);
        } else {
            onSuspicion(peer, cause == FailureCause.LEFT ? FailureCause.REFUSED : cause);
        }
    }

    private void onEnd(int peer, FailureCause seen) {
        if (peer == peers.self()) {
            loseQuorum("the others count it as ended");
            return;
        }
        FailureCause cause = killed.remove(peer) ? FailureCause.KILLED : seen;
        peers.markEnded(peer);
        if (!peers.hasFailed(peer) && !peers.isOut() && vote.markEnded(peer, cause)) {
            cutOff(peer);
            notices.passOnFailure(peer, cause);
            held.put(peer, cause);
            if (vote.isOpen() && routes.links.hasTransport()) {
                vote.hurry();
            }
        }
        evictions.onEnded(peer);
    }

    private int reportHeld() {
        if (held.isEmpty() || vote.isOpen()) {
            return 0;
        }
        Map<Integer, FailureCause> due = new LinkedHashMap<>(held);
        held.clear();
        due.forEach(this::fail);
        return due.size();
    }

    private void onSuspicion(int peer, FailureCause cause) {
        if (peer == peers.self() || peers.hasFailed(peer) || peers.isOut() || killed.contains(peer)) {
            return;
        }
        if (cause == FailureCause.SILENT && rules.waitsForSilent()) {
            warnOfPause(peer);
        } else if (cause == FailureCause.SILENT && kill(peer)) {
            cutOff(peer);
        } else if (!rules.votes()) {
            cutOff(peer);
            notices.passOnFailure(peer, cause);
            fail(peer, cause);
        } else if (cause == FailureCause.FAILED_BY_IT) {
            loseQuorum(peers.name(peer) + " and others have gone on without it");
        } else {
            vote.suspect(peer, cause, delayOfVote(cause));
        }
    }

    private void warnOfPause(int peer) {
        LOG.warn(
                "{} waits for {} (process {}), which has been silent for longer than core.timeout ({})",
                peers.ownName(),
                peers.name(peer),
                peers.process(peer).pid(),
                Duration.ofNanos(routes.links.timeoutNs()));
    }

    /** Of two ranks that suspect each other, the first to ask stays. So the one with the weaker case asks later. */
    private long delayOfVote(FailureCause cause) {
        if (cause == FailureCause.STREAM_LOST && !routes.links.hasTransport()) {
            return routes.links.timeoutNs();
        }
        // A rank that is leaving sees its peers end because the job does, and is usually gone before it would ask.
        return cause == FailureCause.CUT_OFF_BY_IT || peers.isLeaving(peers.self()) ? vote.shortWaitNs() : 0;
    }

    private boolean kill(int peer) {
        boolean killing = rules.kills(peer) && watchProcess(peer) && processes.kill(peer);
        if (killing) {
            killed.add(peer);
            routes.engine.tickSoon();
        }
        return killing;
    }

    /** Takes what the peer has sent so far, and nothing after that. */
    private void cutOff(int peer) {
        if (!peers.isCutOff(peer)) {
            routes.drain(peer);
            peers.markCutOff(peer);
            Optional.ofNullable(routes.findConnection(peer)).ifPresent(Connection::cutOff);
            watchNextRank();
        }
    }

    private void onEvicted(int peer, boolean told) {
        if (!peers.isOut() && !killed.contains(peer) && (told || peers.hasEnded(peer) || !kill(peer))) {
            fail(peer, held.getOrDefault(peer, vote.causeOf(peer)));
        }
    }

    /** A peer that may still write to mapped memory keeps its locks until it has ended. */
    private void fail(int peer, FailureCause cause) {
        if (peers.isOut() || peers.hasFailed(peer) || !failed.add(peer)) {
            return;
        }
        if (!peers.mayMapMemory(peer)) {
            peers.markEnded(peer);
        } else if (!peers.hasEnded(peer)) {
            watchProcess(peer);
            neighbours.watch(peer);
        }
        Fault fault = peers.fault(peer, ErrorCode.PEER_FAILED, peers.name(peer) + " failed: " + cause.text());
        // Logged before the program can see it, and exit. Once this rank is leaving, peers end because the job does.
        boolean silent = cause == FailureCause.SILENT || cause == FailureCause.KILLED;
        if (peers.isJob() && (!peers.isLeaving(peers.self()) || silent)) {
            LOG.warn("{} sees that {}", peers.ownName(), fault.text());
            Events.fault(routes.engine.counters(), fault.peer(), "peer", fault.text());
        }
        peers.markFailed(fault);
        routes.fail(fault);
        listeners.forEach(listener -> listener.accept(peer));
        List.copyOf(lossListeners).forEach(Runnable::run);
    }

    /** Takes this rank out of its job for good, if the job has votes. It counts no further peer as failed, and frees no lock. */
    public void loseQuorum(String why) {
        if (peers.isOut() || !rules.votes()) {
            return;
        }
        Fault fault = new Fault(ErrorCode.NO_QUORUM, peers.ownName() + " is out of its job: " + why);
        LOG.warn(fault.text());
        Events.fault(routes.engine.counters(), peers.rank(peers.self()), "quorum", fault.text());
        notices.announceOut();
        peers.markOut(fault);
        onNoQuorum.accept(fault);
        IntStream.of(routes.peersInUse())
                .filter(peer -> !peers.hasFailed(peer))
                .forEach(peer -> routes.fail(peers.fault(peer, fault.code(), fault.text())));
        List.copyOf(lossListeners).forEach(Runnable::run);
    }

    @Override
    public boolean arm() {
        return isIdle();
    }

    @Override
    public void tick(long elapsedNs) {
        processes.pollExits(true, onExit);
        vote.tick(elapsedNs);
        evictions.tick();
        neighbours.tick(elapsedNs);
        reportHeld();
        if (!killed.isEmpty()) {
            routes.engine.tickSoon();
        }
    }

    private final class VoteListener implements Vote.Listener {
        @Override
        public void onCutOff(int peer) {
            cutOff(peer);
        }

        @Override
        public void onResult(Map<Integer, FailureCause> added) {
            notices.passOnResult(vote.ballot().votedOut());
            added.forEach((peer, cause) -> evictions.begin(peer, rules.evictionWaitNs(peer, cause)));
        }

        @Override
        public void onEnd(int peer, FailureCause cause) {
            FailureDetector.this.onEnd(peer, cause);
        }

        @Override
        public void onUnanswered(int voter) {
            routes.to(voter);
        }

        @Override
        public void onNoQuorum(String why) {
            loseQuorum(why);
        }
    }
}
