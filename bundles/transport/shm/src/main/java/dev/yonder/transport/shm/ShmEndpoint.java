package dev.yonder.transport.shm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.linux.Epoll;
import dev.yonder.linux.Sockets;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Listens on a Unix socket with a random abstract name, which only this host's ranks can find. */
final class ShmEndpoint implements Endpoint {
    final Sockets sockets = new Sockets();
    final MemorySegment scratch = Arena.ofAuto().allocate(64, 8);
    private final byte[] name = ("yonder-" + java.util.UUID.randomUUID()).getBytes(UTF_8);
    private final Epoll ready = new Epoll();
    private final Map<Integer, ShmLink> links = new HashMap<>();
    private final int listener;
    private boolean acceptable;

    ShmEndpoint() throws IOException {
        try {
            listener = watch(sockets.listen(Sockets.abstractAddress(name)));
        } catch (IOException e) {
            ready.close();
            throw e;
        }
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

    @Override
    public byte[] address() {
        return name.clone();
    }

    @Override
    public Link connect(byte[] remote) throws IOException {
        ShmLink link;
        try {
            link = adopt(sockets.connect(Sockets.abstractAddress(remote)));
        } catch (IOException e) {
            throw new IOException("the peer is not listening on this host (" + e.getMessage() + ")", e);
        }
        try {
            link.offerRings();
            return link;
        } catch (IOException e) {
            link.close();
            throw e;
        }
    }

    @Override
    public @Nullable Link accept() throws IOException {
        int socket = acceptable ? sockets.accept(listener) : -1;
        acceptable = socket >= 0;
        return acceptable ? adopt(socket) : null;
    }

    private ShmLink adopt(int socket) throws IOException {
        ShmLink link = new ShmLink(this, watch(socket));
        links.put(socket, link);
        return link;
    }

    void forget(int socket) {
        links.remove(socket);
        ready.remove(socket);
        sockets.close(socket);
    }

    @Override
    public void poll(boolean thorough) {
        for (int i = thorough ? ready.await(0) - 1 : -1; i >= 0; i--) {
            int socket = ready.ready(i);
            if (socket == listener) {
                acceptable = true;
            } else {
                Objects.requireNonNull(links.get(socket)).readSocket();
            }
        }
    }

    @Override
    public int descriptor() {
        return ready.descriptor();
    }

    @Override
    public boolean arm() {
        boolean quiet = true;
        for (ShmLink link : links.values()) {
            quiet &= link.arm();
        }
        return quiet;
    }

    @Override
    public void disarm() {
        links.values().forEach(ShmLink::disarm);
    }

    @Override
    public void close() {
        sockets.close(listener);
        ready.close();
    }
}
