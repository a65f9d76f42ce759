package dev.yonder.linux;

import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An endpoint's listeners and connections, and the {@link Epoll} that watches them. One thread at a time. */
public final class SocketSet implements AutoCloseable {
    public final Sockets sockets = new Sockets();
    public final Epoll epoll = new Epoll();

    private final List<Integer> listeners = new ArrayList<>();
    private final BitSet isListener = new BitSet();

    /** The listeners that may have a connection waiting. */
    private final BitSet pending = new BitSet();

    private byte[] address = {};
    private @Nullable Path file;

    SocketSet() throws IOException {}

    /** Listens for TCP on the first of the ports that is free. Port 0 lets the kernel choose. */
    public static SocketSet tcp(InetAddress host, IntStream ports) throws IOException {
        SocketSet set = new SocketSet();
        try {
            for (int port : ports.toArray()) {
                try {
                    set.listen(Sockets.address(host, port), Sockets.SOCK_STREAM);
                    set.address = set.sockets.localAddress(set.listeners.getFirst());
                    return set;
                } catch (BindException _) {
                    // The next may be free.
                }
            }
            throw new BindException("no port is free on " + host.getHostAddress() + "; see core.ports");
        } catch (IOException e) {
            set.close();
            throw e;
        }
    }

    void listen(byte[] at, int type) throws IOException {
        listeners.add(watch(sockets.listen(at, type)));
        isListener.set(listeners.getLast());
    }

    void deleteOnClose(Path socketFile) {
        file = socketFile;
    }

    /** Returns a TCP listener's address, with its port. */
    public byte[] address() {
        return address.clone();
    }

    /** Returns whether a ready descriptor is a listener. If it is, the next {@link #accept} tries it. */
    public boolean checkListener(int descriptor) {
        if (isListener.get(descriptor)) {
            pending.set(descriptor);
        }
        return isListener.get(descriptor);
    }

    /** Returns a new connection, or -1 if none waits. Makes a system call only after {@link #checkListener}. */
    public int accept() throws IOException {
        for (int listener; (listener = pending.nextSetBit(0)) >= 0; pending.clear(listener)) {
            int socket = sockets.accept(listener);
            if (socket >= 0) {
                return watch(socket);
            }
        }
        return -1;
    }

    /** Starts to connect by TCP. A later failure comes from a send or receive. */
    public int connect(byte[] address) throws IOException {
        return watch(sockets.connect(address, Sockets.SOCK_STREAM));
    }

    /** Adds a connection, or closes it and throws. */
    public int watch(int socket) throws IOException {
        try {
            epoll.add(socket);
            return socket;
        } catch (IOException e) {
            sockets.close(socket);
            throw e;
        }
    }

    /** Closes a connection. */
    public void drop(int socket) {
        epoll.remove(socket);
        sockets.close(socket);
    }

    /** Closes the listeners and the epoll set. The caller closes the connections first. */
    @Override
    public void close() {
        listeners.forEach(sockets::close);
        epoll.close();
        try {
            if (file != null) {
                Files.deleteIfExists(file);
            }
        } catch (IOException _) {
            // The next sweep of the folder takes it.
        }
    }
}
