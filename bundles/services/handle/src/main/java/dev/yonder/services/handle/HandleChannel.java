package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Lease;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.PutChannel;
import dev.yonder.internal.SingleClose;
import java.lang.foreign.MemorySegment;

/** Puts or gets without requests. If it is left open, its lease closes it and reports any loss. Thread-safe. */
abstract class HandleChannel implements PutChannel, GetChannel, Lease.LocalResource {
    final Lease lease;
    final RankHandle handle;

    private final SingleClose closing = new SingleClose();
    private volatile boolean closed;

    HandleChannel(Lease lease, RankHandle handle) {
        this.lease = lease;
        this.handle = handle;
    }

    /** Starts a transfer at an offset in bytes. */
    abstract void move(boolean isPut, MemorySegment buffer, long at);

    /** Waits for the earlier transfers, or only for their buffers, and throws if any transfer has ever failed. */
    abstract void await(boolean onlyBuffers);

    @Override
    public void put(MemorySegment source, long offset) {
        checkOpen();
        move(true, source, handle.checkedOffset(source, offset));
    }

    @Override
    public void get(MemorySegment destination, long offset) {
        checkOpen();
        move(false, destination, handle.checkedOffset(destination, offset));
    }

    private void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "the channel to " + handle + " has been closed");
        }
    }

    @Override
    public void flushLocal() {
        flush(true);
    }

    @Override
    public void flush() {
        flush(false);
    }

    private void flush(boolean onlyBuffers) {
        checkOpen();
        handle.checkOpen();
        await(onlyBuffers);
        handle.access().target().checkReachable();
    }

    @Override
    public void close() {
        closing.run(() -> {
            closed = true;
            try {
                await(false);
            } finally {
                lease.disown(this);
            }
        });
    }

    @Override
    public void drain() {
        close();
    }
}
