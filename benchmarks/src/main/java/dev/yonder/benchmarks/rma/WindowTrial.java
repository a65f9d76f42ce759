package dev.yonder.benchmarks.rma;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.benchmarks.Work;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A window of its own for one workload. An origin holds a shared lock throughout, unless its steps open their own epochs.
 * A target checks its own memory.
 */
final class WindowTrial implements Trial {
    private final Workload workload;
    private final Mode mode;
    private final Communicator world;
    private final Arena arena;
    private final Window window;
    private final @Nullable Epoch lock;
    private final List<Loop> loops = new ArrayList<>();
    private final int next;
    private final boolean isTarget;
    /** The distance between the threads' places, which share no page. */
    private final long stride;

    WindowTrial(Yonder yonder, Workload workload, Mode mode) {
        this.workload = workload;
        this.mode = mode;
        world = yonder.world();
        arena = yonder.newArena();
        next = (world.rank() + 1) % world.size();
        isTarget = workload.kind().isCollective() || world.rank() == 1;
        boolean isOrigin = workload.kind().isCollective() || world.rank() == 0;
        stride = Math.ceilDiv(workload.span(), Workload.PAGE) * Workload.PAGE;
        window = Window.allocate(world, isTarget ? stride * workload.threads() : 0);
        for (int thread = 0; thread < workload.threads(); thread++) {
            if (isTarget) {
                workload.prepareTarget(window.memory().asSlice(thread * stride));
            }
            if (isOrigin) {
                loops.add(new WindowLoop(workload, window, arena, next, thread * stride));
            }
        }
        window.sync();
        world.barrier();
        lock = isOrigin && !workload.kind().opensOwnEpochs() ? window.lock(LockType.SHARED, next) : null;
        world.barrier();
    }

    @Override
    public List<Loop> loops() {
        return loops;
    }

    @Override
    public void beginRound() {
        world.barrier();
    }

    @Override
    public void endRound(long nanos) {
        if (mode == Mode.TARGET_COMPUTES && isTarget) {
            // For longer than the origin runs, which may start late.
            computeFor(nanos + nanos / 4);
        }
        world.barrier();
    }

    private static void computeFor(long nanos) {
        long start = System.nanoTime();
        for (long state = 1; state != 0 && System.nanoTime() - start < nanos; ) {
            state = Work.churn(state, 1000);
        }
    }

    @Override
    public String finish() {
        if (lock != null) {
            lock.close();
        }
        loops.forEach(Loop::check);
        for (int thread = 0; thread < workload.threads(); thread++) {
            long[] steps =
                    world.allgather(loops.isEmpty() ? 0 : loops.get(thread).steps());
            window.sync();
            if (isTarget) {
                workload.checkTarget(
                        window.memory().asSlice(thread * stride), steps[Math.floorMod(world.rank() - 1, steps.length)]);
            }
        }
        String transport = world.transportTo(next);
        window.close();
        arena.close();
        return transport;
    }
}
