package dev.yonder.core.link;

import dev.yonder.core.member.FailureCause;
import dev.yonder.core.wire.Outbox;

/**
 * Measures one peer's silence, and reports what it sees to its watcher. When nothing comes on a link, it asks at the
 * peer's control port. That tells a peer that is gone or frozen from one that no transport reaches, and brings its current
 * address. The caller holds the progress lock.
 *
 * <p>A member is <i>in touch</i> with a peer for three quarters of {@code core.timeout} from the start of a round trip.
 */
final class Liveness {
    private static final long FIRST_INTERVAL_NS = 10_000_000;
    private static final long MAX_INTERVAL_NS = 1_000_000_000;

    private final Links links;
    private final Connection connection;
    private final Connection.Watcher watcher;
    private final RoundTrips roundTrips = new RoundTrips();

    /** Counted in ticks, so it leaves out the time in which this process was stopped. */
    private long silentNs;

    private boolean hasHeard;

    /** No earlier than the last time at which this member took anything from the peer. */
    private long heardAtNs;

    /** Whether the peer has closed the last link, and has given no sign of life since. */
    private boolean closedLink;

    private long closedAtNs;
    private boolean asking;
    private long intervalNs;
    private long nextAskNs;

    /** The version of this member's address that the peer last confirmed at its control port. */
    private long confirmedVersion = -1;

    private String problems = "";

    Liveness(Links links, Connection connection, Connection.Watcher watcher) {
        this.links = links;
        this.connection = connection;
        this.watcher = watcher;
        resetBackoff();
    }

    void endSilence() {
        silentNs = 0;
        hasHeard = true;
        heardAtNs = links.nanoTime();
    }

    /** Reports each silence once, when it passes the timeout. */
    void addSilence(long elapsedNs) {
        boolean wasOverdue = isOverdue();
        silentNs += elapsedNs;
        if (isOverdue() && !wasOverdue) {
            watcher.suspect(FailureCause.SILENT);
        } else if (isQuiet()) {
            ask();
        }
    }

    long silentNs() {
        return silentNs;
    }

    /** Says whether the peer has been silent for so long that its transports are not to blame. */
    boolean isQuiet() {
        return silentNs > links.timeoutNs() / 4;
    }

    boolean isOverdue() {
        return silentNs > links.timeoutNs();
    }

    /** At each tick: follows the stream's round trips, and makes one at the control port if they are getting old. */
    void follow(Outbox outbox) {
        long nowNs = links.roundTripClock.nanoTime();
        onAcknowledged(outbox);
        roundTrips.mark(outbox.written(), nowNs, links.timeoutNs() / 32);
        long ageNs = roundTrips.ageNs(nowNs);
        if (links.peers.isJob()
                && !connection.peer.isOutsider()
                && ageNs > inTouchNs() / 2
                && ageNs != Long.MAX_VALUE) {
            ask();
        }
    }

    void onAcknowledged(Outbox outbox) {
        roundTrips.acknowledge(outbox.written() - outbox.backlog());
    }

    private void onRoundTrip(long startNs) {
        roundTrips.complete(startNs);
        closedLink &= startNs - closedAtNs < 0;
    }

    void onLinked(long startNs) {
        roundTrips.complete(startNs);
        closedLink = false;
    }

    void onLinkClosedByPeer() {
        closedLink = true;
        closedAtNs = links.roundTripClock.nanoTime();
    }

    boolean hasClosedLink() {
        return closedLink;
    }

    private long inTouchNs() {
        return links.timeoutNs() / 4 * 3;
    }

    boolean isInTouch() {
        return roundTrips.ageNs(links.roundTripClock.nanoTime()) < inTouchNs();
    }

    /** For a peer that has been cut off: returns how long it may still count itself in touch, if its clock is a little slow. */
    long untilOutOfTouchNs() {
        return hasHeard ? inTouchNs() + inTouchNs() / 64 - (links.nanoTime() - heardAtNs) : 0;
    }

    /** Says whether the peer's control port has confirmed this member's current address. */
    boolean hasCurrentAddress() {
        return confirmedVersion == links.transports.address().version();
    }

    /** Returns the peer's {@link Transports#problems()}, as its control port last gave them. */
    String problems() {
        return problems;
    }

    /** Lets the next request go out at once. */
    void resetBackoff() {
        intervalNs = FIRST_INTERVAL_NS;
        nextAskNs = links.nanoTime();
    }

    /** Sends a status request, unless one is under way or has just ended. */
    void ask() {
        if (!asking && links.nanoTime() - nextAskNs >= 0) {
            long startNs = links.roundTripClock.nanoTime();
            long version = links.transports.address().version();
            links.ask(connection, reply -> onReply(version, startNs, reply));
            asking = true;
        }
    }

    private void onReply(long version, long startNs, StatusReply reply) {
        asking = false;
        intervalNs = Math.min(2 * intervalNs, Math.min(links.timeoutNs() / 8, MAX_INTERVAL_NS));
        nextAskNs = links.nanoTime() + intervalNs;
        switch (reply.status()) {
            case ALIVE -> {
                confirmedVersion = version;
                problems = reply.problems();
                onRoundTrip(startNs);
                connection.onStatus(reply.address());
            }
            case CUT_OFF -> watcher.suspect(FailureCause.CUT_OFF_BY_IT);
            case FAILED -> watcher.suspect(FailureCause.FAILED_BY_IT);
            case OUT -> watcher.suspect(FailureCause.OUT);
            case REPLACED -> watcher.suspect(FailureCause.LEFT);
            case REFUSED -> watcher.suspect(closedLink ? FailureCause.LEFT : FailureCause.REFUSED);
            case CANNOT_ASK, BUSY -> endSilence();
            case FULL, STRANGER, UNREACHABLE -> watcher.onTurnedAway(reply);
            case UNKNOWN -> {}
        }
    }
}
