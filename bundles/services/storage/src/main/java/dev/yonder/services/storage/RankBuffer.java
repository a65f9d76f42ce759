package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Lease;
import dev.yonder.internal.SingleClose;
import dev.yonder.spi.storage.RegisteredMemory;
import dev.yonder.storage.StorageBuffer;
import java.lang.foreign.MemorySegment;
import java.util.OptionalInt;

/** What host and GPU buffers share: bounds, and a close that waits for their users. */
abstract sealed class RankBuffer implements StorageBuffer, Lease.LocalResource permits HostBuffer, GpuBuffer {
    static final String CLOSED = "the storage buffer has been closed";

    final RankStorage storage;
    final UseCount uses;
    final RegisteredMemory registered;
    private final Lease lease;
    private final SingleClose closing = new SingleClose();

    RankBuffer(RankStorage storage, Lease lease, RegisteredMemory registered) {
        this.storage = storage;
        this.lease = lease;
        this.registered = registered;
        uses = new UseCount(storage.engine);
    }

    static void checkSize(long byteSize, long least) {
        if (byteSize < least) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "the buffer needs %d or more bytes, not %d".formatted(least, byteSize));
        }
    }

    /** Copies. The caller has checked the bounds, and keeps the buffer open. */
    abstract void copy(MemorySegment host, long bufferOffset, boolean intoBuffer);

    /** Frees the memory that this buffer allocated. Nothing uses it any longer. */
    abstract void free();

    final boolean contains(long offset, long length) {
        return offset >= 0 && length >= 0 && length <= byteSize() - offset;
    }

    final String outside(long offset, long length) {
        return "%d bytes at offset %d are not inside a buffer of %d bytes".formatted(length, offset, byteSize());
    }

    @Override
    public final long byteSize() {
        return registered.byteSize();
    }

    @Override
    public final long address() {
        return registered.address();
    }

    @Override
    public final OptionalInt gpu() {
        return registered.gpu() == RegisteredMemory.HOST ? OptionalInt.empty() : OptionalInt.of(registered.gpu());
    }

    @Override
    public final void copyFrom(MemorySegment source, long bufferOffset) {
        checkAndCopy(source, bufferOffset, true);
    }

    @Override
    public final void copyTo(MemorySegment destination, long bufferOffset) {

        checkAndCopy(destination, bufferOffset, false);
    }

    private void checkAndCopy(MemorySegment host, long bufferOffset, boolean intoBuffer) {
        Buffers.check(host, intoBuffer);
        if (!contains(bufferOffset, host.byteSize())) {
            throw new YonderException(ErrorCode.OUT_OF_BOUNDS, outside(bufferOffset, host.byteSize()));
        }
        if (!uses.enter()) {
            throw new YonderException(ErrorCode.CLOSED, CLOSED);
        }
        try {
            copy(host, bufferOffset, intoBuffer);
        } finally {
            uses.leave();
        }
    }

    @Override
    public final void close() {
        closing.run(() -> {
            uses.close();
            storage.finish(this, uses);
            registered.retire();
            try {
                free();
            } finally {
                lease.disown(this);
            }
        });
    }
}
