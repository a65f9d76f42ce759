package dev.yonder.itests.faults;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.Handshake;
import dev.yonder.control.JobKey;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.settings.Encryption;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Callers that are not of the job, at one of the job's own loopback ports. */
final class Strangers implements AutoCloseable {
    private final List<Socket> calls = new ArrayList<>();

    /** Calls with a wrong key, another version, garbage, a huge length and input that stops short. */
    void callBadly(int port) {
        assertThrows(
                IOException.class,
                () -> ControlChannel.connect(address(port), JobKey.random(), Encryption.REMOTE, Await.DEADLINE)
                        .close());
        byte[] greeting = new Handshake(JobKey.random(), true, false).greeting();
        byte[] noise = Bytes.random(port, 20_000).toArray(JAVA_BYTE);
        byte[] otherVersion = ByteBuffer.wrap(greeting.clone())
                .putInt(Integer.BYTES, Handshake.WIRE_VERSION + 1)
                .array();
        byte[] hugeLength =
                ByteBuffer.allocate(64).putInt(Integer.MAX_VALUE).putInt(-1).array();
        call(port, false, greeting, noise);
        call(port, false, otherVersion);
        call(port, false, noise);
        call(port, false, hugeLength);
        call(port, true);
        call(port, true, Arrays.copyOf(greeting, 5));
        call(port, true, greeting, Arrays.copyOf(noise, Handshake.PROOF_BYTES - 1));
        call(port, false, greeting);
    }

    void callSilently(int port, int count) {
        for (int i = 0; i < count; i++) {
            call(port, false);
        }
    }

    private static InetSocketAddress address(int port) {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    }

    private void call(int port, boolean thenHangUp, byte[]... words) {
        Socket socket = new Socket(Proxy.NO_PROXY);
        calls.add(socket);
        try {
            socket.connect(address(port));
            socket.setSoTimeout((int) Await.DEADLINE.toMillis());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        try {
            for (byte[] word : words) {
                socket.getOutputStream().write(word);
            }
            if (thenHangUp) {
                socket.shutdownOutput();
            }
        } catch (IOException _) {
            // Dropped already.
        }
    }

    /** Fails unless the job ends every call, having sent no more than its half of the key exchange. */
    void awaitAllDropped() {
        for (Socket socket : calls) {
            try {
                int told = socket.getInputStream().readAllBytes().length;
                assertTrue(
                        told <= Handshake.GREETING_BYTES + Handshake.PROOF_BYTES,
                        "a stranger was sent " + told + " bytes");
            } catch (SocketException _) {
                // A reset ends the call too.
            } catch (IOException e) {
                throw new AssertionError(
                        "call " + calls.indexOf(socket) + ", to port " + socket.getPort() + ", is still open", e);
            }
        }
    }

    @Override
    public void close() {
        for (Socket socket : calls) {
            try {
                socket.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
