package dev.yonder.launcher.bench;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;

/** One timed pattern of operations. Each has a loop of its own, so that the JIT compiles it as it would a program's. */
abstract class RmaCase {
    static final int TARGET = 1;
    private static final int SLOTS = 64;
    private static final int DOUBLES = 8192;

    /** Each takes the arena for its buffers. The names are also those of the Open MPI program. */
    static final List<Function<Arena, RmaCase>> ALL = List.of(
            Put::new,
            Get::new,
            FetchAdd::new,
            CompareSwap::new,
            arena -> new PutMany("put-64x8B", Long.BYTES, arena),
            arena -> new PutMany("put-64x1MiB", 1 << 20, arena),
            Accumulate::new);

    final String name;
    final int operationsPerStep;
    final long windowBytes;
    final MemorySegment buffer;

    private RmaCase(String name, int operationsPerStep, long windowBytes, MemorySegment buffer) {
        this.name = name;
        this.operationsPerStep = operationsPerStep;
        this.windowBytes = windowBytes;
        this.buffer = buffer;
    }

    /** Takes the steps numbered from {@code first} up to {@code end}, and throws if one gives a wrong value. */
    abstract void run(Window window, long first, long end);

    /** Returns the long that the target holds at an index after so many steps; after 0, what it starts with. */
    abstract long expected(long index, long steps);

    final void require(long actual, long expected) {
        if (actual != expected) {
            throw new IllegalStateException(name + " found " + actual + " in place of " + expected);
        }
    }

    /** Every slot in turn gets the number of the step. */
    private static final class Put extends RmaCase {
        Put(Arena arena) {
            super("put", 1, SLOTS * Long.BYTES, arena.allocate(JAVA_LONG));
        }

        @Override
        void run(Window window, long first, long end) {
            for (long step = first; step < end; step++) {
                buffer.set(JAVA_LONG, 0, step);
                window.put(buffer, TARGET, (step & (SLOTS - 1)) * Long.BYTES);
                window.flush(TARGET);
            }
        }

        @Override
        long expected(long index, long steps) {
            return index < steps ? index + (steps - 1 - index) / SLOTS * SLOTS : 0;
        }
    }

    private static final class Get extends RmaCase {
        Get(Arena arena) {
            super("get", 1, SLOTS * Long.BYTES, arena.allocate(JAVA_LONG));
        }

        @Override
        void run(Window window, long first, long end) {
            for (long step = first; step < end; step++) {
                long slot = step & (SLOTS - 1);
                window.get(buffer, TARGET, slot * Long.BYTES);
                window.flush(TARGET);
                require(buffer.get(JAVA_LONG, 0), slot);
            }
        }

        @Override
        long expected(long index, long steps) {
            return index;
        }
    }

    private static final class FetchAdd extends RmaCase {
        FetchAdd(Arena unused) {
            super("fetch-add", 1, Long.BYTES, MemorySegment.NULL);
        }

        @Override
        void run(Window window, long first, long end) {
            for (long step = first; step < end; step++) {
                require(window.fetchAndAdd(TARGET, 0, 1), step);
            }
        }

        @Override
        long expected(long index, long steps) {
            return steps;
        }
    }

    private static final class CompareSwap extends RmaCase {
        CompareSwap(Arena unused) {
            super("compare-swap", 1, Long.BYTES, MemorySegment.NULL);
        }

        @Override
        void run(Window window, long first, long end) {
            for (long step = first; step < end; step++) {
                require(window.compareAndSwap(TARGET, 0, step, step + 1), step);
            }
        }

        @Override
        long expected(long index, long steps) {
            return steps;
        }
    }

    /** One source, which starts with the number of the step, goes to 64 places side by side. */
    private static final class PutMany extends RmaCase {
        PutMany(String name, long bytes, Arena arena) {
            super(name, SLOTS, SLOTS * bytes, arena.allocate(bytes, Long.BYTES));
            for (long i = 0; i < bytes / Long.BYTES; i++) {
                buffer.setAtIndex(JAVA_LONG, i, i);
            }
        }

        @Override
        void run(Window window, long first, long end) {
            long bytes = buffer.byteSize();
            for (long step = first; step < end; step++) {
                buffer.set(JAVA_LONG, 0, step);
                for (int slot = 0; slot < SLOTS; slot++) {
                    window.put(buffer, TARGET, slot * bytes);
                }
                window.flush(TARGET);
            }
        }

        @Override
        long expected(long index, long steps) {
            long inSource = index % (buffer.byteSize() / Long.BYTES);
            return steps == 0 ? 0 : inSource == 0 ? steps - 1 : inSource;
        }
    }

    /** Adds small whole numbers, whose sums are exact. */
    private static final class Accumulate extends RmaCase {
        Accumulate(Arena arena) {
            super("accumulate", 1, DOUBLES * Double.BYTES, arena.allocate(JAVA_DOUBLE, DOUBLES));
            for (int i = 0; i < DOUBLES; i++) {
                buffer.setAtIndex(JAVA_DOUBLE, i, i + 1);
            }
        }

        @Override
        void run(Window window, long first, long end) {
            for (long step = first; step < end; step++) {
                window.accumulate(buffer, DataType.FLOAT64, ReduceOp.SUM, TARGET, 0);
                window.flush(TARGET);
            }
        }

        @Override
        long expected(long index, long steps) {
            return Double.doubleToLongBits((double) ((index + 1) * steps));
        }
    }
}
