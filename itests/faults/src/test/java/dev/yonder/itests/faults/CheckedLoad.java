package dev.yonder.itests.faults;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.AtomicOp;
import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Traffic from each rank to the next in which a lost, repeated or reordered operation shows. It holds a lock throughout. */
final class CheckedLoad {
    private static final int BATCH = 20;
    private static final int ELEMENTS = 20_000;
    private static final int LONGEST_PUT = 1 << 20;
    private static final long SUMS = 8;
    private static final long BLOCK = SUMS + ELEMENTS * 8L;

    private final Rank rank;
    private final Communicator members;
    private final Window window;
    private final MemorySegment ones =
            longs(LongStream.generate(() -> 1).limit(ELEMENTS).toArray());
    private final AtomicLong rounds = new AtomicLong();
    private final Task task;
    private volatile boolean stopping;

    private CheckedLoad(Rank rank) {
        this.rank = rank;
        members = rank.communicator().duplicate();
        window = Window.allocate(members, BLOCK + LONGEST_PUT);
        task = Task.start(this::run);
    }

    /** Runs the disturbance while every rank is under load, and checks the load. */
    static void during(Job job, Runnable disturbance) {
        job.onAll(rank -> rank.keep("load", new CheckedLoad(rank)).awaitProgress());
        disturbance.run();
        job.onAll(rank -> of(rank).awaitProgress());
        job.onAll(rank -> {
            of(rank).stopping = true;
            of(rank).task.join();
            assertArrayEquals(new int[0], rank.communicator().failedRanks());
        });
    }

    static CheckedLoad of(Rank rank) {
        return rank.kept("load", CheckedLoad.class);
    }

    /** Waits until a whole round has begun and ended. */
    void awaitProgress() {
        long wanted = rounds.get() + 2;
        Await.until("the load goes on", () -> rounds.get() >= wanted || task.isDone());
        if (task.isDone()) {
            task.join();
        }
    }

    private void run() {
        try (window;
                Arena arena = rank.yonder().newArena();
                Epoch _ = window.lock(EXCLUSIVE, rank.next())) {
            MemorySegment zeroCopy = arena.allocate(LONGEST_PUT);
            do {
                playRound(rounds.get(), zeroCopy);
                rounds.incrementAndGet();
            } while (members.allreduce(stopping ? 1 : 0, SUM) == 0);
            assertEquals(rounds.get() * BATCH, longAt(window.memory(), 0));
            assertEquals(Optional.empty(), window.awaitAnyNotification(Duration.ZERO));
        }
    }

    private void playRound(long round, MemorySegment zeroCopy) {
        int target = rank.next();
        MemorySegment block = Bytes.random(round, new SplittableRandom(round).nextInt(LONGEST_PUT));
        MemorySegment source =
                round % 2 == 0 ? block : zeroCopy.asSlice(0, block.byteSize()).copyFrom(block);
        long[] previous = new long[ELEMENTS];
        window.putAndNotify(source, target, BLOCK, round);
        window.accumulate(ones, INT64, SUM, target, SUMS);
        List<Request<Long>> tickets = Stream.generate(() -> window.fetchIntegerAsync(AtomicOp.ADD, INT64, target, 0, 1))
                .limit(BATCH)
                .toList();
        window.getAndAccumulate(ones, longs(previous), INT64, SUM, target, SUMS);
        window.flush(target);

        for (int i = 0; i < BATCH; i++) {
            assertEquals(round * BATCH + i, tickets.get(i).await());
        }
        assertEquals(
                List.of(2 * round + 1),
                LongStream.of(previous).distinct().boxed().toList());
        assertEquals(round, window.awaitNotification(rank.previous()).tag());
        assertSameBytes(block, window.memory().asSlice(BLOCK, block.byteSize()), "the put of round " + round);
        window.getAsync(source.fill((byte) 0), target, BLOCK).await();
        assertSameBytes(Bytes.random(round, source.byteSize()), source, "the get of round " + round);
    }
}
