package dev.yonder.benchmarks.rma;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;

/** The least that Java takes for a workload: copies and a fence, atomic instructions or a sum, on its own memory. */
final class MemoryFloor implements Trial {
    private static final VarHandle LONG = JAVA_LONG.varHandle();

    private final Arena arena = Arena.ofShared();
    private final List<Loop> loops = new ArrayList<>();

    MemoryFloor(Workload workload) {
        for (int thread = 0; thread < workload.threads(); thread++) {
            loops.add(
                    switch (workload.kind()) {
                        case PUT -> new Put(workload, arena);
                        case GET -> new Get(workload, arena);
                        case FETCH_ADD -> new FetchAdd(workload, arena);
                        case COMPARE_SWAP -> new CompareSwap(workload, arena);
                        case PUT_MANY -> new PutMany(workload, arena);
                        case ACCUMULATE -> new Sum(workload);
                        default -> throw new IllegalArgumentException(workload.kind() + " has no floor");
                    });
        }
    }

    @Override
    public List<Loop> loops() {
        return loops;
    }

    @Override
    public String finish() {
        loops.forEach(Loop::check);
        arena.close();
        return "";
    }

    private abstract static class SegmentLoop extends Loop {
        final Workload workload;
        final MemorySegment buffer;
        final MemorySegment target;

        SegmentLoop(Workload workload, Arena arena) {
            this.workload = workload;
            buffer = workload.newBuffer(arena);
            target = arena.allocate(workload.span(), Workload.PAGE);
            workload.prepareTarget(target);
        }

        @Override
        final void check() {
            workload.checkBuffer(buffer, steps());
            workload.checkTarget(target, steps());
        }

        /** One long goes faster by a load and a store than by {@code MemorySegment.copy}. */
        static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
            if (bytes == Long.BYTES) {
                to.set(JAVA_LONG, toOffset, from.get(JAVA_LONG, fromOffset));
            } else {
                MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
            }
        }
    }

    private static final class Put extends SegmentLoop {
        Put(Workload workload, Arena arena) {
            super(workload, arena);
        }

        @Override
        void run(long first, long end) {
            long size = workload.bytes();
            long mask = workload.slots() - 1L;
            for (long step = first; step < end; step++) {
                buffer.set(JAVA_LONG, 0, step);
                copy(buffer, 0, target, (step & mask) * size, size);
                VarHandle.fullFence();
            }
        }
    }

    private static final class Get extends SegmentLoop {
        Get(Workload workload, Arena arena) {
            super(workload, arena);
        }

        @Override
        void run(long first, long end) {
            long size = workload.bytes();
            long mask = workload.slots() - 1L;
            for (long step = first; step < end; step++) {
                long offset = (step & mask) * size;
                copy(target, offset, buffer, 0, size);
                VarHandle.fullFence();
                Workload.require(buffer.get(JAVA_LONG, 0), offset);
            }
        }
    }

    private static final class FetchAdd extends SegmentLoop {
        FetchAdd(Workload workload, Arena arena) {
            super(workload, arena);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                Workload.require((long) LONG.getAndAdd(target, 0L, 1L), step);
            }
        }
    }

    private static final class CompareSwap extends SegmentLoop {
        CompareSwap(Workload workload, Arena arena) {
            super(workload, arena);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                Workload.require((long) LONG.compareAndExchange(target, 0L, step, step + 1), step);
            }
        }
    }

    private static final class PutMany extends SegmentLoop {
        PutMany(Workload workload, Arena arena) {
            super(workload, arena);
        }

        @Override
        void run(long first, long end) {
            long size = workload.bytes();
            int slots = workload.slots();
            for (long step = first; step < end; step++) {
                buffer.set(JAVA_LONG, 0, step);
                for (int slot = 0; slot < slots; slot++) {
                    copy(buffer, 0, target, slot * size, size);
                }
                VarHandle.fullFence();
            }
        }
    }

    /** On arrays, where the JIT makes vector code of a plain loop. */
    private static final class Sum extends Loop {
        private final Workload workload;
        private final double[] addends;
        private final double[] sums;

        Sum(Workload workload) {
            this.workload = workload;
            addends = workload.newBuffer(Arena.ofAuto()).toArray(JAVA_DOUBLE);
            sums = new double[addends.length];
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                add(addends, sums);
                VarHandle.fullFence();
            }
        }

        private static void add(double[] from, double[] to) {
            for (int i = 0; i < to.length; i++) {
                to[i] += from[i];
            }
        }

        @Override
        void check() {
            workload.checkTarget(MemorySegment.ofArray(sums), steps());
        }
    }
}
