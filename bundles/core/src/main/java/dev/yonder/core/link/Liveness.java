package dev.yonder.core.link;

import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerAddress;
import java.util.function.Consumer;

/**
 * Measures one peer's silence, and reports suspicions to the failure detector. When nothing comes on a link, it asks at the
 * peer's control port. That tells a peer that is gone or frozen from one that no transport reaches, and brings its current
 * address. The caller holds the progress lock.
 */
final class Liveness {
    private static final long FIRST_INTERVAL_NS = 10_000_000;
    private static final long MAX_INTERVAL_NS = 1_000_000_000;

    private final Links links;
    private final int peer;
    private final Consumer<PeerAddress> onAlive;
    private long silentNs;
    private boolean asking;
    private long intervalNs;
    private long nextAskNs;
    /** The version of this member's address that the peer last confirmed at its control port. */
    private long confirmedVersion = -1;

    private String problems = "";

    Liveness(Links links, int peer, Consumer<PeerAddress> onAlive) {
        this.links = links;
        this.peer = peer;
        this.onAlive = onAlive;
        resetBackoff();
    }

    void endSilence() {
        silentNs = 0;
    }

    void addSilence(long elapsedNs) {
        silentNs += elapsedNs;
        if (silentNs > links.timeoutNs) {
            links.peers.suspect(peer, FailureCause.SILENT);
        } else if (silentNs > links.timeoutNs / 2) {
            ask();
        }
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
        nextAskNs = links.engine.nanoTime();
    }

    /** Sends a status request, unless one is under way or has just ended. */
    void ask() {
        if (!asking && links.engine.nanoTime() - nextAskNs >= 0) {
            Member member = links.peers.member(peer);
            StatusRequest request = new StatusRequest(
                    member.id(), links.peers.own().id(), links.peers.self(), links.transports.address());
            links.control.ask(member.control(), request, reply -> links.engine.post(() -> onReply(request, reply)));
            asking = true;
        }
    }

    private void onReply(StatusRequest request, StatusReply reply) {
        asking = false;
        intervalNs = Math.min(2 * intervalNs, Math.min(links.timeoutNs / 8, MAX_INTERVAL_NS));
        nextAskNs = links.engine.nanoTime() + intervalNs;
        switch (reply.status()) {
            case ALIVE -> {
                confirmedVersion = request.address().version();
                problems = reply.problems();
                onAlive.accept(reply.address());
            }
            case CUT_OFF -> links.peers.suspect(peer, FailureCause.CUT_OFF_BY_IT);
            case GONE -> links.peers.suspect(peer, FailureCause.LEFT);
            case CANNOT_ASK -> endSilence();
            case UNKNOWN -> {}
        }
    }
}
