package dev.yonder.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.settings.Encryption;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * A blocking TCP connection whose ends have proved the job key, under TLS if either has asked. It carries lists of strings. One thread may send while
 * another receives.
 */
public final class ControlChannel implements Closeable {
    /** The most that one list may hold, counting four bytes for each string. */
    public static final int MAX_MESSAGE_BYTES = 64 << 20;

    /** The largest jar that may be installed. In Base64 it fits one list. */
    public static final int MAX_JAR_BYTES = 32 << 20;

    private static final int DIAL_MS = 1000;

    private final Socket socket;
    private final DataInputStream in;
    private final DataOutputStream out;

    /** The carrier is the socket itself, or TLS on it. Only the socket is closed, which never waits for a writer. */
    private ControlChannel(Socket socket, Socket carrier) throws IOException {
        this.socket = socket;
        in = new DataInputStream(new BufferedInputStream(carrier.getInputStream()));
        out = new DataOutputStream(new BufferedOutputStream(carrier.getOutputStream()));
    }

    /** Connects and proves the key. The timeout bounds the connection and, until it is changed, each read. */
    public static ControlChannel connect(InetSocketAddress address, JobKey key, Encryption encryption, Duration timeout)
            throws IOException {
        Socket socket = dial(address, timeout);
        try {
            return prove(
                    socket,
                    key,
                    true,
                    encryption.asksForTls(socket.getInetAddress().isLoopbackAddress()),
                    timeout);
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
    }

    /** Starts afresh each second. The kernel would wait twice as long each time, and so miss a link that has healed. */
    private static Socket dial(InetSocketAddress address, Duration timeout) throws IOException {
        long startNs = System.nanoTime();
        while (true) {
            int leftMs = millis(timeout.minusNanos(System.nanoTime() - startNs));
            Socket socket = new Socket(java.net.Proxy.NO_PROXY);
            try {
                socket.connect(address, Math.min(leftMs, DIAL_MS));
                return socket;
            } catch (IOException | RuntimeException e) {
                socket.close();
                if (!(e instanceof SocketTimeoutException) || leftMs <= DIAL_MS) {
                    throw e;
                }
            }
        }
    }

    static ControlChannel prove(Socket socket, JobKey key, boolean dialler, boolean asksForTls, Duration timeout)
            throws IOException {
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(millis(timeout));
        Handshake handshake = new Handshake(key, dialler, asksForTls);
        socket.getOutputStream().write(handshake.greeting());
        // Unbuffered, since the bytes after the greeting may be TLS's.
        boolean encrypted = handshake.takeGreeting(read(socket.getInputStream(), Handshake.GREETING_BYTES));
        ControlChannel channel = new ControlChannel(socket, encrypted ? Tls.start(socket, dialler, handshake) : socket);
        if (dialler) {
            channel.write(handshake.proof());
            handshake.checkProof(read(channel.in, Handshake.PROOF_BYTES));
            return channel;
        }
        try {
            handshake.checkProof(read(channel.in, Handshake.PROOF_BYTES));
        } catch (ProtocolException e) {
            channel.write(Handshake.refusal());
            throw e;
        }
        channel.write(handshake.proof());
        return channel;
    }

    /** Bounds each later read; zero means no bound. */
    public void setTimeout(Duration timeout) throws IOException {
        socket.setSoTimeout(timeout.isZero() ? 0 : millis(timeout));
    }

    public void send(List<String> words) throws IOException {
        List<byte[]> encoded = words.stream().map(word -> word.getBytes(UTF_8)).toList();
        long total = encoded.stream().mapToLong(word -> word.length + 4L).sum();
        if (total > MAX_MESSAGE_BYTES) {
            throw new ProtocolException(
                    "a control message of " + total + " bytes is past the limit of " + MAX_MESSAGE_BYTES);
        }
        out.writeInt((int) total);
        for (byte[] word : encoded) {
            out.writeInt(word.length);
            out.write(word);
        }
        out.flush();
    }

    /** Receives one list; throws {@link EOFException} once the other end has closed. */
    public List<String> receive() throws IOException {
        List<String> words = new ArrayList<>();
        int left = in.readInt();
        if (left < 0 || left > MAX_MESSAGE_BYTES) {
            throw new ProtocolException(
                    "a control message of " + left + " bytes is past the limit of " + MAX_MESSAGE_BYTES);
        }
        while (left > 0) {
            int length = in.readInt();
            if (length < 0 || length > left - 4) {
                throw new ProtocolException("a string of " + length + " bytes overruns its control message");
            }
            words.add(new String(read(in, length), UTF_8));
            left -= length + 4;
        }
        return words;
    }

    /** Sends a request and returns the words after the answer's {@code ok}; any other answer is thrown as its text. */
    public List<String> ask(List<String> request) throws IOException {
        send(request);
        List<String> answer = receive();
        if (answer.isEmpty() || !answer.getFirst().equals("ok")) {
            throw new RefusedException(answer.isEmpty() ? "an empty answer" : answer.getLast());
        }
        return answer.subList(1, answer.size());
    }

    /** Answers a request with success. */
    public void answer(List<String> words) throws IOException {
        send(Stream.concat(Stream.of("ok"), words.stream()).toList());
    }

    /** Answers a request with a refusal. */
    public void refuse(String reason) throws IOException {
        send(List.of("error", reason));
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    private void write(byte[] bytes) throws IOException {
        out.write(bytes);
        out.flush();
    }

    private static byte[] read(InputStream in, int length) throws IOException {
        byte[] bytes = in.readNBytes(length);
        if (bytes.length < length) {
            throw new EOFException("the other end closed the connection");
        }
        return bytes;
    }

    private static int millis(Duration timeout) {
        return Math.clamp(TimeUnit.MILLISECONDS.convert(timeout), 1, Integer.MAX_VALUE);
    }

    /** The other end understood a request and refused it. */
    public static final class RefusedException extends IOException {
        private static final long serialVersionUID = 1;

        RefusedException(String reason) {
            super(reason);
        }
    }
}
