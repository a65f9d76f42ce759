package dev.yonder.benchmarks.rma;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.benchmarks.rma.Workload.Kind;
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
            loops.add(workload.kind() == Kind.ACCUMULATE ? new Sum(workload) : new SegmentLoop(workload, arena));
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

    private static final class SegmentLoop extends Loop {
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
        public Pattern pattern() {
            return switch (workload.kind()) {
                case PUT -> this::runPut;
                case GET -> this::runGet;
                case FETCH_ADD -> this::runFetchAdd;
                case COMPARE_SWAP -> this::runCompareSwap;
                case PUT_MANY -> this::runPutMany;
                default -> throw new IllegalArgumentException(workload.kind() + " has no floor");
            };
        }

        private void runPut(long first, long end) {
            long size = workload.bytes();
            long mask = workload.slots() - 1L;
            for (long step = first; step < end; step++) {
                buffer.set(JAVA_LONG, 0, step);
                copy(buffer, 0, target, (step & mask) * size, size);
                VarHandle.fullFence();
            }
        }

        private void runGet(long first, long end) {
            long size = workload.bytes();
            long mask = workload.slots() - 1L;
            for (long step = first; step < end; step++) {
                long offset = (step & mask) * size;
                copy(target, offset, buffer, 0, size);
                VarHandle.fullFence();
                Workload.require(buffer.get(JAVA_LONG, 0), offset);
            }
        }

        private void runFetchAdd(long first, long end) {
            for (long step = first; step < end; step++) {
                Workload.require((long) LONG.getAndAdd(target, 0L, 1L), step);
            }
        }

        private void runCompareSwap(long first, long end) {
            for (long step = first; step < end; step++) {
                Workload.require((long) LONG.compareAndExchange(target, 0L, step, step + 1), step);
            }
        }

        private void runPutMany(long first, long end) {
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

        @Override
        public void check() {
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
        public Pattern pattern() {
            return this::run;
        }

        private void run(long first, long end) {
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
        public void check() {
            workload.checkTarget(MemorySegment.ofArray(sums), steps());
        }
    }
}
