package dev.yonder.core.failure;

import dev.yonder.core.member.PeerTable;
import dev.yonder.settings.OnSilence;
import dev.yonder.settings.Quorum;

/** What the settings mean for one mesh, with the members that it has now. */
record Rules(OnSilence onSilence, Quorum quorum, PeerTable peers) {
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
    boolean trustsNetwork() {
        return !votes() || quorum != Quorum.STRICT;
    }
}
