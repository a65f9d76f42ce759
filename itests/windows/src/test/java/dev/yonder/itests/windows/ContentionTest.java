package dev.yonder.itests.windows;

import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.harness.Await;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

/** Swaps transports and kills ranks while locks are contended, and while ranks post, start, fence and notify. */
class ContentionTest {
    private static final int PER_ROUND = 10;

    /** Plays rounds on a thread of its own, until one returns false. */
    private static final class Load {
        final AtomicLong rounds = new AtomicLong();
        final Task task;

        Load(BooleanSupplier round) {
            task = Task.start(() -> {
                while (round.getAsBoolean()) {
                    rounds.incrementAndGet();
                }
            });
        }

        void awaitRounds(int count) {
            long wanted = rounds.get() + count;
            Await.until("the load goes on", () -> rounds.get() >= wanted || task.isDone());
            if (task.isDone()) {
                task.join();
            }
        }
    }

    /** Two writers and a reader, who contend for a pair of counters on rank 0. */
    private static final class Lockers {
        final Window window;
        final AtomicLong increments = new AtomicLong();
        final List<Load> loads;
        volatile boolean stopping;

        Lockers(Rank rank) {
            window = Window.allocate(rank.communicator(), 16);
            loads = List.of(new Load(this::write), new Load(this::write), new Load(this::read));
        }

        static Lockers of(Rank rank) {
            return rank.kept("lockers", Lockers.class);
        }

        private boolean write() {
            try (Epoch epoch = window.lock(EXCLUSIVE, 0)) {
                long next = readPair(epoch) + 1;
                window.put(longs(next), 0, 0);
                window.put(longs(next), 0, 8);
            }
            increments.incrementAndGet();
            return !stopping;
        }

        private boolean read() {
            try (Epoch epoch = window.lock(SHARED, 0)) {
                readPair(epoch);
            }
            return !stopping;
        }

        private long readPair(Epoch epoch) {
            MemorySegment pair = longs(0, 0);
            window.get(pair, 0, 0);
            window.flush(0);
            assertTrue(epoch.previousHolderFailed() || longAt(pair, 0) == longAt(pair, 8), "half a write shows");
            return longAt(pair, 0);
        }

        void awaitProgress() {
            loads.forEach(load -> load.awaitRounds(20));
        }

        void stop() {
            stopping = true;
            loads.forEach(load -> load.task.join());
        }
    }

    /** Passes rising numbers to the next rank, by post and start, by fence and by notification. */
    private static final class Relay {
        final Rank rank;
        final Communicator members;
        final Window window;
        final Load load;
        volatile boolean stopping;
        private long number;

        Relay(Rank rank) {
            this.rank = rank;
            members = rank.communicator().duplicate();
            window = Window.allocate(members, 16);
            load = new Load(this::playRound);
        }

        static Relay of(Rank rank) {
            return rank.kept("relay", Relay.class);
        }

        private boolean playRound() {
            for (int i = 0; i < PER_ROUND; i++) {
                try (Exposure _ = window.post(members.group(rank.previous()));
                        Epoch _ = window.start(members.group(rank.next()))) {
                    window.put(longs(++number), rank.next(), 0);
                }
                assertEquals(number, longAt(window.memory(), 0), "after the exposure");
            }
            window.fence();
            for (long tag = number; tag < number + PER_ROUND; tag++) {
                window.putAndNotify(longs(tag), rank.next(), 8, tag);
            }
            for (long tag = number; tag < number + PER_ROUND; tag++) {
                assertEquals(tag, window.awaitNotification(rank.previous()).tag());
                assertTrue(longAt(window.memory(), 8) >= tag, "the notification came before its bytes");
            }
            window.put(longs(++number), rank.next(), 0);
            window.fence();
            assertEquals(number, longAt(window.memory(), 0), "after the fence");
            return members.allreduce(stopping ? 1 : 0, SUM) == 0;
        }
    }

    @Test
    void shouldSynchroniseThroughSwaps() {
        try (Job job = Configuration.SHM.startInJvm(3)) {
            job.onAll(rank -> {
                rank.keep("lockers", new Lockers(rank));
                rank.keep("relay", new Relay(rank));
            });
            for (int swapper = 0; swapper < 3; swapper++) {
                swap(job, swapper, "stop", "tcp");
                swap(job, swapper, "start", "shm");
            }
            job.onAll(rank -> {
                Lockers lockers = Lockers.of(rank);
                Relay relay = Relay.of(rank);
                lockers.stop();
                relay.stopping = true;
                relay.load.task.join();
                long increments = rank.communicator().allreduce(lockers.increments.get(), SUM);
                assertEquals(rank.id() == 0 ? increments : 0, longAt(lockers.window.memory(), 0));
                lockers.window.close();
                relay.window.close();
            });
            job.finish().succeeded();
        }
    }

    private static void swap(Job job, int swapper, String command, String transport) {
        job.ctl("--rank", String.valueOf(swapper), command, "transport-shm");
        job.on(swapper, rank -> {
            for (int peer : new int[] {rank.next(), rank.previous()}) {
                Await.until(
                        "the route to " + peer + " uses " + transport,
                        () -> rank.communicator().transportTo(peer).equals(transport));
            }
        });
        job.onAll(rank -> {
            Lockers.of(rank).awaitProgress();
            Relay.of(rank).load.awaitRounds(2);
        });
    }

    @Test
    void shouldKeepLockingWhileHoldersAndWaitersAreKilled() {
        try (Job job = Configuration.MIXED.start(4)) {
            job.onAll(rank -> rank.keep("lockers", new Lockers(rank)).awaitProgress());
            for (int victim = 3; victim > 0; victim--) {
                int dead = 4 - victim;
                job.process(victim).destroyForcibly();
                job.on(List.of(0, 1, 2).subList(0, victim), rank -> {
                    Await.until("the rank has failed", () -> rank.communicator().failedRanks().length == dead);
                    Lockers.of(rank).awaitProgress();
                });
            }
            job.on(0, rank -> Lockers.of(rank).stop());
        }
    }
}
