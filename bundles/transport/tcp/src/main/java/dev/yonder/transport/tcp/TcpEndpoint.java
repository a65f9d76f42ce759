package dev.yonder.transport.tcp;

import dev.yonder.linux.Epoll;
import dev.yonder.linux.SocketSet;
import dev.yonder.linux.Sockets;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** A listener and its links. With few links each is simply read; with more, only those that epoll reports. */
final class TcpEndpoint implements Endpoint {
    private static final int MAX_LINKS_WITHOUT_EPOLL = 2;
    /** After so many writes in a row have sent nothing, the next one fetches {@code errno}, which allocates. */
    private static final int MAX_UNCHECKED_WRITES = 4096;

    private final Sockets sockets;
    private final Epoll ready;
    private final boolean loopback;
    private final SocketSet connections;
    /** The sockets that may have something to read. */
    private final BitSet readable = new BitSet();

    /** What to run when a parked link has an event, by socket. */
    private @Nullable Runnable[] parked = {};

    private int parkedCount;
    private int linkCount;

    TcpEndpoint(BackendContext context) throws IOException {
        loopback = context.bindAddress().isLoopbackAddress();
        connections = SocketSet.tcp(context.bindAddress(), context.ports());
        sockets = connections.sockets;
        ready = connections.epoll;
    }

    @Override
    public byte[] address() {
        return connections.address();
    }

    @Override
    public Link connect(byte[] remote) throws IOException {
        return adopt(connections.connect(Sockets.requireTcpAddress(remote)));
    }

    @Override
    public @Nullable Link accept() throws IOException {
        int socket = connections.accept();
        return socket >= 0 ? adopt(socket) : null;
    }

    private Link adopt(int socket) {
        sockets.setNoDelay(socket);
        if (loopback) {
            // Loopback has no congestion, and a default such as BBR would still pace it.
            sockets.setUnpaced(socket);
        }
        linkCount++;
        return new TcpLink(socket);
    }

    @Override
    public void poll(boolean thorough) {
        if (thorough || linkCount > MAX_LINKS_WITHOUT_EPOLL || parkedCount > 0) {
            for (int i = ready.await(0) - 1; i >= 0; i--) {
                int socket = ready.ready(i);
                if (!connections.checkListener(socket)) {
                    readable.set(socket);
                    Runnable onEvent = unpark(socket);
                    if (onEvent != null) {
                        onEvent.run();
                    }
                }
            }
        }
    }

    /** Returns the socket's action, if it was parked. */
    private @Nullable Runnable unpark(int socket) {
        Runnable onEvent = socket < parked.length ? parked[socket] : null;
        if (onEvent != null) {
            parked[socket] = null;
            parkedCount--;
        }
        return onEvent;
    }

    @Override
    public int descriptor() {
        return ready.descriptor();
    }

    /** The descriptor is always armed, and level-triggered. */
    @Override
    public boolean arm() {
        return true;
    }

    @Override
    public void close() {
        connections.close();
    }

    private final class TcpLink implements Link {
        private final int socket;

        private boolean full;
        private int emptyWrites;
        /** Until the first bytes arrive, calls fetch {@code errno}, since it says why the peer cannot be reached. */
        private boolean connected;

        TcpLink(int socket) {
            this.socket = socket;
        }

        @Override
        public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
            unpark(socket);
            long count;
            try {
                count = connected && emptyWrites < MAX_UNCHECKED_WRITES
                        ? sockets.sendQuickly(socket, source, offset, length, more)
                        : sockets.send(socket, source, offset, length, more);
            } catch (IOException e) {
                // The peer's last bytes may still be unread.
                readable.set(socket);
                throw e;
            }
            emptyWrites = count > 0 || emptyWrites == MAX_UNCHECKED_WRITES ? 0 : emptyWrites + 1;
            if (full != (count < length)) {
                full = !full;
                ready.watchWritable(socket, full);
            }
            return count;
        }

        @Override
        public long read(MemorySegment destination, long offset, long length) throws IOException {
            unpark(socket);
            if (!readable.get(socket) && linkCount > MAX_LINKS_WITHOUT_EPOLL) {
                return 0;
            }
            long count = connected
                    ? sockets.receiveQuickly(socket, destination, offset, length)
                    : sockets.receive(socket, destination, offset, length);
            connected |= count > 0;
            readable.set(socket, count == length);
            return count;
        }

        @Override
        public boolean park(Runnable onEvent) {
            if (socket >= parked.length) {
                parked = Arrays.copyOf(parked, 2 * socket + 1);
            }
            parkedCount += parked[socket] == null ? 1 : 0;
            parked[socket] = onEvent;
            return true;
        }

        @Override
        public void close() {
            unpark(socket);
            connections.drop(socket);
            linkCount--;
        }
    }
}
