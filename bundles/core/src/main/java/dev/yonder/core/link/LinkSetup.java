package dev.yonder.core.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.JobKey;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Turns a new link into the carrier of a stream. Both ends send, each after reading the other's previous part:
 *
 * <ol>
 *   <li>a greeting;
 *   <li>the proof of the job key;
 *   <li>a hello: its rank, its transport's instance, the epoch of a link that it has lost, and its card.
 * </ol>
 *
 * <p>A rank holds back its hello until its RDMA transfers on the old link are complete, since those cannot be resumed by byte.
 *
 * <p>The lower rank then decides. It closes the link, or sends a new epoch and the bytes it has consumed, and the other
 * answers in kind. Every read has an exact length, so none takes bytes of the stream.
 */
final class LinkSetup {
    private static final int HELLO_FIXED_BYTES = 20;
    private static final int RESUME_BYTES = 16;

    private enum Step {
        GREETING,
        PROOF,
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
    private final byte[] greeting = JobKey.newGreeting();
    private byte[] theirGreeting = new byte[0];
    private MemorySegment input = MemorySegment.NULL;
    private long received;
    private ByteBuffer output = ByteBuffer.allocate(0);
    private Step step = Step.GREETING;
    private boolean holdsTransfers;
    private PeerAddress theirCard = PeerAddress.EMPTY;
    private long theirLostEpoch;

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
        send(greeting);
        expect(Step.GREETING, JobKey.GREETING_BYTES);
    }

    boolean isProved() {
        return step != Step.GREETING && step != Step.PROOF;
    }

    /** Says whether the peer has said who it is, after which a closed link is its choice and no fault. */
    boolean isIntroduced() {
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
                if (Objects.requireNonNull(connection).hasTransfersInFlight()) {
                    break;
                }
                sayHello();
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
        boolean dialer = dialled != null;
        ByteBuffer fields = ByteBuffer.wrap(part);
        switch (step) {
            case GREETING -> {
                JobKey.checkGreeting(part);
                theirGreeting = part;
                send(links.key.proof(dialer, dialer ? greeting : part, dialer ? part : greeting));
                expect(Step.PROOF, JobKey.PROOF_BYTES);
            }
            case PROOF -> {
                links.key.checkProof(
                        part, !dialer, dialer ? greeting : theirGreeting, dialer ? theirGreeting : greeting);
                // An acceptor cannot say which link it has lost before it knows who is calling, so it answers the
                // hello.
                if (dialer) {
                    holdTransfers();
                } else {
                    expect(Step.HELLO_LENGTH, Integer.BYTES);
                }
            }
            case HELLO_LENGTH -> {
                int length = fields.getInt();
                if (length <= HELLO_FIXED_BYTES || length > PeerAddress.MAX_BYTES) {
                    throw new ProtocolException(
                            "a hello of " + length + " bytes, where the limit is " + PeerAddress.MAX_BYTES);
                }
                expect(Step.HELLO, length);
            }
            case HELLO -> takeHello(fields);
            case RESUME -> {
                long theirEpoch = fields.getLong();
                remoteConsumed = fields.getLong();
                step = Step.FLUSH;
                Objects.requireNonNull(connection).onResume(this, theirEpoch);
            }
            case DRAIN, FLUSH, DONE -> throw new IllegalStateException("nothing is read in step " + step);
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

    private void sayHello() throws IOException {
        sendHello();
        if (dialled != null) {
            expect(Step.HELLO_LENGTH, Integer.BYTES);
        } else {
            flush();
            introduce();
        }
    }

    private void introduce() throws IOException {
        expect(Step.RESUME, RESUME_BYTES);
        Objects.requireNonNull(connection).onIntroduced(this, theirCard, theirLostEpoch);
    }

    private void sendHello() {
        byte[] card = links.transports.card().encode().getBytes(UTF_8);
        send(ByteBuffer.allocate(Integer.BYTES + HELLO_FIXED_BYTES + card.length)
                .putInt(HELLO_FIXED_BYTES + card.length)
                .putInt(links.roster.rank())
                .putLong(transport.offer.instance())
                .putLong(Objects.requireNonNull(connection).lostEpoch())
                .put(card)
                .array());
    }

    private void takeHello(ByteBuffer fields) throws IOException {
        int peer = fields.getInt();
        remoteInstance = fields.getLong();
        theirLostEpoch = fields.getLong();
        theirCard = PeerAddress.decode(UTF_8.decode(fields).toString());
        Connection named = links.connectionOf(peer);
        if (connection == null) {
            connection = named;
            holdTransfers();
        } else if (connection != named) {
            throw new ProtocolException("rank " + peer + " answered at another rank's address");
        } else {
            introduce();
        }
    }

    void sendResume(long newEpoch, long consumed) {
        epoch = newEpoch;
        send(ByteBuffer.allocate(RESUME_BYTES)
                .putLong(newEpoch)
                .putLong(consumed)
                .array());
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
        int length = Math.min(output.remaining(), PeerAddress.MAX_BYTES);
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
