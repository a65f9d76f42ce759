package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Lease;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.PutChannel;
import dev.yonder.internal.SingleClose;
import java.lang.foreign.MemorySegment;

/** Puts or gets without requests. If it is left open, its lease closes it and reports any loss. Thread-safe. */
final class MemoryChannel implements PutChannel, GetChannel, Lease.LocalResource {
    private final MemoryAccess access;
    private final Lease lease;
    private final RankHandle handle;
    private final SingleClose closing = new SingleClose();
    private volatile boolean closed;

    MemoryChannel(Lease lease, RankHandle handle, MemoryAccess access) {
        this.lease = lease;
        this.handle = handle;
        this.access = access;
    }

    @Override
    public void put(MemorySegment source, long offset) {
        access.region().put(source, checkedOffset(source, offset), null);
    }

    @Override
    public void get(MemorySegment destination, long offset) {
        access.region().get(destination, checkedOffset(destination, offset), null);
    }

    private long checkedOffset(MemorySegment buffer, long offset) {
        checkOpen();
        return handle.checkedOffset(buffer, offset);
    }

    private void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "the channel to " + handle + " has been closed");
        }
    }

    @Override
    public void flushLocal() {
        checkOpen();
        handle.checkOpen();
        access.target.flushLocal();
        access.target.checkReachable();
    }

    @Override
    public void flush() {
        checkOpen();
        handle.checkOpen();
        access.target.flush();
        access.target.checkReachable();
    }

    @Override
    public void close() {
        closing.run(() -> {
            closed = true;
            try {
                access.target.flush();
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
