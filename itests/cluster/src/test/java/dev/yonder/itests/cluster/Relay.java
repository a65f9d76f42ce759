package dev.yonder.itests.cluster;

import dev.yonder.control.Handshake;
import dev.yonder.control.Tls;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;

/**
 * Stands between hosts 0 and 1 of {@link Hosts}, on host 2, and has no key. It passes each port of a range on to the same port
 * of the real host. A file names its {@link Mode}, and a change of that drops all connections. It prints the mode each time that
 * it has tampered.
 */
final class Relay {
    static final int FIRST_PORT = 40_000;
    static final int LAST_PORT = 40_299;
    static final String LISTENING = "listening";

    private static final int TLS_FLAG_AT = 8;

    enum Mode {
        PASS,
        FLIP_BITS,
        CLEAR_THE_FLAG,
        END_TLS
    }

    private interface Work {
        void run() throws IOException;
    }

    private final Set<Socket> open = ConcurrentHashMap.newKeySet();
    private volatile Mode mode = Mode.PASS;

    static void main(String[] args) throws IOException {
        Relay relay = new Relay();
        for (int port = FIRST_PORT; port <= LAST_PORT; port++) {
            relay.listen("10.77.0.3", "10.77.0.1", port);
            relay.listen("10.77.0.4", "10.77.0.2", port);
        }
        IO.println(LISTENING);
        while (true) {
            Mode wanted = Mode.valueOf(Files.readString(Path.of(args[0])));
            if (wanted != relay.mode) {
                relay.mode = wanted;
                for (Socket socket : relay.open) {
                    socket.close();
                }
                IO.println("now " + wanted);
            }
            LockSupport.parkNanos(10_000_000);
        }
    }

    private static void start(Work work) {
        Thread.startVirtualThread(() -> {
            try {
                work.run();
            } catch (IOException _) {
                // An end has dropped the connection.
            }
        });
    }

    private void listen(String own, String real, int port) throws IOException {
        ServerSocket server = new ServerSocket(port, 50, InetAddress.ofLiteral(own));
        start(() -> {
            while (true) {
                Socket caller = server.accept();
                start(() -> serve(caller, new InetSocketAddress(InetAddress.ofLiteral(real), port)));
            }
        });
    }

    private void serve(Socket caller, InetSocketAddress real) throws IOException {
        try (caller;
                Socket called = new Socket(Proxy.NO_PROXY)) {
            open.add(caller);
            Mode chosen = mode;
            called.connect(real);
            caller.setTcpNoDelay(true);
            called.setTcpNoDelay(true);
            passGreeting(caller, called, chosen);
            passGreeting(called, caller, chosen);
            if (chosen == Mode.END_TLS) {
                endTls(caller, called);
                return;
            }
            start(() -> pass(called, caller, chosen));
            pass(caller, called, chosen);
        } finally {
            open.remove(caller);
        }
    }

    private static void passGreeting(Socket from, Socket to, Mode chosen) throws IOException {
        byte[] greeting = from.getInputStream().readNBytes(Handshake.GREETING_BYTES);
        if (chosen == Mode.CLEAR_THE_FLAG && greeting.length > TLS_FLAG_AT) {
            greeting[TLS_FLAG_AT] = 0;
            IO.println(chosen);
        }
        to.getOutputStream().write(greeting);
    }

    private static void pass(Socket from, Socket to, Mode chosen) throws IOException {
        try (from;
                to) {
            byte[] bytes = new byte[1 << 16];
            for (int count; (count = from.getInputStream().read(bytes)) > 0; ) {
                // Only long reads are changed, so that handshakes succeed and the flips hit data.
                if (chosen == Mode.FLIP_BITS
                        && count > 4096
                        && ThreadLocalRandom.current().nextInt(8) == 0) {
                    bytes[count / 2] ^= 1;
                    IO.println(chosen);
                }
                to.getOutputStream().write(bytes, 0, count);
            }
        }
    }

    /** Has a session with each end, passes the dialler's proof on, and reports if the acceptor refuses that. */
    private static void endTls(Socket caller, Socket called) throws IOException {
        Session withCaller = new Session(caller, false);
        Session withCalled = new Session(called, true);
        withCalled.write(withCaller.read());
        ByteBuffer answer = withCalled.read();
        IO.println(answer.equals(ByteBuffer.wrap(Handshake.refusal())) ? Mode.END_TLS : "the proof was accepted");
        withCaller.write(answer);
    }

    private static final class Session {
        private final SSLEngine engine;
        private final InputStream in;
        private final OutputStream out;

        Session(Socket socket, boolean dialler) throws IOException {
            engine = Tls.newEngine(dialler);
            in = socket.getInputStream();
            out = socket.getOutputStream();
            engine.beginHandshake();
            while (engine.getHandshakeStatus() != SSLEngineResult.HandshakeStatus.NOT_HANDSHAKING) {
                switch (engine.getHandshakeStatus()) {
                    case NEED_TASK -> engine.getDelegatedTask().run();
                    case NEED_WRAP -> write(ByteBuffer.allocate(0));
                    default -> read();
                }
            }
        }

        ByteBuffer read() throws IOException {
            ByteBuffer record = ByteBuffer.allocate(1 << 17).put(in.readNBytes(5));
            record.put(in.readNBytes(record.getChar(3))).flip();
            ByteBuffer plain = ByteBuffer.allocate(1 << 15);
            if (engine.unwrap(record, plain).getStatus() != SSLEngineResult.Status.OK) {
                throw new IOException("the connection has ended");
            }
            return plain.flip();
        }

        void write(ByteBuffer plain) throws IOException {
            ByteBuffer record = ByteBuffer.allocate(1 << 15);
            engine.wrap(plain, record);
            out.write(record.array(), 0, record.position());
        }
    }
}
