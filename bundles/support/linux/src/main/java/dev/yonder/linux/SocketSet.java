package dev.yonder.linux;

import java.io.IOException;

/** A listener and the connections of its endpoint, all watched by the caller's {@link Epoll}. One thread at a time. */
public final class SocketSet implements AutoCloseable {
    private final Sockets sockets;
    private final Epoll ready;
    private final int listener;
    private boolean called;

    public SocketSet(Sockets sockets, Epoll ready, byte[] address) throws IOException {
        this.sockets = sockets;
        this.ready = ready;
        listener = watch(sockets.listen(address));
    }

    /** Returns the port of a TCP listener. */
    public int port() throws IOException {
        return sockets.localPort(listener);
    }

    /** Takes a descriptor that is ready, and says whether it was the listener. */
    public boolean noticeCall(int descriptor) {
        called |= descriptor == listener;
        return descriptor == listener;
    }

    /** Returns a new connection, or -1 if none waits. Makes no system call until {@link #noticeCall} has seen one. */
    public int accept() throws IOException {
        int socket = called ? sockets.accept(listener) : -1;
        called = socket >= 0;
        return called ? watch(socket) : -1;
    }

    /** Starts to connect. A later failure comes from a send or receive. */
    public int connect(byte[] address) throws IOException {
        return watch(sockets.connect(address));
    }

    /** Closes a connection. */
    public void drop(int socket) {
        ready.remove(socket);
        sockets.close(socket);
    }

    /** Closes the listener. The connections and the epoll set stay the caller's to close. */
    @Override
    public void close() {
        sockets.close(listener);
    }

    private int watch(int socket) throws IOException {
        try {
            ready.add(socket);
            return socket;
        } catch (IOException e) {
            sockets.close(socket);
            throw e;
        }
    }
}
