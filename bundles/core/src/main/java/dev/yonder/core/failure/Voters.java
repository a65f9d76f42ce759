package dev.yonder.core.failure;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * The lists of a job's ranks in which a vote needs a quorum. At first there is one, of all ranks. A shrink adds a list, which
 * replaces the longer ones once every rank in it has added it. So any two live ranks always have a list in common, and any two
 * of their quorums have a voter in common. The caller holds the progress lock.
 */
final class Voters {
    private final List<BitSet> adopted = new ArrayList<>(List.of(new BitSet()));
    private final List<BitSet> proposed = new ArrayList<>();

    /** Adds a rank that has joined. */
    void add(int serial) {
        adopted.forEach(list -> list.set(serial));
    }

    /** Returns the ranks that are in any list. */
    BitSet all() {
        BitSet all = new BitSet();
        adopted.forEach(all::or);
        proposed.forEach(all::or);
        return all;
    }

    /** Says whether the ranks are more than half of every list, or exactly half with its lowest rank. */
    boolean isQuorum(BitSet ranks) {
        return adopted.stream().allMatch(list -> isQuorum(ranks, list))
                && proposed.stream().allMatch(list -> isQuorum(ranks, list));
    }

    private static boolean isQuorum(BitSet ranks, BitSet list) {
        long twice = 2 * list.stream().filter(ranks::get).count();
        return twice > list.cardinality() || (twice == list.cardinality() && ranks.get(list.nextSetBit(0)));
    }

    /** From now on a quorum is needed in this list too. */
    void propose(BitSet list) {
        proposed.add(list);
    }

    /** Undoes one {@link #propose}, once it is known that no rank will adopt that list. */
    void withdraw(BitSet list) {
        proposed.remove(list);
    }

    /** Drops the lists that contain this one, which all its ranks have proposed. */
    void adopt(BitSet list) {
        proposed.removeIf(other -> contains(other, list));
        adopted.removeIf(other -> contains(other, list));
        if (adopted.stream().noneMatch(other -> contains(list, other))) {
            adopted.add(list);
        }
    }

    private static boolean contains(BitSet larger, BitSet smaller) {
        return smaller.stream().allMatch(larger::get);
    }
}
