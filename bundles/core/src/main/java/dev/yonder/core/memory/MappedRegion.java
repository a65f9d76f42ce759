package dev.yonder.core.memory;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.Buffers;
import dev.yonder.core.Region;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * Exposed memory and its table of {@link StripeLocks}, as mapped in this process. Any thread. Access to memory that has been closed throws
 * {@link IllegalStateException}, even where it goes by address, as it does in a {@link MemfdBlock}.
 */
@SuppressWarnings("ReachabilityFenceUsage") // Access by address throws nothing.
public final class MappedRegion implements Region {
    private final MemorySegment memory;
    private final MemorySegment lockTable;
    /** Null unless the memory is native, and any thread may reach it by address. Valid while this region is reachable. */
    private final @Nullable Object hold;

    private final @Nullable Object lockTableHold;
    private final long address;
    private final long lockTableAddress;
    /** How many bytes may be read by address, and written. Each is -1 if none may. */
    private final long readable;

    private final long writable;

    public MappedRegion(MemorySegment memory, MemorySegment lockTable) {
        this.memory = memory;
        this.lockTable = lockTable;
        hold = holdForAnyThread(memory);
        lockTableHold = lockTable.byteSize() >= StripeLocks.TABLE_BYTES ? holdForAnyThread(lockTable) : null;
        address = memory.address();
        lockTableAddress = lockTable.address();
        readable = hold == null ? -1 : memory.byteSize();
        writable = memory.isReadOnly() ? -1 : readable;
    }

    /** Returns a region that has no locks, and so no accumulates. */
    public static MappedRegion lockFree(MemorySegment memory) {
        return new MappedRegion(memory, MemorySegment.NULL);
    }

    public boolean isLockFree() {
        return lockTable.byteSize() == 0;
    }

    /** Applies an atomic to a region that is lock-free, and returns the old bits. */
    public long atomic(DataType type, AtomicOp op, long offset, long operand, long expected) {
        return CpuAtomics.apply(memory, type, op, offset, operand, expected);
    }

    private static @Nullable Object holdForAnyThread(MemorySegment memory) {
        return memory.isNative() && !Buffers.isConfined(memory) ? Raw.hold(memory) : null;
    }

    @Override
    public MemorySegment memory() {
        return memory;
    }

    @Override
    public Region withMemory(MemorySegment other) {
        return new MappedRegion(other, lockTable);
    }

    public MemorySegment lockTable() {
        return lockTable;
    }

    /** Writes the start of the source if that needs no checked access. After false, a checked copy does it or finds the fault. */
    public boolean tryWrite(MemorySegment source, long offset, long length) {
        if (!isShort(source, offset, length, writable) || !Raw.isStable(source)) {
            return false;
        }
        UnsafeApi.copyMemory(Raw.base(source), Raw.offset(source), null, address + offset, length);
        Reference.reachabilityFence(source);
        return Raw.isStillOpen(memory, this);
    }

    /** Fills the start of the destination, as {@link #tryWrite} writes. */
    public boolean tryRead(MemorySegment destination, long offset, long length) {
        if (!isShort(destination, offset, length, readable)
                || destination.isReadOnly()
                || !Raw.isStable(destination)
                || !memory.scope().isAlive()) {
            return false;
        }
        UnsafeApi.copyMemory(null, address + offset, Raw.base(destination), Raw.offset(destination), length);
        Reference.reachabilityFence(destination);
        return Raw.isStillOpen(memory, this);
    }

    private static boolean isShort(MemorySegment buffer, long offset, long length, long limit) {
        return length < Copier.SHARED_FROM_BYTES
                && length <= buffer.byteSize()
                && (offset | length) >= 0
                && offset <= limit - length;
    }

    /** Tries once to lock the stripe that covers an offset. False also means that the lock table needs checked access. */
    boolean tryStamp(long offset, int stamp) {
        boolean locked = lockTableHold != null
                && UnsafeApi.compareAndSetInt(null, lockTableAddress + StripeLocks.stripeOf(offset), 0, stamp);
        Reference.reachabilityFence(this);
        return locked;
    }

    /** Unlocks the stripe that covers an offset. */
    public void unlock(long offset) {
        if (lockTableHold == null) {
            StripeLocks.unlock(lockTable, StripeLocks.stripeOf(offset));
        } else {
            UnsafeApi.putIntRelease(null, lockTableAddress + StripeLocks.stripeOf(offset), 0);
            Reference.reachabilityFence(this);
        }
    }

    /** Applies an atomic under its stripe, which the caller has locked and this unlocks. Returns the old bits. */
    public long atomicAndUnlock(DataType type, AtomicOp op, long offset, long operand, long expected) {
        try {
            if (offset < 0 || offset > writable - type.byteSize()) {
                return checkedAtomic(type, op, offset, operand, expected);
            }
            long old = Elements.update(type, op, address + offset, operand, expected);
            Raw.release(memory, this);
            return old;
        } finally {
            unlock(offset);
        }
    }

    private long checkedAtomic(DataType type, AtomicOp op, long offset, long operand, long expected) {
        long old = Elements.load(type, memory, offset);
        if (Elements.changes(type, op, old, expected)) {
            Elements.store(type, memory, offset, Elements.combine(type, op, old, operand));
        }
        return old;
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
                Copies.copy(memory, offset, previous, previousOffset, length);
            }
            if (isShort(source, offset, length, writable)
                    && Raw.isWithin(source, sourceOffset, length)
                    && (length & (type.byteSize() - 1)) == 0
                    && Raw.isStable(source)) {
                Loops.reduce(
                        type, op, Raw.base(source), Raw.offset(source) + sourceOffset, null, address + offset, (int)
                                length);
                Reference.reachabilityFence(source);
                Raw.release(memory, this);
            } else {
                Elements.reduce(type, op, source, sourceOffset, memory, offset, length);
            }
        } finally {
            unlock(offset);
        }
    }
}
