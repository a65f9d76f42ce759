package dev.yonder.core.memory;

import dev.yonder.core.Buffers;
import dev.yonder.core.Mapping;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * Access to a segment by base object and offset, which is the same short code for every kind of array and for native memory.
 * It is only for memory that no other thread can free meanwhile. Callers check bounds and rights, and keep the segment, or its
 * {@link #hold}, reachable until they are done. A copy by address holds off the JVM's safepoints, so it must not be long. Thread-safe.
 */
@SuppressWarnings("ReachabilityFenceUsage") // Access by address throws nothing.
final class Raw {
    private static final Class<?> NATIVE = MemorySegment.NULL.getClass();
    private static final Class<?> ARRAYS =
            MemorySegment.ofArray(new long[0]).getClass().getSuperclass();
    private static final Class<?> GLOBAL = Arena.global().scope().getClass();
    private static final Class<?> AUTOMATIC = Arena.ofAuto().scope().getClass();

    // heapBase() allocates, and hides the array of a read-only segment. So the two fields are read directly.
    private static final long BASE = arrayField("base", Object.class);
    private static final long OFFSET = arrayField("offset", long.class);
    /** False on a JDK whose heap segments are built otherwise. They then keep checked access. */
    private static final boolean KNOWS_ARRAYS = BASE >= 0 && OFFSET >= 0 && findsKnownSlice();

    /**
     * Not final, because against a constant the JIT guesses a segment's class from the first few calls. Each wrong guess
     * recompiles all the callers.
     */
    @SuppressWarnings({"FieldCanBeFinal", "NonFinalStaticField"})
    private static Class<?> nativeKind = NATIVE;

    private Raw() {}

    private static long arrayField(String name, Class<?> type) {
        try {
            return ARRAYS.getDeclaredField(name).getType() == type ? UnsafeApi.objectFieldOffset(ARRAYS, name) : -1;
        } catch (NoSuchFieldException _) {
            return -1;
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private static boolean findsKnownSlice() {
        long[] array = new long[2];
        MemorySegment slice = MemorySegment.ofArray(array).asSlice(Long.BYTES);
        return !ARRAYS.isAssignableFrom(NATIVE)
                && UnsafeApi.getReference(slice, BASE) == array
                && UnsafeApi.getLong(slice, OFFSET) == UnsafeApi.arrayBaseOffset(long[].class) + Long.BYTES;
    }

    /** Returns new memory that is {@linkplain #isStable stable} for every thread. The size is a multiple of 8. */
    static MemorySegment newStable(int byteSize) {
        return KNOWS_ARRAYS
                ? MemorySegment.ofArray(new long[byteSize / Long.BYTES])
                : Arena.ofAuto().allocate(byteSize, Long.BYTES);
    }

    private static boolean isNative(MemorySegment memory) {
        return memory.getClass() == nativeKind;
    }

    static boolean isArray(MemorySegment memory) {
        return KNOWS_ARRAYS && memory.getClass().getSuperclass() == ARRAYS;
    }

    /** Says whether the calling thread may use the memory, and no other can free it while the segment is reachable. */
    static boolean isStable(MemorySegment memory) {
        return isNative(memory) ? hasStableScope(memory) : isArray(memory);
    }

    private static boolean hasStableScope(MemorySegment memory) {
        MemorySegment.Scope scope = memory.scope();
        return Buffers.isConfined(memory)
                ? memory.isAccessibleBy(Thread.currentThread()) && scope.isAlive()
                : scope.getClass() == GLOBAL || scope.getClass() == AUTOMATIC;
    }

    /**
     * Returns what keeps the memory's addresses valid until {@link #release}, or null if it needs checked access. Beyond stable
     * memory, this takes an open {@link MemfdBlock}'s.
     */
    static @Nullable Object hold(MemorySegment memory) {
        return isStable(memory) ? memory : isNative(memory) ? mappingOf(memory) : null;
    }

    /** The scope is tested after the search, since a new block may take the addresses of memory that has been closed. */
    private static @Nullable Mapping mappingOf(MemorySegment memory) {
        Mapping mapping = OpenMappings.containing(memory);
        return mapping != null && memory.scope().isAlive() && memory.isAccessibleBy(Thread.currentThread())
                ? mapping
                : null;
    }

    /** Ends an access. Throws as checked access does if a block was closed under it, since it may have met zeros. */
    static void release(MemorySegment memory, Object hold) {
        if (!isStillOpen(memory, hold)) {
            throw new IllegalStateException("the memory has been closed");
        }
    }

    /** As {@link #release}, but returns false in place of throwing. */
    static boolean isStillOpen(MemorySegment memory, Object hold) {
        Reference.reachabilityFence(hold);
        VarHandle.acquireFence();
        return memory.scope().isAlive();
    }

    /** For memory that is stable or held: returns its array, or null. */
    static @Nullable Object base(MemorySegment memory) {
        return isNative(memory) ? null : UnsafeApi.getReference(memory, BASE);
    }

    /** For memory that is stable or held: returns where it starts in its {@link #base}. */
    static long offset(MemorySegment memory) {
        return isNative(memory) ? memory.address() : UnsafeApi.getLong(memory, OFFSET);
    }

    static boolean isWithin(MemorySegment memory, long at, long length) {
        return (at | length) >= 0 && at <= memory.byteSize() - length;
    }

    static void checkWithin(MemorySegment memory, long at, long length) {
        if (!isWithin(memory, at, length)) {
            throw new IndexOutOfBoundsException(length + " bytes at offset " + at + " exceed " + memory);
        }
    }

    /** Returns the bits of an element of 1, 2, 4 or 8 bytes, extended by their sign. */
    static long load(@Nullable Object base, long at, int size) {
        return size == Long.BYTES
                ? UnsafeApi.getLong(base, at)
                : size == Integer.BYTES
                        ? UnsafeApi.getInt(base, at)
                        : size == Short.BYTES ? UnsafeApi.getShort(base, at) : UnsafeApi.getByte(base, at);
    }

    static void store(@Nullable Object base, long at, int size, long bits) {
        if (size == Long.BYTES) {
            UnsafeApi.putLong(base, at, bits);
        } else if (size == Integer.BYTES) {
            UnsafeApi.putInt(base, at, (int) bits);
        } else if (size == Short.BYTES) {
            UnsafeApi.putShort(base, at, (short) bits);
        } else {
            UnsafeApi.putByte(base, at, (byte) bits);
        }
    }
}
