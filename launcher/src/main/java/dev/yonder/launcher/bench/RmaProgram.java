package dev.yonder.launcher.bench;

import static dev.yonder.launcher.bench.RmaCase.TARGET;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.sun.management.ThreadMXBean;
import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.Arrays;

/**
 * Both ranks of {@code bench rma}. Rank 0 holds a shared lock and times each case, while rank 1 waits in a barrier and
 * afterwards checks its own memory. The arguments are the transport that must be in use and a round's nanoseconds.
 */
public final class RmaProgram {
    private static final int ORIGIN = 0;
    private static final int ROUNDS = 7;
    private static final int WARM_UP_ROUNDS = 30;
    private static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    private final RmaCase timed;
    private final Window window;
    private final Communicator world;
    private final long roundNanos;
    private long stepsDone;

    private RmaProgram(RmaCase timed, Window window, long roundNanos) {
        this.timed = timed;
        this.window = window;
        this.world = window.communicator();
        this.roundNanos = roundNanos;
    }

    public static void main(String[] args) {
        try (Yonder yonder = Yonder.join();
                Arena arena = yonder.newArena()) {
            Communicator world = yonder.world();
            String transport = world.transportTo(1 - world.rank());
            if (!transport.equals(args[0])) {
                throw new IllegalStateException("the route is on " + transport + ", not " + args[0]);
            }
            for (var factory : RmaCase.ALL) {
                RmaCase timed = factory.apply(arena);
                try (Window window = Window.allocate(world, timed.windowBytes)) {
                    new RmaProgram(timed, window, Long.parseLong(args[1])).measure();
                }
            }
        }
    }

    /** On the origin, prints the name; the median, least and most nanoseconds; and the bytes that each rank allocated. */
    private void measure() {
        MemorySegment memory = window.memory();
        long longs = memory.byteSize() / Long.BYTES;
        for (long i = 0; i < longs; i++) {
            memory.setAtIndex(JAVA_LONG, i, timed.expected(i, 0));
        }
        window.sync();
        world.barrier();

        double[] nanos = new double[ROUNDS];
        long steps = 0;
        long allocated;
        if (world.rank() == ORIGIN) {
            try (Epoch _ = window.lock(LockType.SHARED, TARGET)) {
                steps = warmUp();
                world.barrier();
                allocated = -THREADS.getTotalThreadAllocatedBytes();
                for (int round = 0; round < ROUNDS; round++) {
                    nanos[round] = (double) time(steps) / (steps * timed.operationsPerStep);
                }
                allocated += THREADS.getTotalThreadAllocatedBytes();
                world.barrier();
            }
        } else {
            world.barrier();
            allocated = -THREADS.getTotalThreadAllocatedBytes();
            world.barrier();
            allocated += THREADS.getTotalThreadAllocatedBytes();
        }

        long allSteps = world.allgather(stepsDone)[ORIGIN];
        window.sync();
        for (long i = 0; world.rank() == TARGET && i < longs; i++) {
            timed.require(memory.getAtIndex(JAVA_LONG, i), timed.expected(i, allSteps));
        }
        long[] allocatedBy = world.allgather(allocated);
        if (world.rank() == ORIGIN) {
            double operations = (double) ROUNDS * steps * timed.operationsPerStep;
            Arrays.sort(nanos);
            System.out.println(timed.name + " " + nanos[ROUNDS / 2] + " " + nanos[0] + " " + nanos[ROUNDS - 1] + " "
                    + allocatedBy[ORIGIN] / operations + " " + allocatedBy[TARGET] / operations);
        }
    }

    /** Returns how many steps fill a round. */
    private long warmUp() {
        long steps = 1;
        for (long spent = 0; spent < WARM_UP_ROUNDS * roundNanos; ) {
            long nanos = time(steps);
            spent += nanos;
            steps = nanos < roundNanos / 2 ? 2 * steps : 1 + steps * roundNanos / nanos;
        }
        return steps;
    }

    /** Runs the loop in pieces, so that it is compiled as a whole method and the code in use has seen the loop end. */
    private long time(long steps) {
        long end = stepsDone + steps;
        long start = System.nanoTime();
        while (stepsDone < end) {
            long first = stepsDone;
            stepsDone = Math.min(end, first + 1024);
            timed.run(window, first, stepsDone);
        }
        return System.nanoTime() - start;
    }
}
