package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;

/**
 * The four commonest operations, on one 8-byte word, each with code of its own. An operation is named by an {@code int},
 * which a ring slot can store without the collector's barrier. Any thread; every access is checked.
 */
public final class Words {
    public static final int PUT = 1;
    public static final int GET = 2;
    public static final int ADD = 3;
    public static final int COMPARE_AND_SWAP = 4;

    private Words() {}

    /** Reads a program's buffer of 8 bytes. */
    public static long read(MemorySegment buffer) {
        return Buffers.isNative(buffer)
                ? Buffers.asNative(buffer).get(JAVA_LONG_UNALIGNED, 0)
                : buffer.get(JAVA_LONG_UNALIGNED, 0);
    }

    /** Fills a program's buffer of 8 bytes. */
    public static void write(MemorySegment buffer, long value) {
        if (Buffers.isNative(buffer)) {
            Buffers.asNative(buffer).set(JAVA_LONG_UNALIGNED, 0, value);
        } else {
            buffer.set(JAVA_LONG_UNALIGNED, 0, value);
        }
    }

    public static long get(Region region, long offset) {
        return Buffers.asNative(region.memory()).get(JAVA_LONG_UNALIGNED, offset);
    }

    public static void put(Region region, long offset, long value) {
        Buffers.asNative(region.memory()).set(JAVA_LONG_UNALIGNED, offset, value);
    }

    /** Adds, or compares and swaps, under the stripe, which the caller has locked and this unlocks. Returns the old word. */
    public static long updateAndUnlock(Region region, int op, long offset, long operand, long expected) {
        MemorySegment memory = Buffers.asNative(region.memory());
        MemorySegment guard = region.guard();
        try {
            long old = memory.get(JAVA_LONG_UNALIGNED, offset);
            if (op == ADD || old == expected) {
                memory.set(JAVA_LONG_UNALIGNED, offset, op == ADD ? old + operand : operand);
            }
            return old;
        } finally {
            Guards.unlock(guard, Guards.stripeOf(offset));
        }
    }
}
