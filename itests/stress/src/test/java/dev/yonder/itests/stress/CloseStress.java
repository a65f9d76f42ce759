package dev.yonder.itests.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.MemfdBlock;
import dev.yonder.core.memory.SecondMapping;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.runtime.LocalJob;
import dev.yonder.transport.shm.ShmTransport;
import dev.yonder.transport.tcp.TcpTransport;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LL_Result;
import org.openjdk.jcstress.infra.results.L_Result;

/** Memory and windows closed against an operation in flight. A crash, a hang or an untyped exception fails any of these. */
public final class CloseStress {
    /** Long enough to go to the kernel by address, and to span several stripes. */
    private static final int BYTES = 64 << 10;

    private static final AtomicInteger FILLS = new AtomicInteger();

    private CloseStress() {}

    /** Returns what the operation says of its result, or the code of its failure. */
    private static String outcomeOf(Supplier<String> operation) {
        try {
            return operation.get();
        } catch (YonderException e) {
            return e.code().name();
        }
    }

    /** Returns bytes that are not zero, and differ from those of the states around. */
    private static MemorySegment newPattern() {
        return MemorySegment.ofArray(new byte[BYTES]).fill((byte) (1 + (FILLS.getAndIncrement() & 0x7f)));
    }

    private static String compare(MemorySegment actual, MemorySegment expected) {
        return actual.mismatch(expected) < 0 ? "intact" : "corrupt";
    }

    /** Returns both sides of a window, with rank 0's inside an epoch. */
    private static List<Window> locked(List<Window> sides) {
        Epoch _ = sides.getFirst().lockAll();
        return sides;
    }

    /**
     * Keeps an operation and a close within microseconds of each other. Left alone, the faster actor would run through all
     * of jcstress's states ahead of the slower.
     */
    private static final class Start {
        private final AtomicInteger arrived = new AtomicInteger();

        /** Bounded, since the other actor may have failed on its way here. */
        void awaitSurvivors() {
            arrived.incrementAndGet();
            long deadlineNs = System.nanoTime() + 5_000_000;
            while (arrived.get() < 2 && System.nanoTime() - deadlineNs < 0) {
                Thread.yield();
            }
        }

        /** Meets, and then lets the other actor get up to this far ahead. */
        void follow(long maxLeadNs) {
            awaitSurvivors();
            long deadlineNs = System.nanoTime() + ThreadLocalRandom.current().nextLong(maxLeadNs);
            while (System.nanoTime() - deadlineNs < 0) {
                Thread.onSpinWait();
            }
        }
    }

    @JCStressTest
    @Outcome(id = "intact", expect = ACCEPTABLE, desc = "The close waited for the put")
    @Outcome(id = "CLOSED", expect = ACCEPTABLE, desc = "The close came first")
    @Outcome(expect = FORBIDDEN, desc = "Freed memory was sent")
    @State
    public static class OwnedSourceOfPut {
        private static final LocalJob JOB = LocalJob.ofTwo(new TcpTransport());
        private static final List<Window> SIDES = locked(JOB.allocate(BYTES));

        private final Start start = new Start();
        private final MemorySegment pattern = newPattern();
        private final Arena arena = JOB.rank(0).newArena();
        private final MemorySegment source = arena.allocate(BYTES).copyFrom(pattern);

        @Actor
        public void put(L_Result result) {
            start.awaitSurvivors();
            result.r1 = outcomeOf(() -> {
                SIDES.get(0).putAsync(source, 1, 0).await();
                return compare(SIDES.get(1).memory(), pattern);
            });
        }

        @Actor
        public void close() {
            start.follow(20_000);
            arena.close();
        }
    }

    @JCStressTest
    @Outcome(id = "intact", expect = ACCEPTABLE, desc = "The close waited for the reply to leave")
    @Outcome(
            id = {"CLOSED", "OUT_OF_BOUNDS"},
            expect = ACCEPTABLE,
            desc = "The close or the detach came first")
    @Outcome(expect = FORBIDDEN, desc = "Freed memory was sent")
    @State
    public static class OwnedTargetOfGet {
        private static final LocalJob JOB = LocalJob.ofTwo(new TcpTransport());
        private static final List<Window> SIDES = locked(JOB.dynamic());

        private final Start start = new Start();
        private final MemorySegment pattern = newPattern();
        private final MemorySegment destination = MemorySegment.ofArray(new byte[BYTES]);
        private final Arena arena = JOB.rank(1).newArena();
        private final MemorySegment attached = arena.allocate(BYTES).copyFrom(pattern);
        private final long offset = SIDES.get(1).attach(attached);

        @Actor
        public void get(L_Result result) {
            result.r1 = outcomeOf(() -> {
                Request<Void> request = SIDES.get(0).getAsync(destination, 1, offset);
                start.awaitSurvivors();
                request.await();
                return compare(destination, pattern);
            });
        }

        @Actor
        public void close() {
            start.follow(100_000);
            arena.close();
            SIDES.get(1).detach(attached);
        }
    }

    /** The result: how the accumulate ended, and how the owner's accumulate under the same stripes did afterwards. */
    @JCStressTest
    @Outcome(
            id = {"intact, intact", "CLOSED, intact"},
            expect = ACCEPTABLE,
            desc = "The stripes were given back")
    @Outcome(expect = FORBIDDEN, desc = "Freed memory was read")
    @State
    public static class UsersSourceOfAccumulate {
        private static final List<Window> SIDES =
                locked(LocalJob.ofTwo(new ShmTransport()).allocate(BYTES));

        static {
            Epoch _ = SIDES.get(1).lockAll();
        }

        private final Start start = new Start();
        private final MemorySegment pattern = newPattern();
        private final Arena arena = Arena.ofShared();
        private final MemorySegment source = arena.allocate(BYTES).copyFrom(pattern);

        @Actor
        public void accumulate(LL_Result result) {
            start.awaitSurvivors();
            result.r1 = replace(SIDES.get(0), source);
            // The JVM interrupts a thread that a close catches in an access of its own, as on the direct lane.
            Thread.interrupted();
            result.r2 = replace(SIDES.get(1), pattern);
        }

        @Actor
        public void close() {
            start.follow(20_000);
            arena.close();
        }

        private String replace(Window window, MemorySegment with) {
            return outcomeOf(() -> {
                window.accumulateAsync(with, DataType.INT64, ReduceOp.REPLACE, 1, 0)
                        .await();
                return compare(SIDES.get(1).memory(), pattern);
            });
        }
    }

    /** A thread cannot unlock through a mapping that has been closed under it, so closing has to. */
    @JCStressTest
    @Outcome(id = "true", expect = ACCEPTABLE, desc = "The owner can take the stripe")
    @Outcome(expect = FORBIDDEN, desc = "The stripe stays locked by a live rank")
    @State
    public static class MappingUnderStripeHolder {
        private static final StripeLocks OWNER = new StripeLocks(_ -> false).stampWith(0);
        private static final StripeLocks PEER = new StripeLocks(_ -> false).stampWith(1);
        private static final MemorySegment ADDENDS = Arena.global().allocate(StripeLocks.CHUNK_BYTES);

        private final Arena ownersArena = Arena.ofShared();
        private final Arena peersArena = Arena.ofShared();
        private final Start start = new Start();
        private final MemfdBlock block;
        private final MappedRegion mapped;

        public MappingUnderStripeHolder() {
            try {
                block = MemfdBlock.create(ownersArena, OWNER, 1, StripeLocks.CHUNK_BYTES);
                MemfdBlock peers = SecondMapping.mapAgain(block, peersArena, PEER);
                mapped = (MappedRegion) peers.region(0, peers.body());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Actor
        public void accumulate() {
            start.awaitSurvivors();
            try {
                for (int i = 0; i < 16; i++) {
                    PEER.lock(mapped, 0);
                    mapped.accumulateAndUnlock(DataType.INT8, ReduceOp.SUM, 0, ADDENDS.byteSize(), ADDENDS, 0, null, 0);
                }
            } catch (IllegalStateException _) {
                // The mapping was closed, which a window reports as CLOSED.
            }
        }

        @Actor
        public void close() {
            start.follow(20_000);
            peersArena.close();
        }

        @Arbiter
        public void lock(L_Result result) {
            try (ownersArena) {
                result.r1 = OWNER.tryLock((MappedRegion) block.region(0, block.body()), 0);
            }
        }
    }

    @JCStressTest
    @Outcome(id = "fetched 7", expect = ACCEPTABLE, desc = "The epoch ran to its end")
    @Outcome(id = "CLOSED", expect = ACCEPTABLE, desc = "The close cut it short")
    @Outcome(expect = FORBIDDEN, desc = "A wrong value, or an error that has nothing to do with the close")
    @State
    public static class WindowUnderEpoch {
        private static final Yonder RANK = LocalJob.ofOneWithoutDirectLane().rank(0);
        private static final MemorySegment SEVEN = MemorySegment.ofArray(new long[] {7});

        private final Start start = new Start();
        private final Window window = Window.allocate(RANK.world(), Long.BYTES);

        @Actor
        public void use(L_Result result) {
            start.awaitSurvivors();
            result.r1 = outcomeOf(() -> {
                try (Epoch _ = window.lock(LockType.EXCLUSIVE, 0)) {
                    window.accumulate(SEVEN, DataType.INT64, ReduceOp.SUM, 0, 0);
                    return "fetched " + window.fetchAndAdd(0, 0, 1);
                }
            });
        }

        @Actor
        public void close() {
            start.follow(50_000);
            window.close();
        }
    }
}
