package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.handle.Channel;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.PutChannel;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicBoolean;

/** Operations without requests on one handle's memory. It holds nothing that a lease would have to free. Thread-safe. */
abstract class MemoryChannel implements Channel {
    final MemoryAccess access;
    private final RankHandle handle;
    private final AtomicBoolean closed = new AtomicBoolean();

    static final class Writing extends MemoryChannel implements PutChannel {
        Writing(RankHandle handle, MemoryAccess access) {
            super(handle, access);
        }

        @Override
        public void put(MemorySegment source, long offset) {
            access.region().put(source, begin(source, offset), null);
        }
    }

    static final class Reading extends MemoryChannel implements GetChannel {
        Reading(RankHandle handle, MemoryAccess access) {
            super(handle, access);
        }

        @Override
        public void get(MemorySegment destination, long offset) {
            access.region().get(destination, begin(destination, offset), null);
        }
    }

    private MemoryChannel(RankHandle handle, MemoryAccess access) {
        this.handle = handle;
        this.access = access;
    }

    final long begin(MemorySegment buffer, long offset) {
        checkOpen();
        return handle.begin(buffer, offset);
    }

    private void checkOpen() {
        if (closed.get()) {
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
        if (closed.compareAndSet(false, true)) {
            access.target.flush();
        }
    }
}
