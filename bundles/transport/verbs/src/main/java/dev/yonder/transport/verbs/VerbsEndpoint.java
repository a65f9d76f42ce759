package dev.yonder.transport.verbs;

import dev.yonder.linux.Epoll;
import dev.yonder.linux.SocketSet;
import dev.yonder.linux.Sockets;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.RdmaDevice;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A port of an adapter, its links, and the TCP listener at which they are set up. */
final class VerbsEndpoint implements Endpoint, RdmaDevice {
    final Sockets sockets;
    final Epoll ready;
    private final ProtectionDomain domain;
    private final CompletionChannel channel;
    private final SocketSet setUp;
    private final Map<Integer, VerbsLink> bySocket = new HashMap<>();
    private final List<VerbsLink> connecting = new ArrayList<>();
    private final List<ReliableConnection> connections = new ArrayList<>();

    /** Undoes what the constructor has done, newest first. */
    private final Deque<Runnable> closers = new ArrayDeque<>();

    /** Takes ownership of the domain. */
    VerbsEndpoint(ProtectionDomain domain, BackendContext context) throws IOException {
        this.domain = domain;
        closers.push(domain::close);
        try {

            channel = new CompletionChannel(domain.device);
            closers.push(channel::close);
            setUp = SocketSet.tcp(context.bindAddress(), context.ports());
            closers.push(setUp::close);
            sockets = setUp.sockets;
            ready = setUp.epoll;
            ready.add(channel.descriptor);
        } catch (IOException e) {
            closers.forEach(Runnable::run);
            throw e;
        }
    }

    @Override
    public byte[] address() {
        return setUp.address();
    }

    @Override
    public Link connect(byte[] remote) throws IOException {
        VerbsLink link = adopt(setUp.connect(Sockets.requireTcpAddress(remote)), true);
        try {
            link.start();
            return link;
        } catch (IOException e) {
            link.close();
            throw e;
        }
    }

    @Override
    public @Nullable Link accept() throws IOException {
        int socket = setUp.accept();
        return socket >= 0 ? adopt(socket, false) : null;
    }

    private VerbsLink adopt(int socket, boolean connectingSide) {
        sockets.setNoDelay(socket);
        VerbsLink link = new VerbsLink(this, socket, connectingSide);
        bySocket.put(socket, link);
        connecting.add(link);
        return link;
    }

    void forget(int socket) {
        connecting.remove(bySocket.remove(socket));
        setUp.drop(socket);
    }

    ReliableConnection newConnection() throws IOException {
        ReliableConnection connection = new ReliableConnection(domain, channel, connections::remove);
        connections.add(connection);
        return connection;
    }

    /** Each link polls its own completion queue when it is read. */
    @Override
    public void poll(boolean thorough) {
        if (!thorough && connecting.isEmpty()) {
            return;
        }
        for (int i = ready.await(0) - 1; i >= 0; i--) {
            int descriptor = ready.ready(i);
            if (descriptor == channel.descriptor) {
                channel.takeEvents();
            } else if (!setUp.checkListener(descriptor)) {
                Objects.requireNonNull(bySocket.get(descriptor)).onSocketReady();
            }
        }
        if (!connecting.isEmpty()) {
            connecting.removeIf(link -> !link.isConnecting() && !link.setUpFailed());
        }
    }

    @Override
    public int descriptor() {
        return ready.descriptor();
    }

    @Override
    public boolean arm() {
        if (!connections.isEmpty()) {
            channel.takeEvents();
        }
        boolean idle = connecting.isEmpty() || connecting.stream().noneMatch(VerbsLink::setUpFailed);
        for (int i = 0; i < connections.size(); i++) {
            idle &= connections.get(i).arm();
        }
        return idle;
    }

    @Override
    public RdmaDevice device() {
        return this;
    }

    @Override
    public Registration register(MemorySegment memory, Access access) throws IOException {
        return domain.register(memory, access);
    }

    /** Virtual functions may share a GUID of zero, but not a name. */
    @Override
    public OptionalLong atomicsDomain() {
        Device device = domain.device;
        return device.hasAtomics ? OptionalLong.of(device.guid ^ device.name.hashCode()) : OptionalLong.empty();
    }

    @Override
    public Link loopback() throws IOException {
        ReliableConnection connection = newConnection();
        try {
            connection.pair.connect(connection.pair.hello);
            return connection;
        } catch (IOException e) {
            connection.close();
            throw e;
        }
    }

    @Override
    public void close() {
        closers.forEach(Runnable::run);
        closers.clear();
    }
}
