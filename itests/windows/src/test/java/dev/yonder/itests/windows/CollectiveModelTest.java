package dev.yonder.itests.windows;

import dev.yonder.Communicator;
import dev.yonder.harness.Collective;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.harness.Trial;
import dev.yonder.harness.Trial.Overlap;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Every collective against its sequential model, with buffers, overlaps and forms that each member picks for itself. */
class CollectiveModelTest {
    private static final long SEED = Long.getLong("yonder.test.seed", 1);
    /** A step's payload lies in its slot up to 40 bytes, and is cut into pieces past 64 KiB. */
    private static final int[] LENGTHS = {0, 1, 8, 40, 41, 65_528, 65_536, 65_537};

    /** Runs the check on communicators of every size up to the rank's, two at a time, numbered backwards. */
    static void forEachSize(Rank rank, Consumer<Communicator> check) {
        for (int cut = 0; cut <= rank.size() / 2; cut++) {
            check.accept(rank.communicator().split(rank.id() < cut ? 0 : 1, -rank.id()));
        }
    }

    @Scenario(ranks = 5)
    void shouldAgreeWithTheModelOnUpToFiveRanks(Rank rank) {
        forEachSize(rank, members -> assertAgreesAtManyLengths(rank, members));
    }

    @Scenario(ranks = 5)
    void shouldAgreeWithTheModelOnBlocksLongerThanAMailbox(Rank rank) {
        assertAgrees(rank, rank.communicator(), SEED, (1 << 20) + 4099);
    }

    @Scenario(
            ranks = 3,
            on = {Configuration.SHM, Configuration.MIXED})
    void shouldAgreeWithTheModelInEveryOverlap(Rank rank) {
        long seed = SEED;
        for (Overlap overlap : Overlap.values()) {
            try (AnyBuffers buffers = new AnyBuffers(rank, ++seed)) {
                for (Collective collective : Collective.values()) {
                    for (int length : new int[] {24, 3000, 200_000}) {
                        collective.check(
                                Trial.of(rank.communicator(), ++seed, length).with(buffers, overlap));
                    }
                }
            }
        }
    }

    @Test
    void shouldAgreeWithTheModelOnSixAndSevenRanksOfMixedTransports() {
        try (Job job = Configuration.MIXED.start(7)) {
            job.onAll(rank -> {
                for (int cut = 0; cut < 2; cut++) {
                    Communicator members = rank.communicator().split(rank.id() < cut ? 0 : 1, -rank.id());
                    assertAgreesAtManyLengths(rank, members);
                    ReductionTest.assertGrouping(members);
                }
            });
            job.finish().succeeded();
        }
    }

    /** The seed rises by one each time, so every member is the root of short and of longer blocks. */
    private static void assertAgreesAtManyLengths(Rank rank, Communicator members) {
        long seed = SEED;
        for (int length : LENGTHS) {
            assertAgrees(rank, members, seed++, length);
        }
        SplittableRandom random = new SplittableRandom(SEED * 8 + members.size());
        for (int bits = 6; bits < 18; bits += 2) {
            assertAgrees(rank, members, seed++, random.nextInt(1 << bits, 4 << bits));
        }
    }

    private static void assertAgrees(Rank rank, Communicator members, long seed, int length) {
        try (AnyBuffers buffers = new AnyBuffers(rank, seed)) {
            for (Collective collective : Collective.values()) {
                collective.check(buffers.vary(Trial.of(members, seed + collective.ordinal(), length)));
            }
        }
    }

    @Scenario
    void shouldAgreeWithTheModelInThreadsOnDuplicates(Rank rank) {
        List<Communicator> copies =
                Stream.generate(rank.communicator()::duplicate).limit(4).toList();
        Task.inParallel(rank.id() == 1 ? Thread.ofVirtual() : Thread.ofPlatform(), copies.size(), thread -> {
            for (int length : new int[] {16, 5000, 150_000}) {
                assertAgrees(rank, copies.get(thread), SEED + 100L * thread, length);
            }
        });
    }
}
