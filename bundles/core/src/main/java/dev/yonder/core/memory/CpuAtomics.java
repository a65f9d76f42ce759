package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** The CPU's own atomics on 32-bit and 64-bit integers, which take no lock. Any thread. */
final class CpuAtomics {
    private static final VarHandle LONGS = JAVA_LONG.varHandle();
    private static final VarHandle INTS = JAVA_INT.varHandle();

    private CpuAtomics() {}

    /** Returns the old bits. Throws as checked access does, or a YonderException if the CPU has no such atomic. */
    static long apply(MemorySegment memory, DataType type, AtomicOp op, long offset, long operand, long expected) {
        if (!memory.isNative() || type.byteSize() < Integer.BYTES || type.isFloatingPoint()) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED, "a handle's atomics need 32-bit or 64-bit integers in native memory");
        }
        if (((memory.address() + offset) & (type.byteSize() - 1)) != 0) {
            throw misaligned(type, offset);
        }
        boolean wide = type.byteSize() == Long.BYTES;
        if (wide && op == AtomicOp.ADD) {
            return (long) LONGS.getAndAdd(memory, offset, operand);
        }
        while (true) {
            long old = wide
                    ? (long) LONGS.getVolatile(memory, offset)
                    : Elements.narrow(type, (int) INTS.getVolatile(memory, offset));
            long next = Elements.combine(type, op, old, operand);
            if (!Elements.changes(type, op, old, expected)
                    || (wide
                            ? LONGS.compareAndSet(memory, offset, old, next)
                            : INTS.compareAndSet(memory, offset, (int) old, (int) next))) {
                return old;
            }
        }
    }

    private static YonderException misaligned(DataType type, long offset) {
        return new YonderException(
                ErrorCode.INVALID_ARGUMENT,
                "the address at offset %d of the owner's memory is not a multiple of %d, as %s needs"
                        .formatted(offset, type.byteSize(), type));
    }
}
