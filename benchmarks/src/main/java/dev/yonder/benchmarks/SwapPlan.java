package dev.yonder.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.SplittableRandom;

/** Makes a seeded series of swaps, which starts and ends with both transports running on every rank. */
final class SwapPlan {
    static final String SHM = "transport-shm";
    static final String TCP = "transport-tcp";

    /** What a swap means for the routes. */
    enum Kind {
        /** Traffic moves to a transport that is ready before the old one goes. */
        MAKE_BEFORE_BREAK,
        /** The only transport of some routes is stopped and then started, and their operations wait between. */
        ONLY_TRANSPORT,
        /** TCP goes or comes while shm carries everything. */
        STANDBY
    }

    /** Some {@code ctl} actions in order, on one rank or on all. */
    record Swap(Kind kind, List<String> actions, String bundle, OptionalInt rank) {
        @Override
        public String toString() {
            return String.join(" and ", actions) + " " + bundle + " on "
                    + (rank.isPresent() ? "rank " + rank.getAsInt() : "all ranks");
        }
    }

    private final SplittableRandom random;
    private final int ranks;
    private final List<Swap> swaps = new ArrayList<>();

    private SwapPlan(long seed, int ranks) {
        random = new SplittableRandom(seed);
        this.ranks = ranks;
    }

    static List<Swap> of(int count, long seed, int ranks) {
        SwapPlan plan = new SwapPlan(seed, ranks);
        while (plan.swaps.size() < count) {
            plan.addEpisode(count - plan.swaps.size());
        }
        return List.copyOf(plan.swaps);
    }

    /** Updates shm; or stops one transport, swaps the other a few times, and starts the first again. */
    private void addEpisode(int room) {
        if (room < 2 || random.nextInt(3) == 0) {
            swaps.add(new Swap(Kind.MAKE_BEFORE_BREAK, List.of("update"), SHM, somewhere()));
            return;
        }
        boolean shmGoes = random.nextInt(4) > 0;
        String gone = shmGoes ? SHM : TCP;
        String left = shmGoes ? TCP : SHM;
        Kind kind = shmGoes ? Kind.MAKE_BEFORE_BREAK : Kind.STANDBY;
        OptionalInt where = somewhere();
        swaps.add(new Swap(kind, List.of("stop"), gone, where));
        for (int i = Math.min(room - 2, random.nextInt(3)); i > 0; i--) {
            swaps.add(
                    random.nextBoolean()
                            ? new Swap(Kind.MAKE_BEFORE_BREAK, List.of("update"), left, somewhere())
                            : new Swap(Kind.ONLY_TRANSPORT, List.of("stop", "start"), left, somewhere()));
        }
        swaps.add(new Swap(kind, List.of("start"), gone, where));
    }

    private OptionalInt somewhere() {
        return random.nextBoolean() ? OptionalInt.empty() : OptionalInt.of(random.nextInt(ranks));
    }
}
