package dev.yonder.benchmarks.rma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.Group;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.benchmarks.rma.Workload.Kind;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A {@link Workload} on a window. Open MPI's loops, in {@code peer.c}, have the same shapes. */
abstract class WindowLoop extends Loop {
    final Workload workload;
    final Window window;
    final int target;
    /** Where this thread's places start. */
    final long base;

    final long slotBytes;
    final int lastSlot;
    /** The heap buffer's array. */
    final long[] words;

    final MemorySegment buffer;
    /** The start of the buffer, at each slot's length. */
    final MemorySegment[] slices;

    private record Parts(Workload workload, Window window, Arena arena, int target, long base) {}

    private WindowLoop(Parts parts) {
        workload = parts.workload;
        window = parts.window;
        target = parts.target;
        base = parts.base;
        slotBytes = workload.slotBytes();
        lastSlot = workload.slots() - 1;
        words = new long[Math.ceilDiv(workload.bytes(), Long.BYTES)];
        // Only the bulk puts, which measure bandwidth without a copy on the way, have a native buffer.
        buffer = workload.kind() == Kind.PUT_MANY && workload.isLarge()
                ? workload.newBuffer(parts.arena)
                : workload.prepareBuffer(MemorySegment.ofArray(words));
        slices = new MemorySegment[workload.slots()];
        for (int slot = 0; slot < slices.length; slot++) {
            slices[slot] = buffer.asSlice(0, workload.length(slot));
        }
    }

    static WindowLoop of(Workload workload, Window window, Arena arena, int target, long base) {
        Parts parts = new Parts(workload, window, arena, target, base);
        return switch (workload.kind()) {
            case PUT, PUT_MIXED -> new Put(parts);
            case GET, GET_MIXED -> new Get(parts);
            case FETCH_ADD -> new FetchAdd(parts);
            case COMPARE_SWAP -> new CompareSwap(parts);
            case PUT_MANY -> new PutMany(parts);
            case PUT_STRIDED -> new PutStrided(parts);
            case ACCUMULATE -> new Accumulate(parts);
            case LOCK -> new Lock(parts);
            case FENCE -> new Fence(parts);
            case POST_START -> new PostStart(parts);
            default -> throw new IllegalArgumentException(workload.kind() + " has no window");
        };
    }

    @Override
    final void check() {
        workload.checkBuffer(buffer, steps());
    }

    /** Stamps the buffer, and puts it into the step's slot. */
    final void put(long step) {
        int slot = (int) step & lastSlot;
        words[0] = step;
        window.put(slices[slot], target, base + slot * slotBytes);
    }

    private static final class Put extends WindowLoop {
        Put(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                put(step);
                window.flush(target);
            }
        }
    }

    private static final class Get extends WindowLoop {
        private final long[] masks = new long[slices.length];

        Get(Parts parts) {
            super(parts);
            for (int slot = 0; slot < masks.length; slot++) {
                masks[slot] = Workload.maskOf(workload.length(slot));
            }
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                int slot = (int) step & lastSlot;
                long offset = slot * slotBytes;
                window.get(slices[slot], target, base + offset);
                window.flush(target);
                Workload.require(words[0] & masks[slot], offset & masks[slot]);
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
            MemorySegment source = slices[0];
            for (long step = first; step < end; step++) {
                buffer.set(JAVA_LONG, 0, step);
                for (int slot = 0; slot <= lastSlot; slot++) {
                    window.put(source, target, base + slot * slotBytes);
                }
                window.flush(target);
            }
        }
    }

    private static final class PutStrided extends WindowLoop {
        private final Pieces pieces = Pieces.strided(words.length, Long.BYTES, Long.BYTES, Workload.STRIDE);

        PutStrided(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                words[0] = step;
                window.put(buffer, pieces, target, base);
                window.flush(target);
            }
        }
    }

    private static final class Accumulate extends WindowLoop {
        private final MemorySegment addends =
                MemorySegment.ofArray(new double[words.length]).copyFrom(buffer);

        Accumulate(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                window.accumulate(addends, DataType.FLOAT64, ReduceOp.SUM, target, base);
                window.flush(target);
            }
        }
    }

    private static final class Lock extends WindowLoop {
        Lock(Parts parts) {
            super(parts);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                try (Epoch _ = window.lock(LockType.EXCLUSIVE, target)) {
                    put(step);
                }
            }
        }
    }

    private static final class Fence extends WindowLoop {
        Fence(Parts parts) {
            super(parts);
            window.fence();
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                put(step);
                window.fence();
            }
        }
    }

    private static final class PostStart extends WindowLoop {
        private final Group previous;
        private final Group next;

        PostStart(Parts parts) {
            super(parts);
            Communicator world = window.communicator();
            previous = world.group(Math.floorMod(world.rank() - 1, world.size()));
            next = world.group(target);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                try (Exposure _ = window.post(previous);
                        Epoch _ = window.start(next)) {
                    put(step);
                }
            }
        }
    }
}
