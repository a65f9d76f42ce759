package dev.yonder.transport.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A reliable connection to a peer, and the TCP socket over which it is set up: the connecting side sends its {@link
 * Hello}, the accepting side answers with its own, and the connecting side sends one byte once it can receive. The
 * socket then carries nothing. It stays open because its end is the only prompt sign that the peer has closed the link
 * or died.
 */
final class VerbsLink implements Link {
    private enum Step {
        HELLO,
        READY,
        UP,
        BROKEN
    }

    private final VerbsEndpoint endpoint;
    private final int socket;
    private final boolean connectingSide;
    private final MemorySegment input = Arena.ofAuto().allocate(Hello.BYTES);
    private MemorySegment output = MemorySegment.NULL;
    private long received;
    private Step step = Step.HELLO;
    private @Nullable ReliableConnection connection;
    private String failure = "";

    VerbsLink(VerbsEndpoint endpoint, int socket, boolean connectingSide) {
        this.endpoint = endpoint;
        this.socket = socket;
        this.connectingSide = connectingSide;
    }

    /** Called on the connecting side. The accepting side makes its queue pair only after it has received a hello. */
    void start() throws IOException {
        connection = endpoint.newConnection();
        send(connection.pair.hello.encode());
    }

    boolean isConnecting() {
        return step == Step.HELLO || step == Step.READY;
    }

    /** Advances the set-up as far as it can without blocking. */
    void onSocketReady() {
        try {
            flush();
            while (step != Step.BROKEN && receive(step == Step.HELLO ? Hello.BYTES : 1)) {
                onSetUpMessage();
            }
        } catch (IOException e) {
            failure = String.valueOf(e.getMessage());
            if (connection != null && step == Step.UP) {
                connection.fail(failure);
                failure = "";
            }
            step = Step.BROKEN;
            endpoint.ready.remove(socket);
        }
    }

    private void onSetUpMessage() throws IOException {
        if (step == Step.UP) {
            throw new IOException("the peer sent more than the set-up of a connection");
        }
        if (step == Step.READY) {
            step = Step.UP;
            return;
        }
        Hello theirs = Hello.decode(input.toArray(JAVA_BYTE));
        if (connection == null) {
            connection = endpoint.newConnection();
        }
        connection.pair.connect(theirs);
        send(connectingSide ? new byte[1] : connection.pair.hello.encode());
        step = connectingSide ? Step.UP : Step.READY;
    }

    private boolean receive(long length) throws IOException {
        received += endpoint.sockets.receive(socket, input, received, length - received);
        boolean whole = received == length;
        received = whole ? 0 : received;
        return whole;
    }

    private void send(byte[] part) throws IOException {
        output = Arena.ofAuto().allocateFrom(JAVA_BYTE, part);
        flush();
    }

    private void flush() throws IOException {
        if (output.byteSize() > 0) {
            output = output.asSlice(endpoint.sockets.send(socket, output, 0, output.byteSize(), false));
            endpoint.ready.watchWritable(socket, output.byteSize() > 0);
        }
    }

    /** The core must not sleep while this is true. */
    boolean setUpFailed() {
        return !failure.isEmpty();
    }

    /** Returns null until it is set up. */
    private @Nullable ReliableConnection connected() throws IOException {
        if (setUpFailed()) {
            throw new IOException(failure);
        }
        return isConnecting() ? null : connection;
    }

    @Override
    public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
        ReliableConnection open = connected();
        return open == null ? 0 : open.write(source, offset, length, more);
    }

    @Override
    public long read(MemorySegment destination, long offset, long length) throws IOException {
        ReliableConnection open = connected();
        return open == null ? 0 : open.read(destination, offset, length);
    }

    @Override
    public TransferQueue openTransfers() throws IOException {
        return Objects.requireNonNull(connected(), "the link is still being set up")
                .openTransfers();
    }

    @Override
    public void close() {
        if (connection != null) {
            connection.close(() -> {
                onSocketReady();
                return step != Step.UP;
            });
        }
        endpoint.forget(socket);
    }
}
