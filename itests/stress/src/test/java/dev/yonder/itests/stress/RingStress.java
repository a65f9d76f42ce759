package dev.yonder.itests.stress;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.runtime.LocalJob;
import dev.yonder.transport.tcp.TcpTransport;
import dev.yonder.window.Epoch;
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

/** Two threads of one rank publishing to the operation ring, with the progress thread beside them. */
public final class RingStress {
    private static final MemorySegment ONE = MemorySegment.ofArray(new long[] {1});

    private RingStress() {}

    /** Rank 0's window on the last rank, inside an epoch, and that rank's memory. */
    private record Exposed(Window window, int target, MemorySegment memory, Slots slots) {
        static Exposed in(LocalJob job) {
            List<Window> sides = job.allocate(Slots.COUNT * 16L);
            Epoch _ = sides.getFirst().lockAll();
            MemorySegment memory = sides.getLast().memory();
            return new Exposed(sides.getFirst(), sides.size() - 1, memory, new Slots(memory));
        }
    }

    /** Each thread writes its word, flushes, and reads the sum of both with plain loads. */
    @JCStressTest
    @Outcome(
            id = {"1, 3", "3, 2", "3, 3"},
            expect = ACCEPTABLE,
            desc = "Each saw its own put, and the later one both")
    @Outcome(expect = FORBIDDEN, desc = "A flush returned before its put was visible")
    @State
    public static class PutAndFlush {
        private static final Exposed SELF = Exposed.in(LocalJob.ofOneWithoutDirectLane());

        private final long offset = SELF.slots.nextOffset();

        @Actor
        public void first(JJ_Result result) {
            result.r1 = putAndRead(offset, 1);
        }

        @Actor
        public void second(JJ_Result result) {
            result.r2 = putAndRead(offset + 8, 2);
        }

        private long putAndRead(long at, long value) {
            SELF.window.put(MemorySegment.ofArray(new long[] {value}), SELF.target, at);
            SELF.window.flush(SELF.target);
            return SELF.memory.get(JAVA_LONG, offset) + SELF.memory.get(JAVA_LONG, offset + 8);
        }
    }

    /** Whichever thread has the role takes the reply, and ends the other's reused result cell. */
    @JCStressTest
    @Outcome(
            id = {"0, 1, 3", "2, 0, 3"},
            expect = ACCEPTABLE,
            desc = "Each got its own result")
    @Outcome(expect = FORBIDDEN, desc = "A result was stale or the other's, or an add was lost or repeated")
    @State
    public static class BlockingAtomics {
        private static final Exposed PEER = Exposed.in(LocalJob.ofTwo(new TcpTransport()));

        private final long offset = PEER.slots.nextOffset();

        @Actor
        public void first(JJJ_Result result) {
            result.r1 = PEER.window.fetchAndAdd(PEER.target, offset, 1);
        }

        @Actor
        public void second(JJJ_Result result) {
            result.r2 = PEER.window.fetchAndAdd(PEER.target, offset, 2);
        }

        @Arbiter
        public void sum(JJJ_Result result) {
            result.r3 = PEER.memory.get(JAVA_LONG, offset);
        }
    }

    /** Each thread sends more than the route has credits and the ring has slots, and counts its adds after a flush. */
    @JCStressTest
    @Outcome(id = "1500, 1500", expect = ACCEPTABLE, desc = "Every add was applied once")
    @Outcome(expect = FORBIDDEN, desc = "An add was lost, repeated or late")
    @State
    public static class OutOfCredits {
        private static final Exposed PEER = Exposed.in(LocalJob.ofTwo(new TcpTransport()));

        private final long offset = PEER.slots.nextOffset();

        @Actor
        public void first(JJ_Result result) {
            result.r1 = burst(offset);
        }

        @Actor
        public void second(JJ_Result result) {
            result.r2 = burst(offset + 8);
        }

        private static long burst(long at) {
            for (int i = 0; i < 1500; i++) {
                PEER.window.accumulate(ONE, DataType.INT64, ReduceOp.SUM, PEER.target, at);
            }
            PEER.window.flush(PEER.target);
            return PEER.memory.get(JAVA_LONG, at);
        }
    }
}
