package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Lease;
import dev.yonder.handle.Channel;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.PutChannel;
import dev.yonder.internal.SingleClose;
import java.lang.foreign.MemorySegment;

/** Operations without requests on one handle's memory. Its lease closes it at the latest, and so hears of a loss. Thread-safe. */
abstract class MemoryChannel implements Channel, Lease.LocalResource {
    final MemoryAccess access;
    private final Lease lease;
    private final RankHandle handle;
    private final SingleClose closing = new SingleClose();
    private volatile boolean closed;

    static final class Writing extends MemoryChannel implements PutChannel {
        Writing(Lease lease, RankHandle handle, MemoryAccess access) {
            super(lease, handle, access);
        }

        @Override
        public void put(MemorySegment source, long offset) {
            access.region().put(source, begin(source, offset), null);
        }
    }

    static final class Reading extends MemoryChannel implements GetChannel {
        Reading(Lease lease, RankHandle handle, MemoryAccess access) {
            super(lease, handle, access);
        }

        @Override
        public void get(MemorySegment destination, long offset) {
            access.region().get(destination, begin(destination, offset), null);
        }
    }

    private MemoryChannel(Lease lease, RankHandle handle, MemoryAccess access) {
        this.lease = lease;
        this.handle = handle;
        this.access = access;
    }

    final long begin(MemorySegment buffer, long offset) {
        checkOpen();
        return handle.begin(buffer, offset);
    }

    private void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "the channel to " + handle + " has been closed");
        }
    }

    @Override
    public final void flushLocal() {
        checkOpen();
        handle.checkOpen();
        access.target.flushLocal();
        access.target.checkReachable();
    }

    @Override
    public final void flush() {
        checkOpen();
        handle.checkOpen();
        access.target.flush();
        access.target.checkReachable();
    }

    @Override
    public final void close() {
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
    public final void drain() {
        close();
    }
}
