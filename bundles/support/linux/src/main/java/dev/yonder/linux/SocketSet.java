package dev.yonder.linux;

import java.io.IOException;

/** An endpoint's listener and connections, and the {@link Epoll} that watches them. One thread at a time. */
public final class SocketSet implements AutoCloseable {
    public final Sockets sockets = new Sockets();
    public final Epoll epoll = new Epoll();
    private final byte[] address;
    private int listener = -1;
    private boolean connectionPending;

    /** Starts to listen. */
    public SocketSet(byte[] bindAddress) throws IOException {
        try {
            listener = watch(sockets.listen(bindAddress));
            address = sockets.localAddress(listener);
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    /** Returns the listener's address, with the port that the kernel chose. */
    public byte[] address() {
        return address.clone();
    }

    /** Returns whether a ready descriptor is the listener. If it is, the next {@link #accept} tries it. */
    public boolean checkListener(int descriptor) {
        connectionPending |= descriptor == listener;
        return descriptor == listener;
    }

    /** Returns a new connection, or -1 if none waits. Makes a system call only after {@link #checkListener}. */
    public int accept() throws IOException {
        int socket = connectionPending ? sockets.accept(listener) : -1;
        connectionPending = socket >= 0;
        return connectionPending ? watch(socket) : -1;
    }

    /** Starts to connect. A later failure comes from a send or receive. */
    public int connect(byte[] address) throws IOException {
        return watch(sockets.connect(address));
    }

    /** Closes a connection. */
    public void drop(int socket) {
        epoll.remove(socket);
        sockets.close(socket);
    }

    /** Closes the listener and the epoll set. The caller closes the connections first. */
    @Override
    public void close() {
        sockets.close(listener);
        epoll.close();
    }

    private int watch(int socket) throws IOException {
        try {
            epoll.add(socket);
            return socket;
        } catch (IOException e) {
            sockets.close(socket);
            throw e;
        }
    }
}
