package dev.yonder.core.memory;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Exposed memory and its guard, as mapped in this process. Any thread; every access is checked. */
public record Region(MemorySegment memory, MemorySegment guard) {
    /** Applies an atomic under its stripe, which the caller has locked and this unlocks. Returns the old bits. */
    public long atomicAndUnlock(DataType type, AtomicOp op, long offset, long operand, long expected) {
        try {
            long old = Elements.load(type, memory, offset);
            if (op != AtomicOp.COMPARE_AND_SWAP || old == Elements.narrow(type, expected)) {
                Elements.store(type, memory, offset, Elements.combine(type, op, old, operand));
            }
            return old;
        } finally {
            Guards.unlock(guard, Guards.stripeOf(offset));
        }
    }

    /** Accumulates within one chunk under its stripe, which the caller has locked and this unlocks. */
    public void accumulateAndUnlock(
            DataType type,
            ReduceOp op,
            long offset,
            long length,
            MemorySegment source,
            long sourceOffset,
            @Nullable MemorySegment previous,
            long previousOffset) {
        try {
            if (previous != null) {
                MemorySegment.copy(memory, offset, previous, previousOffset, length);
            }
            Elements.reduce(type, op, source, sourceOffset, memory, offset, length);
        } finally {
            Guards.unlock(guard, Guards.stripeOf(offset));
        }
    }
}
