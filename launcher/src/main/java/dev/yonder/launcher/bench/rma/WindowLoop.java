package dev.yonder.launcher.bench.rma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A {@link Workload} through the public API. Open MPI's loops, in {@code peer.c}, have the same shapes. */
abstract class WindowLoop extends Loop {
    final Workload workload;
    final Window window;
    final MemorySegment buffer;
    final int target;
    /** Where this thread's places start. */
    final long base;

    private record Parts(Workload workload, Window window, MemorySegment buffer, int target, long base) {}

    private WindowLoop(Parts parts) {
        workload = parts.workload;
        window = parts.window;
        buffer = parts.buffer;
        target = parts.target;
        base = parts.base;
    }

    static WindowLoop of(Workload workload, Window window, Arena arena, int target, long base) {
        Parts parts = new Parts(workload, window, workload.newBuffer(arena), target, base);
        return switch (workload.kind()) {
            case PUT -> new Put(parts);
            case GET -> new Get(parts);
            case FETCH_ADD -> new FetchAdd(parts);
            case COMPARE_SWAP -> new CompareSwap(parts);
            case PUT_MANY -> new PutMany(parts);
            case ACCUMULATE -> new Accumulate(parts);
        };
    }

    @Override
    final void check() {
        workload.checkBuffer(buffer, steps());
    }

    private static final class Put extends WindowLoop {
        Put(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            long size = workload.bytes();
            long mask = workload.slots() - 1L;
            for (long step = first; step < end; step++) {
                buffer.set(JAVA_LONG, 0, step);
                window.put(buffer, target, base + (step & mask) * size);
                window.flush(target);
            }
        }
    }

    private static final class Get extends WindowLoop {
        Get(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            long size = workload.bytes();
            long mask = workload.slots() - 1L;
            for (long step = first; step < end; step++) {
                long offset = (step & mask) * size;
                window.get(buffer, target, base + offset);
                window.flush(target);
                Workload.require(buffer.get(JAVA_LONG, 0), offset);
            }
        }
    }

    private static final class FetchAdd extends WindowLoop {
        FetchAdd(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                Workload.require(window.fetchAndAdd(target, base, 1), step);
            }
        }
    }

    private static final class CompareSwap extends WindowLoop {
        CompareSwap(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                Workload.require(window.compareAndSwap(target, base, step, step + 1), step);
            }
        }
    }

    private static final class PutMany extends WindowLoop {
        PutMany(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            long size = workload.bytes();
            int slots = workload.slots();
            for (long step = first; step < end; step++) {
                buffer.set(JAVA_LONG, 0, step);
                for (int slot = 0; slot < slots; slot++) {
                    window.put(buffer, target, base + slot * size);
                }
                window.flush(target);
            }
        }
    }

    private static final class Accumulate extends WindowLoop {
        Accumulate(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                window.accumulate(buffer, DataType.FLOAT64, ReduceOp.SUM, target, base);
                window.flush(target);
            }
        }
    }
}
