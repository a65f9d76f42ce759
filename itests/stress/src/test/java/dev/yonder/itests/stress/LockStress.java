package dev.yonder.itests.stress;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.Mapping;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.runtime.LocalJob;
import dev.yonder.services.window.LockTable;
import dev.yonder.services.window.NotificationRing;
import dev.yonder.services.window.SignalCounter;
import dev.yonder.transport.tcp.TcpTransport;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Notification;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJ_Result;
import org.openjdk.jcstress.infra.results.JJ_Result;
import org.openjdk.jcstress.infra.results.JZ_Result;
import org.openjdk.jcstress.infra.results.LL_Result;
import org.openjdk.jcstress.infra.results.LZ_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** The stripes behind atomics, window locks, and the waking of a window's waiters. */
public final class LockStress {
    private static final int ENDED_RANK = 2;
    private static final StripeLocks RANK_0 = new StripeLocks(rank -> rank == ENDED_RANK).stampWith(0);
    private static final StripeLocks RANK_1 = new StripeLocks(rank -> rank == ENDED_RANK).stampWith(1);
    private static final Slots LOCK_TABLES = Slots.of(StripeLocks.TABLE_BYTES);
    private static final long TABLE_BYTES = 128;
    private static final Mapping CONTROL = Slots.map(TABLE_BYTES);
    private static final Slots CONTROLS = new Slots(CONTROL.segment());
    private static final long HOLDER = LockTable.entry(0, 1, true);
    private static final long ASKER = LockTable.entry(1, 1, true);

    private LockStress() {}

    private static long add(StripeLocks rank, MappedRegion region, long operand) {
        rank.lock(region, 0);
        return region.atomicAndUnlock(DataType.INT64, AtomicOp.ADD, 0, operand, 0);
    }

    private static LockTable table(long at, int rank) {
        return new LockTable(CONTROL, at, TABLE_BYTES, rank, other -> other == ENDED_RANK);
    }

    private static LockTable.Answer ask(LockTable table, long entry, boolean queued, boolean tell) {
        LockTable.Answer answer;
        while ((answer = table.ask(entry, queued, tell)) == LockTable.Answer.TRY_AGAIN) {
            Thread.yield();
        }
        return answer;
    }

    /** Returns whether the release has to tell a waiter. */
    private static boolean release(LockTable table, long entry) {
        LockTable.Grants grants;
        while ((grants = table.release(entry, true)) == null) {
            Thread.yield();
        }
        return grants.entries().length > 0;
    }

    @JCStressTest
    @Outcome(
            id = {"0, 1, 3", "2, 0, 3"},
            expect = ACCEPTABLE,
            desc = "One came after the other")
    @Outcome(expect = FORBIDDEN, desc = "They overlapped")
    @State
    public static class AtomicAgainstAccumulate {
        private final MappedRegion region = new MappedRegion(MemorySegment.ofArray(new long[2]), LOCK_TABLES.next());
        private final MemorySegment addends = MemorySegment.ofArray(new long[] {2, 2});
        private final MemorySegment previous = MemorySegment.ofArray(new long[2]);

        @Actor
        public void atomic(JJJ_Result result) {
            result.r1 = add(RANK_0, region, 1);
        }

        @Actor
        public void accumulate(JJJ_Result result) {
            RANK_1.lock(region, 0);
            region.accumulateAndUnlock(DataType.INT64, ReduceOp.SUM, 0, addends.byteSize(), addends, 0, previous, 0);
            result.r2 = previous.get(JAVA_LONG, 0);
        }

        @Arbiter
        public void sum(JJJ_Result result) {
            result.r3 = region.memory().get(JAVA_LONG, 0);
        }
    }

    @JCStressTest
    @Outcome(
            id = {"0, 1", "1, 0"},
            expect = ACCEPTABLE,
            desc = "One took the stripe over, and the other waited")
    @Outcome(expect = FORBIDDEN, desc = "Both took it over")
    @State
    public static class TakeOverFromEndedHolder {
        private final MappedRegion region = new MappedRegion(MemorySegment.ofArray(new long[1]), LOCK_TABLES.next());

        public TakeOverFromEndedHolder() {
            new StripeLocks(_ -> false).stampWith(ENDED_RANK).lock(region, 0);
        }

        @Actor
        public void first(JJ_Result result) {
            result.r1 = add(RANK_0, region, 1);
        }

        @Actor
        public void second(JJ_Result result) {
            result.r2 = add(RANK_1, region, 1);
        }
    }

    @JCStressTest
    @Outcome(
            id = {"GRANTED, QUEUED", "QUEUED, GRANTED"},
            expect = ACCEPTABLE,
            desc = "One holds the lock")
    @Outcome(expect = FORBIDDEN, desc = "Both hold it, or neither")
    @State
    public static class ExclusiveAgainstShared {
        private final long at = CONTROLS.nextOffset();

        @Actor
        public void exclusive(LL_Result result) {
            result.r1 = ask(table(at, 0), LockTable.entry(0, 1, true), false, true);
        }

        @Actor
        public void shared(LL_Result result) {
            result.r2 = ask(table(at, 1), LockTable.entry(1, 1, false), false, true);
        }
    }

    /** The holder's compare-and-swap races with the forming of the queue. */
    @JCStressTest
    @Outcome(id = "GRANTED, false", expect = ACCEPTABLE, desc = "The asker found the lock free")
    @Outcome(id = "QUEUED, true", expect = ACCEPTABLE, desc = "The asker queued, and the holder knows to tell it")
    @Outcome(expect = FORBIDDEN, desc = "The asker waits for a free lock, or is told of a lock that it holds")
    @State
    public static class AskAgainstRelease {
        private final long at = CONTROLS.nextOffset();

        public AskAgainstRelease() {
            table(at, 0).tryTake(HOLDER);
        }

        @Actor
        public void asker(LZ_Result result) {
            result.r1 = ask(table(at, 1), ASKER, false, true);
        }

        @Actor
        public void holder(LZ_Result result) {
            result.r2 = release(table(at, 0), HOLDER);
        }
    }

    /** A waiter that has watched the queue asks to be told, just as its cycle comes. */
    @JCStressTest
    @Outcome(id = "GRANTED, false", expect = ACCEPTABLE, desc = "The waiter saw its cycle")
    @Outcome(id = "QUEUED, true", expect = ACCEPTABLE, desc = "The waiter sleeps, and is told")
    @Outcome(expect = FORBIDDEN, desc = "The waiter sleeps through its cycle")
    @State
    public static class SleepAgainstRelease {
        private final long at = CONTROLS.nextOffset();

        public SleepAgainstRelease() {
            table(at, 0).tryTake(HOLDER);
            ask(table(at, 1), ASKER, false, false);
        }

        @Actor
        public void waiter(LZ_Result result) {
            result.r1 = ask(table(at, 1), ASKER, true, true);
        }

        @Actor
        public void holder(LZ_Result result) {
            result.r2 = release(table(at, 0), HOLDER);
        }
    }

    /** Each takes the lock twice, so the queue is formed and given up while the other is at any step. */
    @JCStressTest
    @Outcome(id = "4, 1", expect = ACCEPTABLE, desc = "Every holder was alone, and the lock is free")
    @Outcome(expect = FORBIDDEN, desc = "An update was lost, or the lock is still taken")
    @State
    public static class HandOvers {
        private final long at = CONTROLS.nextOffset();
        private long count;

        @Actor
        public void first() {
            incrementTwice(0);
        }

        @Actor
        public void second() {
            incrementTwice(1);
        }

        private void incrementTwice(int rank) {
            LockTable table = table(at, rank);
            for (long ticket = 1; ticket <= 2; ticket++) {
                long entry = LockTable.entry(rank, ticket, true);
                long seen = table.handOvers();
                for (boolean queued = false; ask(table, entry, queued, false) == LockTable.Answer.QUEUED; ) {
                    while (table.handOvers() == seen) {
                        Thread.yield();
                    }
                    seen = table.handOvers();
                    queued = true;
                }
                count++;
                release(table, entry);
            }
        }

        @Arbiter
        public void end(JJ_Result result) {
            result.r1 = count;
            result.r2 = table(at, 0).tryTake(HOLDER) ? 1 : 0;
        }
    }

    @JCStressTest
    @Outcome(
            id = {"true, false", "false, true", "true, true"},
            expect = ACCEPTABLE,
            desc = "The waiter saw the count, or is sent a note")
    @Outcome(expect = FORBIDDEN, desc = "The waiter sleeps through the count")
    @State
    public static class SleepAgainstCount {
        private final SignalCounter counter = new SignalCounter(CONTROL, CONTROLS.nextOffset());

        @Actor
        public void waiter(ZZ_Result result) {
            counter.setAsleep(true);
            result.r1 = counter.hasReached(1);
        }

        @Actor
        public void sender(ZZ_Result result) {
            result.r2 = counter.raise(1);
        }
    }

    @JCStressTest
    @Outcome(
            id = {"7, false", "0, true", "7, true"},
            expect = ACCEPTABLE,
            desc = "The waiter saw the whole notification, or is sent a note")
    @Outcome(expect = FORBIDDEN, desc = "The waiter saw half of it, or sleeps through it")
    @State
    public static class SleepAgainstNotification {
        private static final Mapping MEMORY = Slots.map(NotificationRing.BYTES);
        private static final Slots RINGS = new Slots(MEMORY.segment());

        private final NotificationRing ring = new NotificationRing(MEMORY, RINGS.nextOffset());

        @Actor
        public void waiter(JZ_Result result) {
            ring.addSleepers(1);
            Notification seen = ring.peek();
            result.r1 = seen == null ? 0 : seen.offset() + seen.length() + seen.tag();
        }

        @Actor
        public void origin(JZ_Result result) {
            result.r2 = ring.tryAdd(0, 1, 2, 4) && ring.hasSleepers();
        }
    }

    /** Rank 0 works its own table and memory, while rank 1 asks for both by message. */
    @JCStressTest
    @Outcome(
            id = {"0, 1", "1, 0"},
            expect = ACCEPTABLE,
            desc = "The second holder read what the first wrote")
    @Outcome(expect = FORBIDDEN, desc = "An update was lost")
    @State
    public static class WindowLock {
        private static final List<Window> SIDES =
                LocalJob.ofTwo(new TcpTransport()).allocate(Slots.COUNT * 8L);
        private static final Slots COUNTERS = new Slots(SIDES.get(0).memory());

        private final long offset = COUNTERS.nextOffset();

        @Actor
        public void owner(JJ_Result result) {
            result.r1 = increment(SIDES.get(0));
        }

        @Actor
        public void peer(JJ_Result result) {
            result.r2 = increment(SIDES.get(1));
        }

        private long increment(Window window) {
            long[] value = new long[1];
            try (Epoch _ = window.lock(LockType.EXCLUSIVE, 0)) {
                window.getAsync(MemorySegment.ofArray(value), 0, offset).await();
                window.put(MemorySegment.ofArray(new long[] {value[0] + 1}), 0, offset);
            }
            return value[0];
        }
    }
}
