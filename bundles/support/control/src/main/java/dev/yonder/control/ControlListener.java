package dev.yonder.control;

import dev.yonder.settings.Encryption;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/** Accepts control connections, and gives each that proves the key to a handler on a thread of its own. */
public final class ControlListener implements Closeable {
    /** Past this many connections that have not yet proved the key, the oldest is dropped. */
    private static final int MAX_UNPROVED = 256;

    /** How long a connection is kept from that under TLS, which takes CPU time. Otherwise none of a crowd of callers would finish. */
    public static final long LEAST_TLS_NS = 2_000_000_000;

    private static final long PAUSE_NS = 10_000_000;

    private final ServerSocket server;
    private final JobKey key;
    private final boolean asksForTls;
    private final Duration timeout;
    private final Handler handler;
    private final Set<Socket> open = ConcurrentHashMap.newKeySet();
    private final Queue<Caller> unproved = new ConcurrentLinkedQueue<>();

    private record Caller(Socket socket, long sinceNs) {}

    /** Serves one connection, which is closed when it returns. */
    public interface Handler {
        void serve(ControlChannel channel) throws IOException;
    }

    /** Listens at once. The timeout bounds each read of the proof. */
    public ControlListener(
            InetSocketAddress address, JobKey key, Encryption encryption, Duration timeout, Handler handler)
            throws IOException {
        this.key = key;
        this.timeout = timeout;
        this.handler = handler;
        server = new ServerSocket(address.getPort(), 4096, address.getAddress());
        asksForTls = encryption.asksForTls(server.getInetAddress().isLoopbackAddress());
        Thread.ofPlatform().daemon().name("yonder-control").start(this::acceptAll);
    }

    public InetSocketAddress address() {
        return new InetSocketAddress(server.getInetAddress(), server.getLocalPort());
    }

    private void acceptAll() {
        while (!server.isClosed()) {
            try {
                Socket socket = server.accept();
                open.add(socket);
                makeRoom();
                Caller caller = new Caller(socket, System.nanoTime());
                unproved.add(caller);
                if (server.isClosed()) {
                    drop(socket);
                }
                Thread.ofPlatform().daemon().name("yonder-control-connection").start(() -> serve(caller));
            } catch (IOException _) {
                // Closed, or out of descriptors for now.
                LockSupport.parkNanos(PAUSE_NS);
            }
        }
    }

    private void makeRoom() {
        for (Caller oldest = unproved.peek();
                oldest != null && unproved.size() >= MAX_UNPROVED;
                oldest = unproved.peek()) {
            if (asksForTls && System.nanoTime() - oldest.sinceNs < LEAST_TLS_NS) {
                LockSupport.parkNanos(PAUSE_NS);
            } else if (unproved.remove(oldest)) {
                drop(oldest.socket);
            }
        }
    }

    private void serve(Caller caller) {
        Socket socket = caller.socket;
        try (socket) {
            ControlChannel channel = ControlChannel.prove(socket, key, false, asksForTls, timeout);
            unproved.remove(caller);
            channel.setTimeout(Duration.ZERO);
            handler.serve(channel);
        } catch (IOException _) {
            // A stranger or a client that went away costs only its own connection.
        } finally {
            unproved.remove(caller);
            open.remove(socket);
        }
    }

    @Override
    public void close() {
        drop(server);
        open.forEach(ControlListener::drop);
    }

    private static void drop(Closeable socket) {
        try (socket) {
            // Closing is all there is to do.
        } catch (IOException _) {
            // The descriptor is released either way.
        }
    }
}
