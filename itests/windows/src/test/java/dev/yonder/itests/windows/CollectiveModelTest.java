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
@SuppressWarnings("EnumOrdinal") // Ordinals only vary the cases.
class CollectiveModelTest {
    private static final long SEED = Long.getLong("yonder.test.seed", 1);
    /** The most that travels in a collective's first steps. Longer blocks follow in chunks of twice this. */
    private static final int SMALL = 32 << 10;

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

    /** A mailbox holds 1 MiB, and a sender waits for its receiver's word after each 4 MiB. */
    @Scenario(on = {Configuration.SHM_RING, Configuration.MIXED})
    void shouldAgreeWithTheModelOnLongBlocks(Rank rank, Configuration configuration) {
        assertAgrees(
                rank, rank.communicator(), SEED, (configuration == Configuration.MIXED ? 4 << 20 : 1 << 20) + 70_001);
    }

    @Scenario(on = Configuration.SHM)
    void shouldAgreeWithTheModelInEveryOverlap(Rank rank) {
        long seed = SEED;
        for (Overlap overlap : Overlap.values()) {
            try (AnyBuffers buffers = new AnyBuffers(rank, ++seed)) {
                for (Collective collective : Collective.values()) {
                    for (int length : new int[] {24, 3000, 140_000}) {
                        collective.check(
                                Trial.of(rank.communicator(), ++seed, length).with(buffers, overlap));
                    }
                }
            }
        }
    }

    @Test
    void shouldAgreeWithTheModelOnSixAndSevenRanksOfMixedTransports() {
        try (Job job = Configuration.MIXED.startInJvm(7)) {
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
        int size = members.size();
        int[] lengths = {0, 1, 40, 41, SMALL / size / size, SMALL / size, SMALL / size + 1, SMALL, SMALL + 1};
        for (int length : lengths) {
            assertAgrees(rank, members, seed++, length);
        }
        SplittableRandom random = new SplittableRandom(SEED * 8 + members.size());
        assertAgrees(rank, members, seed, random.nextInt(42, 4096));
        assertAgrees(rank, members, seed + 1, random.nextInt(2 * SMALL + 1, 3 * SMALL));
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
            for (int length : new int[] {16, 70_000}) {
                assertAgrees(rank, copies.get(thread), SEED + 100L * thread, length);
            }
        });
    }
}
