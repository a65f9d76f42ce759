package dev.yonder.core;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.memory.CollectedMemory;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.Elements;
import java.lang.foreign.MemorySegment;

/** Checks, copies and arithmetic on the buffers that programs pass in. */
public final class Buffers {
    private static final Thread OTHER_THREAD = Thread.ofVirtual().unstarted(() -> {});

    private static final Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();

    private Buffers() {}

    /** Says whether {@link #asNative} takes the segment. */
    public static boolean isNative(MemorySegment memory) {
        return NATIVE.isInstance(memory);
    }

    /** Tells the JIT a native segment's class, so that access stays as fast in a program that also uses heap segments. */
    public static MemorySegment asNative(MemorySegment memory) {
        return NATIVE.cast(memory);
    }

    public static boolean isConfined(MemorySegment buffer) {
        return !buffer.isAccessibleBy(OTHER_THREAD);
    }

    /** Copies as {@link MemorySegment#copy} does, but faster for the shortest and the longest ranges. */
    public static void copy(MemorySegment from, long fromAt, MemorySegment to, long toAt, long length) {
        Copies.copy(from, fromAt, to, toAt, length);
    }

    /**
     * Returns memory for a program to keep, which the caller must fill. It is native, since no array is both aligned for every type and
     * has a {@code ByteBuffer} view. The garbage collector frees it.
     */
    public static MemorySegment allocate(long byteSize) {
        return CollectedMemory.allocate(byteSize);
    }

    /** Combines the source's elements into the target's, which has the same size. The type must have the operation. */
    public static void reduce(DataType type, ReduceOp op, MemorySegment source, MemorySegment target) {
        Elements.reduce(type, op, source, 0, target, 0, source.byteSize());
    }

    /** Returns the bits of a floating-point element, as an atomic takes them. */
    public static long toBits(DataType type, double value) {
        return type == DataType.FLOAT32 ? Float.floatToRawIntBits((float) value) : Double.doubleToRawLongBits(value);
    }

    public static double toDouble(DataType type, long bits) {
        return type == DataType.FLOAT32 ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits);
    }

    /** Refuses a buffer that the calling thread cannot read. */
    public static void checkSource(MemorySegment buffer) {
        if (!buffer.scope().isAlive()) {
            throw new YonderException(ErrorCode.CLOSED, "the buffer's arena has been closed");
        }
        if (!buffer.isAccessibleBy(Thread.currentThread())) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "the buffer is confined to a thread other than " + Thread.currentThread());
        }
    }

    /** Refuses a buffer that the calling thread cannot write. */
    public static void checkDestination(MemorySegment buffer) {
        checkSource(buffer);
        if (buffer.isReadOnly()) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "the destination buffer is read-only");
        }
    }

    /** Refuses a buffer that the calling thread cannot use as a source, or else as a destination. */
    public static void check(MemorySegment buffer, boolean isSource) {
        if (isSource) {
            checkSource(buffer);
        } else {
            checkDestination(buffer);
        }
    }

    /**
     * Refuses memory that cannot be served to peers.
     *
     * @param user what needs it, as in {@code a window}
     */
    public static void checkExposable(MemorySegment memory, String user, boolean nativeOnly) {
        checkSource(memory);
        if (isConfined(memory) || (nativeOnly && !memory.isNative())) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "%s needs %smemory that any thread may use, but this segment of %d bytes is %s"
                            .formatted(
                                    user,
                                    nativeOnly ? "native " : "",
                                    memory.byteSize(),
                                    memory.isNative() ? "confined" : "on the heap"));
        }
    }

    /** Refuses an operation that the type lacks, or a length that is no whole number of elements. */
    public static void checkElements(DataType type, ReduceOp op, long byteSize) {
        if (!type.supports(op)) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, type + " has no operation " + op);
        }
        if ((byteSize & (type.byteSize() - 1)) != 0) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, byteSize + " bytes are not a whole number of " + type + " elements");
        }
    }

    /**
     * Clears the interrupt that the JVM gives a thread when an arena is closed during its access. The thread may only have
     * been helping with progress. The argument says whether it was interrupted before the access.
     */
    public static void restoreInterrupt(boolean interrupted) {
        if (!interrupted) {
            Thread.interrupted();
        }
    }
}
