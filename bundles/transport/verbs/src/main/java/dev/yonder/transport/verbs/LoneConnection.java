package dev.yonder.transport.verbs;

import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.Deque;

/** A queue pair outside any endpoint, with which one thread examines a port. */
final class LoneConnection implements AutoCloseable {
    final ReliableConnection connection;
    private final Deque<Runnable> closers = new ArrayDeque<>();

    LoneConnection(Port port, VerbsSettings settings, InetAddress jobAddress) throws IOException {
        try {
            ProtectionDomain domain = new ProtectionDomain(port, settings, jobAddress);
            closers.push(domain::close);
            CompletionChannel channel = new CompletionChannel(port.device);
            closers.push(channel::close);
            connection = new ReliableConnection(domain, channel);
            closers.push(connection::destroy);
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    @Override
    public void close() {
        closers.forEach(Runnable::run);
    }
}
