package dev.yonder.core.failure;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The lists of a job's members in which a vote needs a quorum. At first there is one, of all ranks. A shrink or a regroup adds a list,
 * which replaces the earlier ones once every member of it has added it. So any two live ranks always have a list in common, and any
 * two of their quorums have a voter in common. The caller holds the progress lock.
 */
final class Voters {
    private final IntUnaryOperator rankOf;
    private final List<Electorate> adopted = new ArrayList<>(List.of(new Electorate(0, new BitSet())));
    private final List<Electorate> proposed = new ArrayList<>();

    /**
     * One list.
     *
     * @param joined how many members had ever joined when it was proposed. Between two regroups, lists only get shorter
     */
    private record Electorate(int joined, BitSet serials) {
        boolean isNoLaterThan(Electorate other) {
            return joined < other.joined
                    || (joined == other.joined && other.serials.stream().allMatch(serials::get));
        }
    }

    /** Takes the rank of each serial. */
    Voters(IntUnaryOperator rankOf) {
        this.rankOf = rankOf;
    }

    /** Adds one of the job's first ranks. */
    void add(int serial) {
        adopted.forEach(list -> list.serials.set(serial));
    }

    private Stream<Electorate> lists() {
        return Stream.concat(adopted.stream(), proposed.stream());
    }

    /** Returns the members that are in any list. */
    BitSet all() {
        BitSet all = new BitSet();
        lists().forEach(list -> all.or(list.serials));
        return all;
    }

    /** Says whether the members are more than half of every list, or exactly half with its lowest rank. */
    boolean isQuorum(BitSet members) {
        return lists().allMatch(list -> isQuorum(members, list.serials));
    }

    private boolean isQuorum(BitSet members, BitSet list) {
        long twice = 2 * list.stream().filter(members::get).count();
        return twice > list.cardinality()
                || (twice == list.cardinality()
                        && list.stream()
                                .boxed()
                                .min(Comparator.comparingInt(rankOf::applyAsInt))
                                .filter(members::get)
                                .isPresent());
    }

    /** From now on a quorum is needed in this list too. */
    void propose(int joined, BitSet list) {
        proposed.add(new Electorate(joined, list));
    }

    private Optional<Electorate> findProposed(BitSet list) {
        return proposed.reversed().stream()
                .filter(other -> other.serials.equals(list))
                .findFirst();
    }

    /** Undoes one {@link #propose}, once it is known that no rank will adopt that list. */
    void withdraw(BitSet list) {
        findProposed(list).ifPresent(proposed::remove);
    }

    /** Drops the lists before this one, which all its members have proposed. A later one may have dropped it already. */
    void adopt(BitSet list) {
        findProposed(list).ifPresent(chosen -> {
            proposed.removeIf(other -> other.isNoLaterThan(chosen));
            adopted.removeIf(other -> other.isNoLaterThan(chosen));
            if (adopted.stream().noneMatch(chosen::isNoLaterThan)) {
                adopted.add(chosen);
            }
        });
    }

    /** Returns all lists as {@code JOINED:BITS}, with the bits in hexadecimal and commas between the lists. */
    String encode() {
        return lists().map(list -> list.joined + ":" + HexFormat.of().formatHex(list.serials.toByteArray()))
                .collect(Collectors.joining(","));
    }

    /** For a newcomer: needs a quorum in every list that another rank has. */
    void inherit(String lists) {
        adopted.clear();
        for (String list : lists.split(",", -1)) {
            String[] fields = list.split(":", 2);
            adopted.add(new Electorate(
                    Integer.parseInt(fields[0]), BitSet.valueOf(HexFormat.of().parseHex(fields[1]))));
        }
    }
}
