package dev.yonder.core.failure;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.BitSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class VotersTest {
    private static Voters of(int size) {
        Voters voters = new Voters(serial -> serial);
        IntStream.range(0, size).forEach(voters::add);
        return voters;
    }

    private static BitSet ranks(int... serials) {
        BitSet ranks = new BitSet();
        IntStream.of(serials).forEach(ranks::set);
        return ranks;
    }

    @Test
    void shouldGiveTheQuorumToExactlyOneSideOfEveryCut() {
        for (int size = 1; size <= 7; size++) {
            for (long side = 0; side < 1L << size; side++) {
                BitSet one = BitSet.valueOf(new long[] {side});
                BitSet other = BitSet.valueOf(new long[] {~side});
                boolean wins = 2 * one.cardinality() > size || (2 * one.cardinality() == size && one.get(0));

                assertThat(of(size).isQuorum(one)).isEqualTo(wins);
                assertThat(of(size).isQuorum(other)).isEqualTo(!wins);
            }
        }
    }

    @Test
    void shouldNeedBothListsUntilAProposalIsSettled() {
        Voters voters = of(5);

        voters.propose(5, ranks(2, 3, 4));
        assertThat(voters.isQuorum(ranks(3, 4))).isFalse();
        assertThat(voters.isQuorum(ranks(0, 1, 2))).isFalse();
        assertThat(voters.isQuorum(ranks(0, 3, 4))).isTrue();

        voters.withdraw(ranks(2, 3, 4));
        assertThat(voters.isQuorum(ranks(0, 1, 2))).isTrue();
    }

    @Test
    void shouldDropEveryListThatAnAdoptedOneLiesIn() {
        Voters voters = of(5);
        voters.propose(5, ranks(1, 2, 3, 4));
        voters.propose(5, ranks(3, 4));

        voters.adopt(ranks(3, 4));
        // A shrink on another thread may end later, with more members.
        voters.adopt(ranks(1, 2, 3, 4));

        assertThat(voters.all()).isEqualTo(ranks(3, 4));
        assertThat(voters.isQuorum(ranks(3))).isTrue();
        assertThat(voters.isQuorum(ranks(4))).isFalse();
    }

    @Test
    void shouldReplaceEveryEarlierListByThatOfARegroupAndBreakTiesByRank() {
        // Serial 2 has taken over rank 0.
        Voters voters = new Voters(serial -> serial % 2);
        IntStream.range(0, 2).forEach(voters::add);
        voters.propose(2, ranks(1));
        voters.propose(3, ranks(1, 2));
        voters.adopt(ranks(1, 2));
        voters.adopt(ranks(1));

        assertThat(voters.all()).isEqualTo(ranks(1, 2));
        assertThat(voters.isQuorum(ranks(2))).isTrue();
        assertThat(voters.isQuorum(ranks(1))).isFalse();
    }

    @Test
    void shouldBindANewcomerByEveryListOfTheRankThatWelcomedIt() {
        Voters survivor = of(3);
        survivor.propose(3, ranks(1, 2));
        Voters newcomer = new Voters(serial -> serial);
        newcomer.inherit(survivor.encode());

        assertThat(newcomer.isQuorum(ranks(1, 3))).isFalse();
        assertThat(newcomer.isQuorum(ranks(0, 2, 3))).isFalse();
        assertThat(newcomer.isQuorum(ranks(1, 2))).isTrue();
    }
}
