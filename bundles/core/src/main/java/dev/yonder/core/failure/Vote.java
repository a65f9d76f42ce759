package dev.yonder.core.failure;

import dev.yonder.core.link.Links;
import dev.yonder.core.link.StatusReply;
import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerTable;
import java.util.BitSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * One rank's part in deciding which suspects have failed. The caller holds the progress lock.
 *
 * <p>A rank's set of cut-off ranks only grows. To vote, it sends that set to every voter's control port. A voter adds the set to
 * its own, unless that would leave no quorum, and answers with the result, which the asker adds in turn. The set is <i>voted
 * out</i> once a quorum has answered with exactly that set. Two quorums share a voter, so of any two such sets one contains the
 * other. Two ranks therefore never vote each other out, whoever asks.
 */
final class Vote {
    /** The longest of the short waits, which are otherwise a quarter of {@code core.timeout}. */
    private static final long MAX_SHORT_WAIT_NS = 2_000_000_000;

    /** What follows from the vote. */
    interface Listener {
        void onCutOff(int peer);

        /** More ranks have been voted out. */
        void onResult(Map<Integer, FailureCause> added);

        /** Another rank knows for certain that a peer has ended. */
        void onEnd(int peer, FailureCause cause);

        /** A voter has not answered. */
        void onUnanswered(int voter);

        void onNoQuorum(String why);
    }

    final Voters voters;

    private final PeerTable peers;
    private final Links links;
    private final Rules rules;
    private final Listener listener;
    private final SortedMap<Integer, FailureCause> cutOff = new TreeMap<>();
    private final SortedMap<Integer, FailureCause> votedOut = new TreeMap<>();
    private final SortedMap<Integer, FailureCause> ended = new TreeMap<>();

    /** The voters that have answered with exactly the ranks that are now cut off. */
    private final BitSet agreed = new BitSet();

    private final BitSet asking = new BitSet();

    /** The voters that have not accepted, and are not asked again just yet. */
    private final BitSet resting = new BitSet();

    /** The voters whose last answer was a refusal. */
    private final BitSet refusing = new BitSet();

    /** How long this rank still waits for another's result before it asks itself. */
    private long delayNs = Long.MAX_VALUE;

    private long restedNs;
    private long askedForNs;
    private long hopelessForNs;

    Vote(PeerTable peers, Links links, Rules rules, Listener listener) {
        this.peers = peers;
        this.links = links;
        this.rules = rules;
        this.listener = listener;
        voters = new Voters(peers::rank);
    }

    /** Returns a time in which another rank's vote or notice is likely to arrive. */
    long shortWaitNs() {
        return Math.min(links.timeoutNs() / 4, MAX_SHORT_WAIT_NS);
    }

    /** Says whether a rank has been cut off, and has neither been voted out nor ended. */
    boolean isOpen() {
        return cutOff.size() > votedOut.size() && suspects().findAny().isPresent();
    }

    private Stream<Integer> suspects() {
        return cutOff.keySet().stream().filter(peer -> !votedOut.containsKey(peer) && !ended.containsKey(peer));
    }

    /** Returns why a rank was voted out, or else why it was cut off. */
    FailureCause causeOf(int peer) {
        return Objects.requireNonNull(votedOut.getOrDefault(peer, cutOff.get(peer)));
    }

    Ballot ballot() {
        return new Ballot(new TreeMap<>(cutOff), new TreeMap<>(votedOut), new TreeMap<>(ended));
    }

    /** Cuts a peer off, and asks the voters after a delay unless a result comes first. */
    void suspect(int peer, FailureCause cause, long afterNs) {
        if (!votedOut.containsKey(peer) && !ended.containsKey(peer)) {
            cutOff(Map.of(peer, cause), afterNs);
            review();
        }
    }

    /** Shortens the wait for another rank's result, since that rank may be one that has ended. */
    void hurry() {
        delayNs = Math.min(delayNs, shortWaitNs());
    }

    /** Records a certain end, and says whether it is new. The caller then calls {@link #review()}. */
    boolean markEnded(int peer, FailureCause cause) {
        return ended.putIfAbsent(peer, cause) == null;
    }

    private void cutOff(Map<Integer, FailureCause> ranks, long afterNs) {
        delayNs = Math.min(delayNs, afterNs);
        ranks.forEach((peer, cause) -> {
            if (cutOff.putIfAbsent(peer, cause) == null) {
                agreed.clear();
                listener.onCutOff(peer);
            }
        });
    }

    /** Takes another rank's ballot, and returns this one's. */
    Ballot answer(int asker, Ballot theirs) {
        learn(asker, theirs);
        merge(asker, theirs);
        review();
        return ballot();
    }

    /** The result comes first: a rank that has been voted out must not take the others' ends for its chance. */
    private void learn(int sender, Ballot theirs) {
        if (!peers.hasFailed(sender)) {
            takeResult(theirs.votedOut());
            theirs.ended().forEach(listener::onEnd);
        }
    }

    /** Cuts off the ranks that the sender has, and says whether it did. It refuses a cut-off sender, and to leave no quorum. */
    private boolean merge(int sender, Ballot theirs) {
        BitSet left = live();
        theirs.cutOff().keySet().forEach(left::clear);
        if (peers.isOut() || peers.isCutOff(sender) || !left.get(peers.self()) || !voters.isQuorum(left)) {
            return false;
        }
        cutOff(theirs.cutOff(), links.timeoutNs());
        return true;
    }

    /** Takes a set of ranks that has been voted out. The caller then calls {@link #review()}. */
    void takeResult(Map<Integer, FailureCause> result) {
        if (result.containsKey(peers.self())) {
            listener.onNoQuorum("the others have voted it out, because "
                    + result.get(peers.self()).text());
        }
        SortedMap<Integer, FailureCause> added = new TreeMap<>(result);
        added.keySet().removeAll(votedOut.keySet());
        if (!added.isEmpty() && !peers.isOut()) {
            cutOff(added, links.timeoutNs());
            votedOut.putAll(added);
            askedForNs = 0;
            listener.onResult(added);
        }
    }

    /** Returns the ranks that are neither cut off nor ended, this one included. */
    private BitSet live() {
        BitSet live = new BitSet();
        live.set(0, peers.size());
        cutOff.keySet().forEach(live::clear);
        ended.keySet().forEach(live::clear);
        return live;
    }

    /** Decides if a quorum has agreed, and otherwise asks the voters that are due. */
    void review() {
        agreed.set(peers.self());
        if (isOpen() && voters.isQuorum(agreed)) {
            takeResult(new TreeMap<>(cutOff));
        }
        if (!isOpen() || peers.isOut()) {
            delayNs = Long.MAX_VALUE;
            askedForNs = 0;
            hopelessForNs = 0;
            resting.clear();
            refusing.clear();
        } else if (delayNs <= 0) {
            BitSet due = voters.all();
            due.and(live());
            due.andNot(agreed);
            due.andNot(asking);
            due.andNot(resting);
            asking.or(due);
            Ballot ballot = ballot();
            due.stream().forEach(voter -> links.ask(voter, ballot, reply -> onReply(voter, ballot, reply)));
        }
    }

    private void onReply(int voter, Ballot asked, StatusReply reply) {
        asking.clear(voter);
        StatusReply.Status status = reply.status();
        Set<Integer> theirs = reply.ballot().cutOff().keySet();
        learn(voter, reply.ballot());
        boolean accepted = status == StatusReply.Status.ALIVE
                && theirs.containsAll(asked.cutOff().keySet())
                && merge(voter, reply.ballot());
        refusing.set(voter, !accepted && (status.isAnswer() || status.isAbsence()));
        resting.set(voter, !accepted);
        // One that has accepted, but lacks ranks that were cut off here since, is asked again at once.
        if (accepted && theirs.equals(cutOff.keySet())) {
            agreed.set(voter);
        } else if (!status.isAnswer()) {
            listener.onUnanswered(voter);
        }
        review();
    }

    void tick(long elapsedNs) {
        if (!isOpen() || peers.isOut()) {
            return;
        }
        if (delayNs > 0) {
            // The result may wait behind a frame that is stalled on the suspect's lock.
            delayNs = links.hasStalledStream() ? 0 : delayNs - elapsedNs;
        } else {
            giveUpIfDue(elapsedNs);
        }
        restedNs += elapsedNs;
        if (restedNs >= shortWaitNs() / 2) {
            restedNs = 0;
            resting.clear();
        }
        review();
    }

    /** With no quorum in sight it still asks for a short time, since an answer may show that the suspects have ended. */
    private void giveUpIfDue(long elapsedNs) {
        BitSet possible = live();
        possible.andNot(refusing);
        possible.or(agreed);
        askedForNs += elapsedNs;
        hopelessForNs = voters.isQuorum(possible) ? 0 : hopelessForNs + elapsedNs;
        if (hopelessForNs > shortWaitNs() || (askedForNs > links.timeoutNs() && !rules.waitsForSilent())) {
            int suspect = suspects().findFirst().orElseThrow();
            listener.onNoQuorum("it has cut off %s (%s), and only %d of the %d voters agree"
                    .formatted(
                            peers.name(suspect),
                            causeOf(suspect).text(),
                            agreed.cardinality(),
                            voters.all().cardinality()));
        }
    }
}
