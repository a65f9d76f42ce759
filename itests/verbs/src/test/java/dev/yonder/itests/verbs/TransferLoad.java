package dev.yonder.itests.verbs;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.AtomicOp;
import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** Traffic from each rank to the next, every byte of it compared, in which a lost, repeated or late operation shows. */
final class TransferLoad {
    private static final int LONGEST = 400_000;
    private static final int SHORT_PUTS = 12;
    private static final int TICKETS = 6;
    private static final long COUNT = 0;
    private static final long OVERWRITTEN = 8;
    private static final long BLOCK = 16;
    private static final MemorySegment POOL = Bytes.random(1, 2L * LONGEST);

    private final LocalRanks job;
    private final boolean nicAtomics;
    private final AtomicLong rounds = new AtomicLong();
    private final Task task;
    private volatile boolean stopping;

    interface Disturbance {
        void run(TransferLoad load) throws Exception;
    }

    private TransferLoad(LocalRanks job, boolean nicAtomics) {
        this.job = job;
        this.nicAtomics = nicAtomics;
        task = Task.start(() -> Task.inParallel(Thread.ofPlatform().daemon(), LocalRanks.SIZE, this::run));
    }

    /** Runs the disturbance under load, and checks the load. */
    static void during(LocalRanks job, boolean nicAtomics, Disturbance disturbance) throws Exception {
        TransferLoad load = new TransferLoad(job, nicAtomics);
        try {
            load.awaitProgress();
            disturbance.run(load);
            load.awaitProgress();
        } finally {
            load.stopping = true;
            load.task.join();
        }
    }

    /** Waits until a whole round has begun and ended. */
    void awaitProgress() {
        long wanted = rounds.get() + 2;
        Await.until("the load goes on", () -> rounds.get() >= wanted || task.isDone());
        if (task.isDone()) {
            task.join();
        }
    }

    private void run(int id) {
        Rank rank = job.rank(id);
        Communicator members = rank.communicator().duplicate();
        try (Window window = Window.allocate(members, BLOCK + LONGEST);
                Window tickets = nicAtomics ? Window.allocateWithNicAtomics(members, 8) : Window.allocate(members, 8);
                Arena arena = rank.yonder().newArena();
                Epoch _ = window.lockAll();
                Epoch _ = tickets.lockAll()) {
            MemorySegment registered = arena.allocate(LONGEST);
            MemorySegment heap = Bytes.zeros(LONGEST);
            long round = 0;
            do {
                List<Request<Long>> taken = Stream.generate(
                                () -> tickets.fetchIntegerAsync(AtomicOp.ADD, INT64, rank.next(), 0, 1))
                        .limit(TICKETS)
                        .toList();
                if (!nicAtomics && round % 3 != 0) {
                    // Short puts otherwise follow these on the stream.
                    tickets.flush(rank.next());
                }
                playRound(rank, window, round, round % 2 == 0 ? registered : heap);
                for (int i = 0; i < TICKETS; i++) {
                    assertEquals(round * TICKETS + i, taken.get(i).await());
                }
                round++;
                if (id == 0) {
                    rounds.set(round);
                }
            } while (members.allreduce(stopping ? 1 : 0, SUM) == 0);
            assertEquals(round, longAt(window.memory(), COUNT));
        }
    }

    private static void playRound(Rank rank, Window window, long round, MemorySegment buffer) {
        int target = rank.next();
        SplittableRandom random = new SplittableRandom(round);
        MemorySegment expected = POOL.asSlice(random.nextInt(LONGEST), random.nextInt(1000, LONGEST));
        MemorySegment block = buffer.asSlice(0, expected.byteSize()).copyFrom(expected);

        // The put would undo the addition if it came late or again.
        window.put(longs(round), target, OVERWRITTEN);
        for (long at = 0; at < SHORT_PUTS * 50; at += 50) {
            window.put(block.asSlice(at, 50), target, BLOCK + at);
        }
        window.accumulate(longs(1000), INT64, SUM, target, OVERWRITTEN);
        window.putAndNotify(block.asSlice(SHORT_PUTS * 50), target, BLOCK + SHORT_PUTS * 50, round);
        window.accumulate(longs(1), INT64, SUM, target, COUNT);

        assertEquals(round, window.awaitNotification(rank.previous()).tag());
        assertSameBytes(expected, window.memory().asSlice(BLOCK, block.byteSize()), "the puts of round " + round);
        window.flush(target);
        long[] overwritten = new long[1];
        window.get(block.fill((byte) 0), target, BLOCK);
        window.getAsync(longs(overwritten), target, OVERWRITTEN).await();
        window.flush(target);
        assertSameBytes(expected, block, "the get of round " + round);
        assertEquals(round + 1000, overwritten[0]);
    }
}
