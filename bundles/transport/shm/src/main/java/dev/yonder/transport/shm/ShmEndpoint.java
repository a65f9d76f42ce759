package dev.yonder.transport.shm;

import dev.yonder.linux.SocketSet;
import dev.yonder.linux.Sockets;
import dev.yonder.linux.UnixSockets;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Listens on a Unix socket with a random name, which only this host's processes can find. */
final class ShmEndpoint implements Endpoint {
    private static final int NAME_BYTES = 2 * Long.BYTES;

    /** While links are parked, their doorbells are checked once in so many polls. */
    private static final int POLLS_PER_CHECK = 32;

    final Sockets sockets;
    final UnixSockets unix;
    final MemorySegment scratch = Arena.ofAuto().allocate(64, 8);
    private final UUID name = UUID.randomUUID();
    private final Map<Integer, ShmLink> links = new HashMap<>();
    /** The links that are not parked. */
    private final List<ShmLink> awake = new ArrayList<>();

    private final SocketSet connections;

    private int polls;

    /** Takes the folder through which other network namespaces reach it, if there is one. */
    ShmEndpoint(@Nullable Path folder) throws IOException {
        unix = new UnixSockets(false, folder);
        connections = unix.listen(name);
        sockets = connections.sockets;
    }

    @Override
    public byte[] address() {
        return ByteBuffer.allocate(NAME_BYTES)
                .putLong(name.getMostSignificantBits())
                .putLong(name.getLeastSignificantBits())
                .array();
    }

    @Override
    public Link connect(byte[] remote) throws IOException {
        if (remote.length != NAME_BYTES) {
            throw new IOException(
                    "an shm address has " + NAME_BYTES + " bytes, but the peer's has " + remote.length + " bytes");
        }
        ByteBuffer words = ByteBuffer.wrap(remote);
        ShmLink link;
        try {
            link = adopt(connections.watch(unix.connect(new UUID(words.getLong(), words.getLong()))));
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
        awake.add(link);
        return link;
    }

    void setParked(ShmLink link, boolean parked) {
        if (parked) {
            awake.remove(link);
        } else {
            awake.add(link);
        }
    }

    void forget(int socket) {
        awake.remove(links.remove(socket));
        connections.drop(socket);
    }

    @Override
    public void poll(boolean thorough) {
        boolean check = thorough || (awake.size() < links.size() && ++polls % POLLS_PER_CHECK == 0);
        for (int i = check ? connections.epoll.await(0) - 1 : -1; i >= 0; i--) {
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
        for (int i = 0; i < awake.size(); i++) {
            idle &= awake.get(i).arm();
        }
        return idle;
    }

    @Override
    public void disarm() {
        awake.forEach(ShmLink::disarm);
    }

    @Override
    public void close() {
        connections.close();
    }
}
