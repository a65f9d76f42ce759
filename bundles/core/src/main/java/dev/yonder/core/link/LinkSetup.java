package dev.yonder.core.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.control.Handshake;
import dev.yonder.core.member.PeerAddress;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Prepares a new link to carry a stream. The caller holds the progress lock.
 *
 * <ol>
 *   <li>Both ends prove the key by the {@link Handshake}.
 *   <li>The dialler sends a {@link Hello}, and the acceptor answers with its own. Each first waits for its RDMA transfers on the
 *       old link to complete, since those cannot be resumed at a byte.
 *   <li>The leader closes the link, or sends a {@link Resume}, which the follower answers with its own.
 * </ol>
 *
 * <p>Every read has an exact length, so none takes bytes of the stream.
 */
final class LinkSetup {

    private enum Step {
        HANDSHAKE,
        HELLO_LENGTH,
        HELLO,
        DRAIN,
        RESUME,
        FLUSH,
        DONE
    }

    final OpenTransport transport;
    final GuardedLink link;
    /** The peer's offer that was dialled; null if the peer dialled. */
    final PeerAddress.@Nullable Offer dialled;

    private final Links links;
    private final Handshake handshake;
    private MemorySegment input = MemorySegment.NULL;
    private long received;
    private ByteBuffer output = ByteBuffer.allocate(0);
    private Step step = Step.HANDSHAKE;
    private boolean holdsTransfers;
    private @Nullable Hello peerHello;

    /** Known from the start to a dialler, and from the hello to the other end. */
    @Nullable
    Connection connection;

    long remoteInstance;
    long epoch;
    long remoteConsumed;
    long ageNs;

    LinkSetup(
            Links links,
            OpenTransport transport,
            GuardedLink link,
            @Nullable Connection connection,
            PeerAddress.@Nullable Offer dialled) {
        this.links = links;
        this.transport = transport;
        this.link = link;
        this.connection = connection;
        this.dialled = dialled;
        handshake = new Handshake(links.key, dialled != null);
        send(handshake.greeting());
        expect(Step.HANDSHAKE, handshake.expectedBytes());
    }

    boolean isProved() {
        return step != Step.HANDSHAKE;
    }

    /** After that, a closed link is the peer's choice, and no fault of the transport. */
    boolean hasExchangedHellos() {
        return step == Step.RESUME || step == Step.FLUSH || step == Step.DONE;
    }

    boolean isDone() {
        return step == Step.DONE;
    }

    /** Goes as far as the link allows, and says whether anything moved. */
    boolean advance() throws IOException {
        boolean moved = false;
        while (step != Step.DONE) {
            moved |= flush();
            if (step == Step.FLUSH) {
                if (output.hasRemaining()) {
                    break;
                }
                step = Step.DONE;
                return true;
            }
            if (step == Step.DRAIN) {
                if (Objects.requireNonNull(connection).owner.hasTransfersInFlight()) {
                    break;
                }
                sendHello();
                moved = true;
                continue;
            }
            long count = link.read(links.scratch, 0, input.byteSize() - received);
            if (count < 0 || count > input.byteSize() - received) {
                throw new IOException("the transport claims to have read " + count + " bytes");
            }
            if (count == 0) {
                break;
            }
            moved = true;
            MemorySegment.copy(links.scratch, 0, input, received, count);
            received += count;
            if (received == input.byteSize()) {
                take(input.toArray(JAVA_BYTE));
            }
        }
        return moved;
    }

    private void take(byte[] part) throws IOException {

        ByteBuffer fields = ByteBuffer.wrap(part);
        switch (step) {
            case HANDSHAKE -> continueHandshake(part);
            case HELLO_LENGTH -> expect(Step.HELLO, Hello.decodeLength(fields));
            case HELLO -> takeHello(Hello.decode(fields));
            case RESUME -> {
                Resume resume = Resume.decode(fields);
                remoteConsumed = resume.consumed();
                step = Step.FLUSH;
                Objects.requireNonNull(connection).onResume(this, resume.epoch());
            }
            case DRAIN, FLUSH, DONE -> throw new IllegalStateException("nothing is read in step " + step);
        }
    }

    private void continueHandshake(byte[] part) throws ProtocolException {
        send(handshake.receive(part));
        if (handshake.expectedBytes() > 0) {
            expect(Step.HANDSHAKE, handshake.expectedBytes());
        } else if (dialled != null) {
            holdTransfers();
        } else {
            // The acceptor's hello depends on who has dialled.
            expect(Step.HELLO_LENGTH, Integer.BYTES);
        }
    }

    private void holdTransfers() {
        step = Step.DRAIN;
        holdsTransfers = true;
        Objects.requireNonNull(connection).transferHolds++;
    }

    /** Called once it has ended, however it did. */
    void releaseTransfers() {
        if (holdsTransfers) {
            holdsTransfers = false;
            Objects.requireNonNull(connection).transferHolds--;
        }
    }

    private void sendHello() throws IOException {
        send(Objects.requireNonNull(connection).hello(transport).encode());
        if (dialled != null) {
            expect(Step.HELLO_LENGTH, Integer.BYTES);
        } else {
            flush();
            endHellos();
        }
    }

    private void endHellos() throws IOException {
        expect(Step.RESUME, Resume.BYTES);
        Objects.requireNonNull(connection).onHello(this, Objects.requireNonNull(peerHello));
    }

    private void takeHello(Hello hello) throws IOException {
        peerHello = hello;
        remoteInstance = hello.instance();
        Connection named = links.connectionFor(hello);
        if (connection == null) {
            connection = named;
            holdTransfers();
        } else if (connection != named) {
            throw new ProtocolException(links.peers.name(hello.fromSerial()) + " answered at another member's address");
        } else {
            endHellos();
        }
    }

    void sendResume(long newEpoch, long consumed) {
        epoch = newEpoch;
        send(new Resume(newEpoch, consumed).encode());
    }

    private void expect(Step next, int length) {
        step = next;
        input = MemorySegment.ofArray(new byte[length]);
        received = 0;
    }

    private void send(byte[] part) {
        output = ByteBuffer.allocate(output.remaining() + part.length)
                .put(output)
                .put(part)
                .flip();
    }

    private boolean flush() throws IOException {
        int length = Math.min(output.remaining(), Hello.MAX_BYTES);
        if (length == 0) {
            return false;
        }
        MemorySegment.copy(MemorySegment.ofBuffer(output), 0, links.scratch, 0, length);
        long count = link.write(links.scratch, 0, length, false);
        if (count < 0 || count > length) {
            throw new IOException("the transport claims to have written " + count + " bytes");
        }
        output.position(output.position() + (int) count);
        return count > 0;
    }
}
