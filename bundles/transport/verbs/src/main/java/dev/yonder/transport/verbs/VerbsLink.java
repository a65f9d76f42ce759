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
 * A reliable connection to a peer, and the TCP socket over which it is set up.
 *
 * <ol>
 *   <li>The socket carries the link's bytes until the peer has proved the key. Only then is there a queue pair, because some
 *       adapters let its peer read and write whatever the access flags say.
 *   <li>The connecting side sends its {@link Hello}, and the accepting side answers with its own.
 *   <li>Each side sends one byte once it can receive.
 * </ol>
 *
 * The socket then carries nothing. It stays open because its end is the only prompt sign that the peer has closed the link or died.
 */
final class VerbsLink implements Link {
    private static final int SET_UP_BYTES = Hello.BYTES + 1;

    private enum State {
        PROVING,
        MAKING,
        AWAITING_HELLO,
        CONNECTING,
        AWAITING_PEER,
        UP,
        FAILED
    }

    private final VerbsEndpoint endpoint;
    private final int socket;
    private final boolean connectingSide;

    /** One byte longer than the set-up, so that there is always room to see the socket's end. */
    private final MemorySegment input = Arena.ofAuto().allocate(SET_UP_BYTES + 1);

    private final MemorySegment output = Arena.ofAuto().allocate(SET_UP_BYTES);
    private long received;
    private long toSend;
    private long sent;
    private boolean socketEnded;
    private State state = State.PROVING;
    private String failure = "";

    // At most one of these is set.
    private Connector.@Nullable Step step;
    private @Nullable ReliableConnection connection;

    VerbsLink(VerbsEndpoint endpoint, int socket, boolean connectingSide) {
        this.endpoint = endpoint;
        this.socket = socket;
        this.connectingSide = connectingSide;
    }

    @Override
    public void onKeyProved() {
        state = State.MAKING;
        step = endpoint.connector.make();
        endpoint.ready.watchWritable(socket, false);
        endpoint.onConnecting(this);
    }

    boolean isUp() {
        return state == State.UP;
    }

    /** The core must not sleep while this is true. */
    boolean setUpFailed() {
        return state == State.FAILED;
    }

    /** Advances the set-up as far as it can without blocking, and notices the socket's end. */
    void advance() {
        if (state == State.PROVING || socketEnded) {
            return;
        }
        IOException end = receive();
        try {
            // What came before the end may give a better reason, or complete the set-up.
            takeSteps();
            if (end != null) {
                throw end;
            }
            if (sent < toSend) {
                sent += endpoint.sockets.send(socket, output, sent, toSend - sent, false);
                endpoint.ready.watchWritable(socket, sent < toSend);
            }
        } catch (IOException e) {
            fail(String.valueOf(e.getMessage()));
        }
    }

    /** Returns why the socket has ended, or null. */
    private @Nullable IOException receive() {
        try {
            long count;
            do {
                count = endpoint.sockets.receive(socket, input, received, input.byteSize() - received);
                received += count;
            } while (count > 0 && received <= SET_UP_BYTES);
            return received > SET_UP_BYTES
                    ? new IOException("the peer sent more than the set-up of a connection")
                    : null;
        } catch (IOException e) {
            return e;
        }
    }

    private void takeSteps() throws IOException {
        if (state == State.MAKING && takeConnection()) {
            output.copyFrom(MemorySegment.ofArray(
                    Objects.requireNonNull(connection).hello.encode()));
            toSend = connectingSide ? Hello.BYTES : 0;
            state = State.AWAITING_HELLO;
        }
        if (state == State.AWAITING_HELLO && received >= Hello.BYTES) {
            ReliableConnection made = Objects.requireNonNull(connection);
            Hello theirs = Hello.decode(input.asSlice(0, Hello.BYTES).toArray(JAVA_BYTE));
            // The accepting side answers in any case, so that the other finds the reason by itself.
            if (connectingSide) {
                made.hello.requirePathTo(theirs);
            }
            toSend = Hello.BYTES;
            step = endpoint.connector.connect(made, theirs);
            connection = null;
            state = State.CONNECTING;
        } else if (state == State.CONNECTING && takeConnection()) {
            toSend = SET_UP_BYTES;
            state = State.AWAITING_PEER;
        }
        if (state == State.AWAITING_PEER && received == SET_UP_BYTES) {
            endpoint.adopt(Objects.requireNonNull(connection));
            state = State.UP;
        }
    }

    private boolean takeConnection() throws IOException {
        connection = Objects.requireNonNull(step).take();
        step = connection == null ? step : null;
        return connection != null;
    }

    private void fail(String why) {
        socketEnded = true;
        endpoint.ready.remove(socket);
        if (state == State.UP) {
            Objects.requireNonNull(connection).fail(why);
        } else {
            failure = why;
            state = State.FAILED;
        }
    }

    /** Returns null until it is set up. */
    private @Nullable ReliableConnection connected() throws IOException {
        if (state == State.FAILED) {
            throw new IOException(failure);
        }
        return state == State.UP ? connection : null;
    }

    @Override
    public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
        if (state == State.PROVING) {
            long count = endpoint.sockets.send(socket, source, offset, length, false);
            endpoint.ready.watchWritable(socket, count < length);
            return count;
        }
        ReliableConnection open = connected();
        return open == null ? 0 : open.write(source, offset, length, more);
    }

    @Override
    public long read(MemorySegment destination, long offset, long length) throws IOException {
        if (state == State.PROVING) {
            return endpoint.sockets.receive(socket, destination, offset, length);
        }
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
        if (step != null) {
            step.abandon();
        } else if (connection != null) {
            connection.close(() -> {
                advance();
                return socketEnded;
            });
        }
        endpoint.forget(socket);
    }
}
