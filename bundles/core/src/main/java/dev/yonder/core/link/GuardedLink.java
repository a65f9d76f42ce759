package dev.yonder.core.link;

import dev.yonder.core.memory.Adapter;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** Wraps a backend's link, and cycles whatever that throws into an {@link IOException}, which means a broken link. */
public final class GuardedLink implements Link {
    private final Link link;

    GuardedLink(Link link) {
        this.link = link;
    }

    /** Returns a link from an adapter to itself. */
    public static GuardedLink loopback(Adapter adapter) throws IOException {
        try {
            return new GuardedLink(adapter.loopback());
        } catch (RuntimeException | Error e) {
            throw new IOException(e.toString());
        }
    }

    @Override
    public TransferQueue openTransfers() throws IOException {
        try {
            return new GuardedTransfers(link.openTransfers());
        } catch (RuntimeException | Error e) {
            throw new IOException(e.toString());
        }
    }

    @Override
    public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
        try {
            return link.write(source, offset, length, more);
        } catch (RuntimeException | Error e) {
            throw new IOException(e.toString());
        }
    }

    @Override
    public long read(MemorySegment destination, long offset, long length) throws IOException {
        try {
            return link.read(destination, offset, length);
        } catch (RuntimeException | Error e) {
            throw new IOException(e.toString());
        }
    }

    @Override
    public void close() {
        try {
            link.close();
        } catch (RuntimeException | Error e) {
            new DeferredLog(GuardedLink.class).debug("closing a link failed: {}", e.toString());
        }
    }
}
