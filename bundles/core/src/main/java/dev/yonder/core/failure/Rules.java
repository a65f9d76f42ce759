package dev.yonder.core.failure;

import dev.yonder.core.link.Connection;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.route.Routes;
import dev.yonder.settings.OnSilence;
import dev.yonder.settings.Quorum;

/** What the settings mean for one mesh, with the members that it has now. The caller holds the progress lock for questions about a peer. */
record Rules(OnSilence onSilence, Quorum quorum, PeerTable peers, Routes routes) {
    boolean waitsForSilent() {
        return onSilence == OnSilence.WAIT || (onSilence == OnSilence.AUTO && peers.isOnOneHost());
    }

    boolean votes() {
        return peers.isJob() && quorum != Quorum.NONE;
    }

    /** Says whether a rank can be voted out without being told, so that it may see the others end and not know why. */
    boolean mayVoteUnheard() {
        return votes() && !(waitsForSilent() && peers.isOnOneHost());
    }

    /** Says whether a silent peer is killed. Offload always kills a worker that it cuts off. */
    boolean kills(int peer) {
        return (onSilence == OnSilence.KILL || !peers.isJob()) && peers.mayMapMemory(peer);
    }

    /** Says whether a closed link and a closed port show that a member has ended. A firewall can forge both. */
    private boolean trustsNetwork() {
        return !votes() || quorum != Quorum.STRICT;
    }

    /** Says whether what this member has seen of a peer is its end. */
    boolean showsEnd(int peer, FailureCause seen) {
        return switch (seen) {
            case EXITED -> true;
            case LEFT -> trustsNetwork() || peers.isLeaving(peer);
            case REFUSED -> !votes() || peers.isLeaving(peer) || (trustsNetwork() && peers.isOnOneHost());
            default -> false;
        };
    }

    /** Says whether a peer that has ended cannot first have gone on without this rank. The next method is the other half. */
    boolean isTimely(int peer) {
        Connection connection = routes.findConnection(peer);
        return !mayVoteUnheard() || peers.isLeaving(peer) || (connection != null && connection.isInTouch());
    }

    /** Returns for how long {@link Evictions} tries to tell a peer that has been voted out. */
    long evictionWaitNs(int peer, FailureCause cause) {
        if (peers.hasEnded(peer)) {
            return 0;
        } else if (!mayVoteUnheard()) {
            return Evictions.UNTIL_TOLD;
        } else if (kills(peer) && cause != FailureCause.SILENT) {
            // It is killed if it cannot be told, so it gets the time that a silent one has had.
            return routes.links.timeoutNs();
        }
        Connection connection = routes.findConnection(peer);
        return connection == null ? 0 : connection.untilOutOfTouchNs();
    }
}
