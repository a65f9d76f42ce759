package dev.yonder.transport.tcp;

import dev.yonder.linux.Epoll;
import dev.yonder.linux.Sockets;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** A listener and its links. With few links each is simply read; with more, epoll says which are worth it. */
final class TcpEndpoint implements Endpoint {
    private static final int READ_BLINDLY_UP_TO = 2;

    private final Sockets sockets = new Sockets();
    private final Epoll ready = new Epoll();
    private final boolean loopback;
    private final int listener;
    private final byte[] address;
    /** The sockets, the listener among them, that may have something to take. */
    private final BitSet readable = new BitSet();

    private int linkCount;

    TcpEndpoint(InetAddress host) throws IOException {
        loopback = host.isLoopbackAddress();
        int socket = -1;
        try {
            socket = sockets.listen(Sockets.address(host, 0));
            address = Sockets.address(host, sockets.localPort(socket));
            ready.add(socket);
            listener = socket;
        } catch (IOException e) {
            sockets.close(socket);
            ready.close();
            throw e;
        }
    }

    @Override
    public byte[] address() {
        return address.clone();
    }

    @Override
    public Link connect(byte[] remote) throws IOException {
        if (remote.length != 16 && remote.length != 28) {
            throw new IOException("an address of " + remote.length + " bytes is not TCP's");
        }
        return adopt(sockets.connect(remote));
    }

    @Override
    public @Nullable Link accept() throws IOException {
        int socket = readable.get(listener) ? sockets.accept(listener) : -1;
        readable.set(listener, socket >= 0);
        return socket >= 0 ? adopt(socket) : null;
    }

    private Link adopt(int socket) throws IOException {
        try {
            ready.add(socket);
        } catch (IOException e) {
            sockets.close(socket);
            throw e;
        }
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
        if (thorough || linkCount > READ_BLINDLY_UP_TO) {
            for (int i = ready.await(0) - 1; i >= 0; i--) {
                readable.set(ready.ready(i));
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
        sockets.close(listener);
        ready.close();
    }

    private final class TcpLink implements Link {
        private final int socket;

        private boolean full;
        /** Until bytes have come, errors are taken in full, since they say why the peer cannot be reached. */
        private boolean connected;

        TcpLink(int socket) {
            this.socket = socket;
        }

        @Override
        public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
            long count;
            try {
                count = connected
                        ? sockets.sendQuickly(socket, source, offset, length, more)
                        : sockets.send(socket, source, offset, length, more);
            } catch (IOException e) {
                // The peer's last words may still be there.
                readable.set(socket);
                throw e;
            }
            if (full != (count < length)) {
                full = !full;
                ready.watchWritable(socket, full);
            }
            return count;
        }

        @Override
        public long read(MemorySegment destination, long offset, long length) throws IOException {
            if (!readable.get(socket) && linkCount > READ_BLINDLY_UP_TO) {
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
            ready.remove(socket);
            sockets.close(socket);
            linkCount--;
        }
    }
}
