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
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A port of an adapter, its links, and the TCP listener at which they are set up. */
final class VerbsEndpoint implements Endpoint, RdmaDevice {
    final Sockets sockets;
    final Epoll ready;
    final Connector connector;
    private final ProtectionDomain domain;
    private final DeviceWatch watch;
    private final Runnable onLoss;
    private final CompletionChannel channel;
    private final SocketSet setUp;
    private final Map<Integer, VerbsLink> bySocket = new HashMap<>();

    /** The links whose peers have proved the key, until they are up or closed. */
    private final List<VerbsLink> connecting = new ArrayList<>();

    private final List<ReliableConnection> connections = new ArrayList<>();

    /** Undoes what the constructor has done, newest first. */
    private final Deque<Runnable> closers = new ArrayDeque<>();

    private Connector.@Nullable Step loopback;
    private Optional<String> failure = Optional.empty();

    /**
     * Takes ownership of the port's adapter.
     *
     * @param onLoss is run if the adapter goes
     */
    VerbsEndpoint(Port port, VerbsSettings settings, BackendContext context, Runnable onLoss) throws IOException {
        this.onLoss = onLoss;
        closers.push(port.device::close);
        try {
            domain = new ProtectionDomain(port, settings, context.bindAddress());
            closers.push(domain::close);
            watch = new DeviceWatch(domain);
            channel = new CompletionChannel(domain.device);
            closers.push(channel::close);
            connector = new Connector(domain, channel);
            closers.push(connector::close);
            setUp = SocketSet.tcp(context.bindAddress(), context.ports());
            closers.push(setUp::close);
            sockets = setUp.sockets;
            ready = setUp.epoll;
            ready.add(channel.descriptor);
            ready.add(watch.descriptor);
            ready.add(connector.doorbell.descriptor());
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
        return newLink(setUp.connect(Sockets.requireTcpAddress(remote)), true);
    }

    @Override
    public @Nullable Link accept() throws IOException {
        int socket = setUp.accept();
        return socket >= 0 ? newLink(socket, false) : null;
    }

    private VerbsLink newLink(int socket, boolean connectingSide) {
        sockets.setNoDelay(socket);
        VerbsLink link = new VerbsLink(this, socket, connectingSide);
        bySocket.put(socket, link);
        return link;
    }

    void onConnecting(VerbsLink link) {
        connecting.add(link);
    }

    void forget(int socket) {
        connecting.remove(bySocket.remove(socket));
        setUp.drop(socket);
    }

    /** Arms a connection from now on, until it closes. */
    void adopt(ReliableConnection connection) {
        connections.add(connection);
        connection.onClose(connections::remove);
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
            } else if (descriptor == watch.descriptor) {
                takeDeviceEvents();
            } else if (descriptor == connector.doorbell.descriptor()) {
                connector.doorbell.clear();
                connecting.forEach(VerbsLink::advance);
            } else if (!setUp.checkListener(descriptor)) {
                Objects.requireNonNull(bySocket.get(descriptor)).advance();
            }
        }
        if (!connecting.isEmpty()) {
            connecting.removeIf(VerbsLink::isUp);
        }
    }

    private void takeDeviceEvents() {
        if (watch.takeEvents()) {
            String why = domain.device.name + " has been removed or reset";
            ready.remove(watch.descriptor);
            ready.remove(channel.descriptor);
            connections.forEach(connection -> connection.fail(why));
            lose(why);
        }
    }

    private void lose(String why) {
        onLoss.run();
        failure = Optional.of(why);
    }

    @Override
    public Optional<String> failure() {
        if (failure.isEmpty() && watch.isBeingRemoved()) {
            lose(domain.device.name + " is being removed");
        }
        return failure;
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
    public @Nullable Link loopback() throws IOException {
        Connector.Step step = loopback != null ? loopback : connector.makeLoopback();
        loopback = null;
        ReliableConnection connection = step.take();
        if (connection == null) {
            loopback = step;
        } else {
            adopt(connection);
        }
        return connection;
    }

    @Override
    public void close() {
        if (loopback != null) {
            loopback.abandon();
            loopback = null;
        }
        closers.forEach(Runnable::run);
        closers.clear();
    }
}
