package dev.yonder.core.failure;

import dev.yonder.core.link.Links;
import java.util.Map;
import java.util.TreeMap;

/**
 * Holds back the failure of each rank that has been voted out, until that rank has been told or is no longer in touch with this
 * one. So if this rank goes on and then ends, the other does not take that end as certain, and cannot go on too. The caller
 * holds the progress lock.
 */
final class Evictions {
    /** For a rank that is waited for until it has been told. */
    static final long UNTIL_TOLD = Long.MAX_VALUE;

    /** Is told when a rank may count as failed. */
    interface Listener {
        void onEvicted(int peer, boolean told);
    }

    private final Links links;
    private final Vote vote;
    private final Listener listener;
    private final Map<Integer, Eviction> pending = new TreeMap<>();

    private static final class Eviction {
        final long startNs;
        final long waitNs;
        boolean asking;
        long askedAtNs;

        Eviction(long startNs, long waitNs) {
            this.startNs = startNs;
            this.waitNs = waitNs;
        }
    }

    Evictions(Links links, Vote vote, Listener listener) {
        this.links = links;
        this.vote = vote;
        this.listener = listener;
    }

    /** Tries to tell a rank for at most this long. */
    void begin(int peer, long waitNs) {
        if (waitNs <= 0) {
            listener.onEvicted(peer, false);
        } else {
            Eviction eviction = new Eviction(links.nanoTime(), waitNs);
            pending.put(peer, eviction);
            tell(peer, eviction);
        }
    }

    /** A rank that has ended need not be told. */
    void onEnded(int peer) {
        end(peer, true);
    }

    private void end(int peer, boolean told) {
        if (pending.remove(peer) != null) {
            listener.onEvicted(peer, told);
        }
    }

    private void tell(int peer, Eviction eviction) {
        eviction.asking = true;
        eviction.askedAtNs = links.nanoTime();
        links.ask(peer, vote.ballot(), reply -> {
            eviction.asking = false;
            // Only a job on one host waits without limit, and there a closed port is not a partition.
            if (reply.status().isAnswer()
                    || (eviction.waitNs == UNTIL_TOLD && reply.status().isAbsence())) {
                end(peer, true);
            }
        });
    }

    void tick() {
        for (Map.Entry<Integer, Eviction> entry : new TreeMap<>(pending).entrySet()) {
            Eviction eviction = entry.getValue();
            long nowNs = links.nanoTime();
            if (nowNs - eviction.startNs >= eviction.waitNs) {
                end(entry.getKey(), false);
            } else if (!eviction.asking && nowNs - eviction.askedAtNs >= vote.shortWaitNs() / 2) {
                tell(entry.getKey(), eviction);
            }
        }
    }
}
