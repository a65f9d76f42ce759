package dev.yonder.core.collective;

import dev.yonder.Group;
import dev.yonder.YonderException;
import java.util.Arrays;
import java.util.BitSet;

/** The one implementation of a group. Immutable. */
final class RankGroup implements Group {
    private final int[] ranks;
    private final int[] serials;

    /** Takes distinct ranks of a context. */
    RankGroup(LocalContext context, int[] given) {
        ranks = given.clone();
        serials = new int[ranks.length];
        BitSet seen = new BitSet();
        for (int i = 0; i < ranks.length; i++) {
            context.checkRank("rank", ranks[i]);
            if (seen.get(ranks[i])) {
                throw Checks.invalid("rank " + ranks[i] + " is in the group twice");
            }
            seen.set(ranks[i]);
            serials[i] = context.serialOf(ranks[i]);
        }
    }

    /** Returns the members by their ranks in any context that has them all. */
    int[] ranksIn(LocalContext context) {
        int[] there = new int[serials.length];
        for (int i = 0; i < there.length; i++) {
            there[i] = context.rankOf(serials[i]);
            if (there[i] < 0) {
                throw missing(context.contexts.peers.rank(serials[i]));
            }
        }
        return there;
    }

    private YonderException missing(int worldRank) {
        return Checks.invalid(this + " has world rank " + worldRank + ", which is not in this communicator");
    }

    @Override
    public int size() {
        return ranks.length;
    }

    @Override
    public int[] ranks() {
        return ranks.clone();
    }

    @Override
    public String toString() {
        return "group " + Arrays.toString(ranks);
    }
}
