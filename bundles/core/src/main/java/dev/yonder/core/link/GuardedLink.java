package dev.yonder.core.link;

import dev.yonder.core.memory.Adapter;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Wraps a backend's link. Whatever that throws, and any count outside the length asked for, becomes an {@link IOException}, which
 * means a broken link. So the rest of the core trusts a link's counts.
 */
public final class GuardedLink implements Link {
    private final Link link;

    GuardedLink(Link link) {
        this.link = link;
    }

    /** Returns a link from an adapter to itself, or null while it is being made. */
    public static @Nullable GuardedLink loopback(Adapter adapter) throws IOException {
        try {
            Link made = adapter.loopback();
            return made == null ? null : new GuardedLink(made);
        } catch (RuntimeException | Error e) {
            throw new IOException(e.toString());
        }
    }

    /** As {@link Link#onKeyProved()}. */
    void passKeyProved() throws IOException {
        try {
            link.onKeyProved();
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
            return checked(link.write(source, offset, length, more), length, "written");
        } catch (RuntimeException | Error e) {
            throw new IOException(e.toString());
        }
    }

    @Override
    public long read(MemorySegment destination, long offset, long length) throws IOException {
        try {
            return checked(link.read(destination, offset, length), length, "read");
        } catch (RuntimeException | Error e) {
            throw new IOException(e.toString());
        }
    }

    private static long checked(long count, long length, String verb) throws IOException {
        if (count < 0 || count > length) {
            throw new IOException("the transport claims to have " + verb + " " + count + " of " + length + " bytes");
        }
        return count;
    }

    @Override
    public boolean park(Runnable onEvent) {
        try {
            return link.park(onEvent);
        } catch (RuntimeException | Error _) {
            return false;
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

    /** Wraps a backend's transfer queue. Whatever that throws comes out of {@link #advance()} as an {@link IOException}. */
    private static final class GuardedTransfers implements TransferQueue {
        private final TransferQueue queue;
        private long added;
        private long completed;
        private @Nullable String failure;

        GuardedTransfers(TransferQueue queue) {
            this.queue = queue;
        }

        @Override
        public long room() {
            try {
                return failure == null ? queue.room() : 0;
            } catch (RuntimeException | Error e) {
                failure = e.toString();
                return 0;
            }
        }

        @Override
        public void write(Registration local, long localAddress, long length, long key, long remoteAddress) {
            try {
                queue.write(local, localAddress, length, key, remoteAddress);
                added++;
            } catch (RuntimeException | Error e) {
                failure = e.toString();
            }
        }

        @Override
        public void read(Registration local, long localAddress, long length, long key, long remoteAddress) {
            try {
                queue.read(local, localAddress, length, key, remoteAddress);
                added++;
            } catch (RuntimeException | Error e) {
                failure = e.toString();
            }
        }

        @Override
        public void fetchAndAdd(Registration local, long localAddress, long key, long remoteAddress, long operand) {
            try {
                queue.fetchAndAdd(local, localAddress, key, remoteAddress, operand);
                added++;
            } catch (RuntimeException | Error e) {
                failure = e.toString();
            }
        }

        @Override
        public void compareAndSwap(
                Registration local, long localAddress, long key, long remoteAddress, long expected, long value) {
            try {
                queue.compareAndSwap(local, localAddress, key, remoteAddress, expected, value);
                added++;
            } catch (RuntimeException | Error e) {
                failure = e.toString();
            }
        }

        @Override
        public void advance() throws IOException {
            try {
                queue.advance();
            } catch (RuntimeException | Error e) {
                failure = e.toString();
            }
            if (failure != null) {
                throw new IOException(failure);
            }
        }

        @Override
        public long completed() {
            try {
                completed = Math.clamp(queue.completed(), completed, added);
            } catch (RuntimeException | Error e) {
                failure = e.toString();
            }
            return completed;
        }

        @Override
        public long writesStored() {
            try {
                return queue.writesStored();
            } catch (RuntimeException | Error _) {
                return -1;
            }
        }
    }
}
