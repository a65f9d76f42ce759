package dev.yonder.transport.shm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.linux.SocketSet;
import dev.yonder.linux.Sockets;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Listens on a Unix socket with a random abstract name, which only this host's ranks can find. */
final class ShmEndpoint implements Endpoint {
    final Sockets sockets;
    final MemorySegment scratch = Arena.ofAuto().allocate(64, 8);
    private final byte[] name = ("yonder-" + UUID.randomUUID()).getBytes(UTF_8);
    private final Map<Integer, ShmLink> links = new HashMap<>();
    /** The same links, for loops without an iterator. */
    private final List<ShmLink> linkList = new ArrayList<>();

    private final SocketSet connections;

    ShmEndpoint() throws IOException {
        connections = new SocketSet(Sockets.abstractAddress(name));
        sockets = connections.sockets;
    }

    @Override
    public byte[] address() {
        return name.clone();
    }

    @Override
    public Link connect(byte[] remote) throws IOException {
        ShmLink link;
        try {
            link = adopt(connections.connect(Sockets.abstractAddress(remote)));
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
        int socket = connections.accept();
        return socket >= 0 ? adopt(socket) : null;
    }

    private ShmLink adopt(int socket) {
        ShmLink link = new ShmLink(this, socket);
        links.put(socket, link);
        linkList.add(link);
        return link;
    }

    void forget(int socket) {
        linkList.remove(links.remove(socket));
        connections.drop(socket);
    }

    @Override
    public void poll(boolean thorough) {
        for (int i = thorough ? connections.epoll.await(0) - 1 : -1; i >= 0; i--) {
            int socket = connections.epoll.ready(i);
            if (!connections.checkListener(socket)) {
                Objects.requireNonNull(links.get(socket)).readSocket();
            }
        }
    }

    @Override
    public int descriptor() {
        return connections.epoll.descriptor();
    }

    @Override
    public boolean arm() {
        boolean idle = true;
        for (int i = 0; i < linkList.size(); i++) {
            idle &= linkList.get(i).arm();
        }
        return idle;
    }

    @Override
    public void disarm() {
        linkList.forEach(ShmLink::disarm);
    }

    @Override
    public void close() {
        connections.close();
    }
}
