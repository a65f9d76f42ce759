package dev.yonder.itests.windows;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.sun.management.ThreadMXBean;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Signals;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

class ProgressTest {
    @Scenario
    void shouldServeATargetThatNeverCallsYonder(Rank rank) {
        MemorySegment data = Bytes.random(1, 1 << 20);
        for (Exposed.Kind kind : Exposed.Kind.values()) {
            try (Exposed exposed = Exposed.open(rank, kind, 8 + data.byteSize())) {
                Window window = exposed.window();
                long base = exposed.base(0);
                if (rank.id() == 0) {
                    Signals.raise(rank, "left-" + kind);
                    Signals.await(rank, "done-1-" + kind);
                    Signals.await(rank, "done-2-" + kind);
                    assertSameBytes(data, exposed.memory().asSlice(8), kind.name());
                    assertEquals(6, longAt(exposed.memory(), 0));
                    continue;
                }
                Signals.await(rank, "left-" + kind);
                MemorySegment fetched = Bytes.zeros(data.byteSize());
                try (Epoch _ = window.lock(EXCLUSIVE, 0)) {
                    window.put(data, 0, base + 8);
                    window.accumulate(longs(2), INT64, SUM, 0, base);
                    window.flush(0);
                    window.fetchAndAdd(0, base, 1);
                    window.get(fetched, 0, base + 8);
                }
                assertSameBytes(data, fetched, kind.name());
                Signals.raise(rank, "done-" + rank.id() + "-" + kind);
            }
        }
    }

    @Scenario
    void shouldDeliverAPutThatNobodyFlushes(Rank rank) {
        for (int size : new int[] {8, 6 << 20}) {
            MemorySegment data = Bytes.random(size, size);
            try (Window window = Window.allocate(rank.communicator(), size);
                    Epoch _ = window.lockAll()) {
                Signals.raise(rank, "locked-" + size + "-" + rank.id());
                IntStream.range(0, 3).forEach(other -> Signals.await(rank, "locked-" + size + "-" + other));
                window.put(data, rank.next(), 0);
                Await.until("the put arrives", () -> data.mismatch(window.memory()) < 0);
                Signals.raise(rank, "arrived-" + size + "-" + rank.id());
                Signals.await(rank, "arrived-" + size + "-" + rank.next());
            }
        }
    }

    /** The gaps straddle the moment at which an idle runtime goes to sleep, where a wake-up is most easily lost. */
    @Scenario(ranks = 2)
    void shouldWakeBothSidesAfterAnyIdleGap(Rank rank) {
        SplittableRandom random = new SplittableRandom(rank.id());
        try (Window window = Window.allocate(rank.communicator(), 8);
                Epoch _ = window.lockAll()) {
            for (long turn = 1; turn <= 150; turn++) {
                long wanted = turn;
                if (turn % 2 == rank.id()) {
                    LockSupport.parkNanos(random.nextLong(4_000_000));
                    window.put(longs(turn), rank.next(), 0);
                } else {
                    Await.until("put " + turn + " arrives", () -> longAt(window.memory(), 0) == wanted);
                }
            }
        }
    }

    @Scenario(ranks = 2)
    void shouldAllocateNothingForASmallPutAndFlush(Rank rank) {
        for (Buffers.Kind kind : Buffers.Kind.values()) {
            try (Window window = Window.allocate(rank.communicator(), 8);
                    Buffers buffers = new Buffers(rank, kind);
                    Epoch _ = window.lockAll()) {
                MemorySegment source = buffers.allocate(8);
                if (rank.id() == 0) {
                    assertEquals(0, leastAllocatedByABatch(window, source), "bytes allocated with " + kind);
                }
                rank.barrier();
            }
        }
    }

    /** Code that is not yet compiled allocates, and so does a wait that parks, so one clean batch is the evidence. */
    private static long leastAllocatedByABatch(Window window, MemorySegment source) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        long startNs = System.nanoTime();
        while (least > 0 && System.nanoTime() - startNs < Await.DEADLINE.toNanos() / 2) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 100; i++) {
                window.put(source, 1, 0);
                window.flush(1);
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        return least;
    }
}
