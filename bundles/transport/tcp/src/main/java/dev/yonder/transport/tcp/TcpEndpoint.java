package dev.yonder.transport.tcp;

import dev.yonder.linux.Epoll;
import dev.yonder.linux.SocketSet;
import dev.yonder.linux.Sockets;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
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

    private int linkCount;

    TcpEndpoint(InetAddress host) throws IOException {
        loopback = host.isLoopbackAddress();
        connections = new SocketSet(Sockets.address(host, 0));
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
        if (thorough || linkCount > MAX_LINKS_WITHOUT_EPOLL) {
            for (int i = ready.await(0) - 1; i >= 0; i--) {
                int socket = ready.ready(i);
                if (!connections.checkListener(socket)) {
                    readable.set(socket);
                }
            }
        }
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
        public void close() {
            connections.drop(socket);
            linkCount--;
        }
    }
}
