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
import java.util.Arrays;

/** A {@link Workload} on a window. Open MPI's loops, in {@code peer.c}, have the same shapes. */
final class WindowLoop extends Loop {
    private final Workload workload;
    private final Window window;
    private final int target;
    /** Where this thread's places start. */
    private final long base;

    private final long slotBytes;
    private final int lastSlot;
    /** The heap buffer's array. */
    private final long[] words;

    private final MemorySegment buffer;
    /** The start of the buffer, at each slot's length. */
    private final MemorySegment[] slices;

    /** The bits of the buffer's first long that each slot's get fills. */
    private final long[] masks;

    private final Pieces pieces;
    private final MemorySegment addends;
    private final Group previous;
    private final Group next;

    WindowLoop(Workload workload, Window window, Arena arena, int target, long base) {
        this.workload = workload;
        this.window = window;
        this.target = target;
        this.base = base;
        slotBytes = workload.slotBytes();
        lastSlot = workload.slots() - 1;
        words = new long[Math.ceilDiv(workload.bytes(), Long.BYTES)];
        // Only the bulk puts, which measure bandwidth without a copy on the way, have a native buffer.
        buffer = workload.kind() == Kind.PUT_MANY && workload.isLarge()
                ? workload.newBuffer(arena)
                : workload.prepareBuffer(MemorySegment.ofArray(words));
        slices = new MemorySegment[workload.slots()];
        Arrays.setAll(slices, slot -> buffer.asSlice(0, workload.length(slot)));
        masks = new long[slices.length];
        Arrays.setAll(masks, slot -> Workload.maskOf(workload.length(slot)));
        pieces = Pieces.strided(words.length, Long.BYTES, Long.BYTES, Workload.STRIDE);
        addends = MemorySegment.ofArray(new double[words.length]).copyFrom(buffer);
        Communicator world = window.communicator();
        previous = world.group(Math.floorMod(world.rank() - 1, world.size()));
        next = world.group(target);
        if (workload.kind() == Kind.FENCE) {
            window.fence();
        }
    }

    @Override
    public Pattern pattern() {
        return switch (workload.kind()) {
            case PUT, PUT_MIXED -> this::runPut;
            case GET, GET_MIXED -> this::runGet;
            case FETCH_ADD -> this::runFetchAdd;
            case COMPARE_SWAP -> this::runCompareSwap;
            case PUT_MANY -> this::runPutMany;
            case PUT_STRIDED -> this::runPutStrided;
            case ACCUMULATE -> this::runAccumulate;
            case LOCK -> this::runLock;
            case FENCE -> this::runFence;
            case POST_START -> this::runPostStart;
            default -> throw new IllegalArgumentException(workload.kind() + " has no window");
        };
    }

    @Override
    public void check() {
        workload.checkBuffer(buffer, steps());
    }

    /** Stamps the buffer, and puts it into the step's slot. */
    private void put(long step) {
        int slot = (int) step & lastSlot;
        words[0] = step;
        window.put(slices[slot], target, base + slot * slotBytes);
    }

    private void runPut(long first, long end) {
        for (long step = first; step < end; step++) {
            put(step);
            window.flush(target);
        }
    }

    private void runGet(long first, long end) {
        for (long step = first; step < end; step++) {
            int slot = (int) step & lastSlot;
            long offset = slot * slotBytes;
            window.get(slices[slot], target, base + offset);
            window.flush(target);
            Workload.require(words[0] & masks[slot], offset & masks[slot]);
        }
    }

    private void runFetchAdd(long first, long end) {
        for (long step = first; step < end; step++) {
            Workload.require(window.fetchAndAdd(target, base, 1), step);
        }
    }

    private void runCompareSwap(long first, long end) {
        for (long step = first; step < end; step++) {
            Workload.require(window.compareAndSwap(target, base, step, step + 1), step);
        }
    }

    private void runPutMany(long first, long end) {
        MemorySegment source = slices[0];
        for (long step = first; step < end; step++) {
            buffer.set(JAVA_LONG, 0, step);
            for (int slot = 0; slot <= lastSlot; slot++) {
                window.put(source, target, base + slot * slotBytes);
            }
            window.flush(target);
        }
    }

    private void runPutStrided(long first, long end) {
        for (long step = first; step < end; step++) {
            words[0] = step;
            window.put(buffer, pieces, target, base);
            window.flush(target);
        }
    }

    private void runAccumulate(long first, long end) {
        for (long step = first; step < end; step++) {
            window.accumulate(addends, DataType.FLOAT64, ReduceOp.SUM, target, base);
            window.flush(target);
        }
    }

    private void runLock(long first, long end) {
        for (long step = first; step < end; step++) {
            try (Epoch _ = window.lock(LockType.EXCLUSIVE, target)) {
                put(step);
            }
        }
    }

    private void runFence(long first, long end) {
        for (long step = first; step < end; step++) {
            put(step);
            window.fence();
        }
    }

    private void runPostStart(long first, long end) {
        for (long step = first; step < end; step++) {
            try (Exposure _ = window.post(previous);
                    Epoch _ = window.start(next)) {
                put(step);
            }
        }
    }
}
