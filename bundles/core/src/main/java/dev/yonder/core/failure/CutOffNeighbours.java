package dev.yonder.core.failure;

import dev.yonder.core.link.Links;
import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.PeerTable;
import java.util.HashSet;
import java.util.Set;
import java.util.function.IntConsumer;

/**
 * Watches the control ports of failed members that may still write to memory here. A member unmaps that before it closes its
 * port, so it has then ended, though its process may live on. The caller holds the progress lock.
 */
final class CutOffNeighbours {
    private static final long PERIOD_NS = 250_000_000;

    private final PeerTable peers;
    private final Links links;
    private final IntConsumer onEnded;
    private final Set<Integer> watched = new HashSet<>();
    private final Set<Integer> asking = new HashSet<>();
    private long sinceAskedNs;

    CutOffNeighbours(PeerTable peers, Links links, IntConsumer onEnded) {
        this.onEnded = onEnded;
        this.peers = peers;
        this.links = links;
    }

    /** Does nothing for a member in another network, where a firewall could refuse in its place. */
    void watch(int peer) {
        if (peers.sharesNetwork(peer)) {
            watched.add(peer);
        }
    }

    void tick(long elapsedNs) {
        sinceAskedNs += elapsedNs;
        if (!watched.isEmpty() && sinceAskedNs >= PERIOD_NS) {
            sinceAskedNs = 0;
            watched.removeIf(peers::hasEnded);
            watched.forEach(this::ask);
        }
    }

    private void ask(int peer) {
        if (asking.add(peer)) {
            links.ask(peer, Ballot.EMPTY, reply -> {
                asking.remove(peer);
                if (reply.status().isAbsence()) {
                    onEnded.accept(peer);
                }
            });
        }
    }
}
