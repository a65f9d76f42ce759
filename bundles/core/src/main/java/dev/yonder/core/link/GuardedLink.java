package dev.yonder.core.link;

import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.slf4j.LoggerFactory;

/** A backend's link, whose every fault is a broken link. */
final class GuardedLink implements Link {
    private final Link link;

    GuardedLink(Link link) {
        this.link = link;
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
            LoggerFactory.getLogger(GuardedLink.class).debug("closing a link failed: {}", e.toString());
        }
    }
}
