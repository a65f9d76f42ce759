package dev.yonder.core.link;

import dev.yonder.core.member.PeerAddress;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Prepares a new link to carry a stream. The caller holds the progress lock.
 *
 * <ol>
 *   <li>Both ends prove the key, in a {@link KeyProof}, and then tell their link so.
 *   <li>The dialler sends a {@link Hello}, and the acceptor answers with its own. Each first waits for its RDMA transfers on the
 *       old link to complete, so that a swap leaves none in doubt.
 *   <li>The leader closes the link, or sends a {@link Resume}, which the follower answers with its own.
 * </ol>
 */
final class LinkSetup {
    private enum Step {
        PROOF,
        END_PROOF,
        HELLO_LENGTH,
        HELLO,
        DRAIN,
        RESUME,
        FLUSH,
        DONE
    }

    final OpenTransport transport;
    final SetupChannel channel;

    /** By the {@link RoundTripClock}. */
    final long startNs;

    /** The peer's offer that was dialled; null if the peer dialled. */
    final PeerAddress.@Nullable Offer dialled;

    private final Links links;
    private final KeyProof proof;
    private Step step = Step.PROOF;

    /** The length of the message that the step reads. */
    private int expectedBytes;

    private boolean holdsTransfers;
    private boolean sentHello;
    private @Nullable Hello peerHello;

    /** Known from the start to a dialler, and from the hello to the other end. */
    @Nullable
    Connection connection;

    long remoteInstance;
    long epoch;
    long remoteConsumed;
    long remoteWritesStored;
    long ageNs;

    LinkSetup(
            Links links,
            OpenTransport transport,
            GuardedLink link,
            @Nullable Connection connection,
            PeerAddress.@Nullable Offer dialled) {
        this.links = links;
        this.transport = transport;
        this.connection = connection;
        this.dialled = dialled;
        startNs = links.roundTripClock.nanoTime();
        channel = new SetupChannel(links, link);
        boolean peerIsOnLoopback = connection == null || connection.isPeerOnLoopback();
        proof = new KeyProof(links, channel, dialled != null, transport.asksForTls(peerIsOnLoopback));
    }

    boolean isProved() {
        return step != Step.PROOF;
    }

    boolean hasSentHello() {
        return sentHello;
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
        boolean stepped = false;
        while (step != Step.DONE && takeStep(channel.flush())) {
            stepped = true;
        }
        return channel.takeMoved() || stepped;
    }

    /** Says whether it could. */
    private boolean takeStep(boolean flushed) throws IOException {
        switch (step) {
            case PROOF -> {
                boolean advanced = proof.advance();
                step = proof.isDone() ? Step.END_PROOF : step;
                return advanced;
            }
            case END_PROOF -> {
                boolean ended = channel.endProof();
                if (ended) {
                    onProved();
                }
                return ended;
            }
            case DRAIN -> {
                if (Objects.requireNonNull(connection).owner.hasTransfersInFlight()) {
                    return false;
                }
                sendHello();
                return true;
            }
            case FLUSH -> {
                step = flushed ? Step.DONE : step;
                return flushed;
            }
            default -> {
                byte[] message = channel.receive(expectedBytes);
                if (message != null) {
                    take(ByteBuffer.wrap(message));
                }
                return message != null;
            }
        }
    }

    private void take(ByteBuffer fields) throws IOException {
        switch (step) {
            case HELLO_LENGTH -> expect(Step.HELLO, Hello.decodeLength(fields));
            case HELLO -> takeHello(Hello.decode(fields));
            case RESUME -> {
                Resume resume = Resume.decode(fields);
                remoteConsumed = resume.consumed();
                remoteWritesStored = resume.writesStored();
                step = Step.FLUSH;
                Objects.requireNonNull(connection).onResume(this, resume.epoch());
            }
            case PROOF, END_PROOF, DRAIN, FLUSH, DONE ->
                throw new IllegalStateException("nothing is read in step " + step);
        }
    }

    private void onProved() {
        if (dialled != null) {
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
        sentHello = true;
        channel.send(Objects.requireNonNull(connection).hello(transport).encode());
        if (dialled != null) {
            expect(Step.HELLO_LENGTH, Integer.BYTES);
        } else {
            channel.flush();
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
            throw new ProtocolException("member " + hello.from().id() + " answered at another member's address");
        } else {
            endHellos();
        }
    }

    void sendResume(long newEpoch, long consumed, long writesStored) {
        epoch = newEpoch;
        channel.send(new Resume(newEpoch, consumed, writesStored).encode());
    }

    private void expect(Step next, int length) {
        step = next;
        expectedBytes = length;
    }
}
