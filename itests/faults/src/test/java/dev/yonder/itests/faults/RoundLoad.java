package dev.yonder.itests.faults;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.NO_QUORUM;
import static dev.yonder.ErrorCode.PEER_FAILED;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static dev.yonder.window.LockType.SHARED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;

/** One rank's work during a {@link Round}, and its checks afterwards. */
final class RoundLoad {
    private static final int ELEMENTS = 32_768;
    /** The victim counts in both ends of an element, so a torn one shows. Survivors count in the middle. */
    private static final long VICTIM_STEP = 1L << 44 | 1;

    private static final long SURVIVOR_STEP = 1L << 20;
    private static final long VICTIM_MASK = SURVIVOR_STEP - 1;
    /** The guarded window holds two values that are equal outside a lock, and the count of survivors' turns. */
    private static final int GUARDED_BYTES = 24;

    private final Rank rank;
    private final Round round;
    private final Communicator members;
    private final boolean isVictim;
    private final Window sums;
    private final Window guarded;
    private final Yonder lease = Yonder.join();
    private final List<Integer> reported = new CopyOnWriteArrayList<>();
    private final List<Task> tasks = new ArrayList<>();
    private final AtomicLong sweeps = new AtomicLong();
    private final AtomicLong turns = new AtomicLong();
    private final AtomicInteger toldOfFailedHolder = new AtomicInteger();
    /** The accumulates completed on each member; the accumulating thread's until it is joined. */
    private final long[] completed;

    private volatile boolean stopping;

    /** Collective. Returns once this rank is at work. */
    RoundLoad(Rank rank, Round round) {
        this.rank = rank;
        this.round = round;
        members = Jobs.members(rank);
        isVictim = members.rank() == round.victim();
        completed = new long[members.size()];
        sums = Window.allocate(members, ELEMENTS * 8L);
        guarded = Window.allocate(members, GUARDED_BYTES);
        Communicator forCollectives = members.duplicate();
        lease.onPeerFailure(reported::add);

        tasks.add(Task.start(this::accumulate));
        if (!isVictim || round.moment() != Round.Moment.MID_ACCUMULATE) {
            tasks.add(Task.start(this::contend));
            awaitProgress(turns);
        }
        awaitProgress(sweeps);
        if (round.moment() == Round.Moment.MID_COLLECTIVE) {
            tasks.add(Task.start(() -> runCollectives(forCollectives)));
        }
        members.barrier();
    }

    private void awaitProgress(AtomicLong counter) {
        long wanted = counter.get() + 2;
        Await.until(
                "the work goes on",
                () -> counter.get() >= wanted || tasks.stream().anyMatch(RoundLoad::threw));
    }

    private static boolean threw(Task task) {
        if (task.isDone()) {
            task.join();
        }
        return false;
    }

    /** Brings the rank to the round's moment. */
    void approachMoment() {
        if (round.moment() == Round.Moment.HOLDING_A_LOCK && isVictim) {
            guarded.lock(EXCLUSIVE, round.lockTarget());
            guarded.putAsync(longs(-1), round.lockTarget(), 0).await();
        }
        if (round.moment() == Round.Moment.MID_SWAP && (isVictim || members.rank() == round.lockTarget())) {
            AtomicLong swaps = new AtomicLong();
            tasks.add(Task.start(() -> {
                for (; !stopping; swaps.incrementAndGet()) {
                    Bundles.stop(rank, round.transport());
                    Bundles.start(rank, round.transport());
                    // Traffic gets through between swaps, even on the only transport.
                    awaitSweepOrStop();
                }
            }));
            awaitProgress(swaps);
        }
    }

    private void awaitSweepOrStop() {
        long before = sweeps.get();
        Await.until("traffic flows after a swap", () -> stopping || sweeps.get() > before);
    }

    private void accumulate() {
        long[] steps = new long[ELEMENTS];
        Arrays.fill(steps, isVictim ? VICTIM_STEP : SURVIVOR_STEP);
        try (Epoch epoch = sums.lockAll()) {
            for (; !stopping && sweeps.get() < VICTIM_MASK; sweeps.incrementAndGet()) {
                for (int target = 0; target < members.size(); target++) {
                    try {
                        sums.accumulate(longs(steps), INT64, SUM, target, 0);
                        sums.flush(target);
                        completed[target]++;
                    } catch (YonderException e) {
                        if (target != round.victim() || !isLossOfVictim(e)) {
                            throw e;
                        }
                    }
                }
                // Leaves the few cores to the ranks that have yet to notice.
                Thread.yield();
            }
            endAfterLoss(epoch);
        }
    }

    /** The end throws if an accumulate was on its way to the victim, and for nothing else. */
    private void endAfterLoss(Epoch epoch) {
        try {
            epoch.close();
        } catch (YonderException e) {
            if (!isLossOfVictim(e)) {
                throw e;
            }
        }
    }

    private boolean isLossOfVictim(YonderException failure) {
        return failure.code() == PEER_FAILED && failure.peer().equals(OptionalInt.of(round.victimInWorld()));
    }

    private void contend() {
        int target = round.lockTarget();
        for (; !stopping; turns.incrementAndGet()) {
            try (Epoch epoch = guarded.lock(EXCLUSIVE, target)) {
                long[] state = new long[3];
                guarded.getAsync(longs(state), target, 0).await();
                if (epoch.previousHolderFailed()) {
                    toldOfFailedHolder.incrementAndGet();
                } else {
                    assertEquals(state[0], state[1], "half an update, and no word of a failed holder");
                }
                guarded.putAsync(longs(state[1] + 1), target, 0).await();
                guarded.put(longs(state[1] + 1), target, 8);
                if (!isVictim) {
                    guarded.put(longs(state[2] + 1), target, 16);
                }
            }
        }
    }

    /** Ends only by the loss. */
    private void runCollectives(Communicator group) {
        assertPeerFailed(round.victimInWorld(), () -> {
            for (int turn = 0; true; turn++) {
                assertEquals((long) turn * group.size(), group.allreduce(turn, SUM));
                MemorySegment buffer = Bytes.random(turn + group.rank(), 100_000);
                group.broadcast(buffer, turn % group.size());
                assertSameBytes(Bytes.random(turn + turn % group.size(), 100_000), buffer, "a broadcast");
                try (Window window = Window.allocate(group.split(0, turn), 8)) {
                    window.fence();
                }
            }
        });
    }

    /** On a survivor: waits to be told, sees the work go on, and stops it. */
    void outliveVictim() {
        Await.until("the listener is told", () -> reported.contains(round.victimInWorld()));
        awaitProgress(sweeps);
        awaitProgress(turns);
        stopping = true;
        tasks.forEach(Task::join);

        assertArrayEquals(new int[] {round.victim()}, members.failedRanks());
        assertPeerFailed(round.victimInWorld(), members::barrier);
        assertPeerFailed(round.victimInWorld(), () -> guarded.lock(SHARED, round.victim()));
        try (Epoch _ = sums.lockAll()) {
            assertPeerFailed(round.victimInWorld(), () -> sums.fetchAndAdd(round.victim(), 0, 0));
            assertPeerFailed(
                    round.victimInWorld(),
                    () -> sums.getAsync(longs(0), round.victim(), 0).await());
        }
    }

    /** On a victim that was cut off and runs again: its operations fail. */
    void findItselfAlone() {
        assertFails(NO_QUORUM, () -> {
            try (Epoch _ = sums.lockAllUnchecked()) {
                sums.fetchAndAdd(round.lockTarget(), 0, 1);
            }
        });
    }

    /** Returns a digest of what this rank exposes. */
    int digest() {
        return Arrays.hashCode(sums.memory().toArray(JAVA_LONG))
                + Arrays.hashCode(guarded.memory().toArray(JAVA_LONG));
    }

    /** Collective over the survivors, once they have shrunk: checks every element and closes the windows. */
    void checkAndClose() {
        Communicator survivors = Jobs.members(rank);
        survivors.allreduce(longs(completed), longs(completed), INT64, SUM);
        checkSums(sums.memory().toArray(JAVA_LONG), completed[members.rank()]);

        long allTurns = survivors.allreduce(turns.get(), SUM);
        if (members.rank() == round.lockTarget()) {
            assertEquals(allTurns, longAt(guarded.memory(), 16), "the survivors' turns under the lock");
        }
        long told = survivors.allreduce(toldOfFailedHolder.get(), SUM);
        switch (round.moment()) {
            case HOLDING_A_LOCK -> assertEquals(1, told, "holders told of the failure");
            case MID_ACCUMULATE -> assertEquals(0, told, "holders told of a failure, though the victim took no lock");
            case MID_SWAP, MID_COLLECTIVE ->
                assertTrue(told <= 1, told + " exclusive holders were told of one failure");
        }

        guarded.close();
        sums.close();
        lease.close();
        assertEquals(1, Collections.frequency(reported, round.victimInWorld()), "calls of the listener");
        assertTrue(Collections.disjoint(reported, round.survivors()), "reported as failed: " + reported);
    }

    private static void checkSums(long[] elements, long bySurvivors) {
        long fewest = LongStream.of(elements)
                .map(element -> element & VICTIM_MASK)
                .min()
                .orElseThrow();
        assertTrue(fewest > 0, "the victim's completed accumulates are missing");
        for (int i = 0; i < elements.length; i++) {
            long byVictim = elements[i] & VICTIM_MASK;
            if (elements[i] != byVictim * VICTIM_STEP + bySurvivors * SURVIVOR_STEP || byVictim > fewest + 1) {
                throw new AssertionError(
                        "element %d is %016x after %d accumulates by survivors and %d or %d by the victim"
                                .formatted(i, elements[i], bySurvivors, fewest, fewest + 1));
            }
        }
    }
}
