package dev.yonder.core.memory;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;

/** Reductions on memory that another thread could free. They work on copies that fit the nearest cache. Thread-safe. */
final class CheckedReductions {
    private static final int STAGED_BYTES = 2048;
    /** Has room for {@link #STAGED_BYTES} of a source, and then of a target. */
    private static final ThreadLocal<MemorySegment> STAGES = new ThreadLocal<>();

    private CheckedReductions() {}

    /** A copy back to aligned elements stores each whole. */
    static void reduce(
            DataType type, ReduceOp op, MemorySegment source, long from, MemorySegment target, long to, long length) {
        MemorySegment stage = STAGES.get();
        if (stage == null) {
            stage = Raw.newStable(2 * STAGED_BYTES);
            STAGES.set(stage);
        }
        boolean inPlace = Raw.hold(target) != null;
        for (long done = 0; done < length; done += STAGED_BYTES) {
            long count = Math.min(length - done, STAGED_BYTES);
            Copies.copy(source, from + done, stage, 0, count);
            if (inPlace) {
                Elements.reduce(type, op, stage, 0, target, to + done, count);
            } else {
                Copies.copy(target, to + done, stage, STAGED_BYTES, count);
                Elements.reduce(type, op, stage, 0, stage, STAGED_BYTES, count);
                Copies.copy(stage, STAGED_BYTES, target, to + done, count);
            }
        }
    }
}
