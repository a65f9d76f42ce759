package dev.yonder.core.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.core.memory.Adapter;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.Fault;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.PeerStream;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the stream to one peer on the best link that both can make.
 *
 * <p>A swap and a repair are the same step. A new link is made while the old one, if any, carries traffic. The lower rank,
 * the leader, then drops the old one, the two tell each other how much they have consumed, and each sends on from there.
 * Only when no link can follow do both stop starting operations and drain the old one, so that none is left in doubt.
 */
public final class Connection {
    /** How long the follower leaves dialling to the leader. */
    private static final long DEFER_NS = 50_000_000;
    /** A link that breaks sooner than this counts against its transport. */
    private static final long PROBATION_NS = 1_000_000_000;

    /** The route that the stream serves. */
    public interface Owner {
        FrameHandler frames();

        /** Says whether operations have been sent, wholly or in part, and not acknowledged. */
        boolean hasInFlight();

        /** Says whether RDMA transfers are among them. */
        boolean hasTransfersInFlight();

        /** The link that is about to be announced can also move memory, until it is gone. */
        void onTransfers(Adapter adapter, TransferQueue queue, long epoch);

        /** The stream is on a new link; {@code repaired} if the last one broke. */
        void onLinked(String transport, boolean sharesMemory, boolean repaired);

        /** The link is gone. Mapped memory needs none, so the direct lane stays open while the next is being made. */
        void onUnlinked();

        /** No next link is in sight. */
        void onStranded();

        /** No transport has reached the peer for the grace period. */
        void onNoBackend(Fault fault);

        /** After that, a transport has come that may reach it, so operations wait again. */
        void onBackendInSight();

        /** Gives the stream up for good. Each of the two ranks then counts the other as failed. */
        void sever(Fault why);
    }

    /** The handshakes that may replace the link, and so keep RDMA transfers from starting on it. */
    int transferHolds;

    private final Links links;
    private final int peer;
    private final boolean leader;
    private final PeerStream stream;
    private final Owner owner;
    private final TransportSelector choices;
    private final Liveness liveness;
    private final LinkHistory history;

    private @Nullable GuardedLink link;
    /** The transport of the link, or of the one that is about to replace it. */
    private @Nullable OpenTransport transport;

    private long remoteInstance;
    private long epoch;
    private long linkAgeNs;
    private long linkSilentNs;
    /** The silence past which the link is at fault, once the peer has answered at its control port. */
    private long silenceLimitNs = Long.MAX_VALUE;

    /** Whether the peer has been asked for a sign of life on this link, and has not been heard since. */
    private boolean probing;
    /** Whether a tick has been too long to count in full, so that timing a silence needs shorter ones. */
    private boolean ticksAreLong;

    private long unspokenNs;
    private long dialAfterNs = System.nanoTime();
    private boolean deferring;
    private boolean holding;
    private boolean quietSent;
    private boolean quietReceived;
    private long unlinkedNs;
    private boolean graceExpired;
    private boolean heardWhileUnlinked;
    private long badFrameAt = -1;
    private boolean closed;
    private volatile boolean settled;

    Connection(Links links, int peer, PeerAddress card, PeerStream stream, Owner owner) {
        this.links = links;
        this.peer = peer;
        this.leader = links.roster.rank() < peer;
        this.stream = stream;
        this.owner = owner;
        this.choices = new TransportSelector(links.transports, card);
        this.history = new LinkHistory(links, peer, choices);
        this.liveness = new Liveness(links, peer, this::onContact);
    }

    /** Says whether new operations may enter the stream. */
    public boolean isOpen() {
        return link != null && !holding;
    }

    /** Says whether new operations may go as RDMA transfers, on a link that has them. */
    public boolean allowsTransfers() {
        return transferHolds == 0;
    }

    boolean hasTransfersInFlight() {
        return owner.hasTransfersInFlight();
    }

    /** Any thread. */
    boolean isSettled() {
        return settled;
    }

    /** Moves bytes, and says whether any moved. */
    public boolean exchange() {
        if (link == null) {
            return false;
        }
        try {
            boolean moved = stream.exchange(link, owner.frames());
            if (holding) {
                quiesce();
            }
            return moved;
        } catch (ProtocolException e) {
            onBadFrame(String.valueOf(e.getMessage()));
            return true;
        } catch (IOException e) {
            onBroken(String.valueOf(e.getMessage()));
            return true;
        }
    }

    /** Writes what the link takes, and reads nothing. Never from inside {@link #exchange()}. */
    public void flush() {
        if (link != null) {
            try {
                stream.send(link, owner.frames());
            } catch (IOException e) {
                onBroken(String.valueOf(e.getMessage()));
            }
        }
    }

    public boolean isClosed() {
        return closed;
    }

    /** A frame that a link damaged comes whole on the next. One that comes as bad again was sent that way. */
    private void onBadFrame(String why) {
        if (badFrameAt == stream.inbox.consumed()) {
            owner.sever(new Fault(ErrorCode.PROTOCOL_ERROR, links.roster.name(peer) + " sent " + why, peer));
        } else {
            badFrameAt = stream.inbox.consumed();
            onBroken(why);
        }
    }

    /** Says whether the stream has work that no doorbell will announce. */
    public boolean isBusy() {
        return link != null && stream.isBusy();
    }

    private void quiesce() {
        if (!quietSent && !owner.hasInFlight()) {
            quietSent = true;
            stream.outbox.add(Frame.head(FrameKind.QUIET, false, 0), epoch, 0, 0);
            stream.acknowledgeSoon();
        } else if (quietSent && quietReceived && !stream.outbox.hasUnsent()) {
            detach();
            review();
        }
    }

    /** Called from inside {@link #exchange()}. */
    public void onQuiet(long theirEpoch) {
        if (theirEpoch == epoch) {
            quietReceived = true;
            holding = true;
        }
    }

    /** Called from inside {@link #exchange()}. A card is answered at once, since it also asks for a sign of life. */
    public void onCard(PeerAddress card) {
        stream.acknowledgeSoon();
        choices.learn(card);
        links.engine.post(this::review);
    }

    /** The peer and this rank have spoken through a control port. */
    void onContact(PeerAddress card) {
        liveness.heard();
        heardWhileUnlinked = true;
        choices.learn(card);
        if (linkSilentNs > links.timeoutNs / 2) {
            silenceLimitNs = Math.min(silenceLimitNs, linkSilentNs + links.timeoutNs / 4);
        }
        review();
    }

    void onLocalCardChanged() {
        if (link != null) {
            sendCard();
        }
        liveness.hurry();
        review();
    }

    private void sendCard() {
        stream.outbox.addBytes(
                FrameKind.CARD, false, 0, 0, links.transports.card().encode().getBytes(UTF_8));
        stream.acknowledgeSoon();
    }

    void onTransportClosing(OpenTransport closing) {
        if (transport == closing) {
            detach();
            review();
        }
    }

    /** Gives up the link, which must be there. Never from inside {@link #exchange()}'s handlers. */
    public void onBroken(String why) {
        OpenTransport broken = Objects.requireNonNull(transport);
        if (!quietSent && choices.isOffered(broken, remoteInstance)) {
            history.broke(why);
            // RDMA takes seconds to give up on a dead fabric, so the route moves on first and tries it again from
            // there.
            if (linkAgeNs < PROBATION_NS || broken.adapter != null) {
                choices.failed(broken, remoteInstance, why);
            }
        }
        detach();
        // A follower also sees its link close when the leader has chosen another.
        dialAfterNs = System.nanoTime() + (leader ? 0 : DEFER_NS);
        liveness.hurry();
        review();
    }

    private void detach() {
        if (link != null) {
            link.close();
            link = null;
            stream.inbox.dropUnconsumed();
            owner.onUnlinked();
        }
        claim(null);
        holding = false;
        quietSent = false;
        quietReceived = false;
    }

    private void claim(@Nullable OpenTransport next) {
        if (next != null) {
            next.routes.incrementAndGet();
        }
        if (transport != null) {
            transport.routes.decrementAndGet();
        }
        transport = next;
    }

    /** Decides what to dial and whether to drain. Never from inside {@link #exchange()}. */
    public void review() {
        if (closed) {
            return;
        }
        OpenTransport current = link == null ? null : transport;
        boolean offered = current != null && choices.isOffered(current, remoteInstance);
        int toBeat = current != null && offered ? current.priority : Integer.MIN_VALUE;
        dialIfBetter(toBeat);
        TransportSelector.Pairing sound = choices.sound();
        boolean canImprove = sound != null && sound.local().priority > toBeat;
        if (current != null && !offered && !canImprove && !holding) {
            holding = true;
            stream.acknowledgeSoon();
        }
        if (transport == null && !canImprove) {
            owner.onStranded();
        }
        if (canImprove && graceExpired) {
            graceExpired = false;
            unlinkedNs = 0;
            owner.onBackendInSight();
        }
        boolean shakingHands = links.isShakingHands(this);
        if (current == null && (!canImprove || !shakingHands) && !links.roster.hasFailed(peer)) {
            liveness.ask();
        }
        settled = !canImprove && !holding && (current != null || (liveness.isInformed() && !shakingHands));
        if (!settled) {
            links.engine.tickSoon();
        }
    }

    private void dialIfBetter(int toBeat) {
        TransportSelector.Pairing next;
        while ((next = choices.next(link != null)) != null && next.local().priority > toBeat) {
            if (link != null && !leader && !deferring) {
                deferring = true;
                dialAfterNs = System.nanoTime() + 10 * DEFER_NS;
            }
            if (System.nanoTime() - dialAfterNs < 0 || links.isShakingHands(this)) {
                return;
            }
            try {
                links.dial(this, next.local(), next.remote());
                return;
            } catch (IOException e) {
                choices.failed(next.local(), next.remote().instance(), String.valueOf(e.getMessage()));
            }
        }
    }

    /** Returns the epoch of the last link if it is gone, and otherwise -1. */
    long lostEpoch() {
        return transport == null ? epoch : -1;
    }

    void onIntroduced(LinkSetup handshake, PeerAddress card, long theirLostEpoch) throws IOException {
        if (closed) {
            throw new IOException("the route to rank " + peer + " is closed");
        }
        liveness.heard();
        choices.learn(card);
        if (leader) {
            boolean wanted = transport == null
                    || (link != null
                            && (theirLostEpoch == epoch
                                    || !choices.isOffered(transport, remoteInstance)
                                    || handshake.transport.priority > transport.priority));
            if (!wanted || !choices.isOffered(handshake.transport, handshake.remoteInstance)) {
                throw new IOException("the route has no use for it");
            }
            switchTo(handshake, epoch + 1);
        }
    }

    void onResume(LinkSetup handshake, long theirEpoch) throws IOException {
        if (leader ? handshake.epoch != epoch || theirEpoch != epoch : theirEpoch <= epoch) {
            throw new IOException("a later link has overtaken it");
        }
        if (!leader) {
            switchTo(handshake, theirEpoch);
        }
    }

    private void switchTo(LinkSetup handshake, long newEpoch) {
        detach();
        claim(handshake.transport);
        epoch = newEpoch;
        handshake.sendResume(epoch, stream.inbox.consumed());
    }

    void onHandshakeEnded(LinkSetup handshake, @Nullable String failure) {
        if (link == null && handshake.epoch == epoch) {
            claim(null);
        }
        if (handshake.dialled != null && failure != null) {
            if (handshake.isIntroduced()) {
                dialAfterNs = System.nanoTime() + (leader ? DEFER_NS / 10 : DEFER_NS);
            } else {
                choices.failed(handshake.transport, handshake.dialled.instance(), failure);
            }
        }
        review();
    }

    void attach(LinkSetup handshake) throws IOException {
        if (closed || handshake.epoch != epoch || transport != handshake.transport) {
            throw new IOException("a later link has overtaken it");
        }
        stream.outbox.resumeAt(handshake.remoteConsumed);
        link = handshake.link;
        remoteInstance = handshake.remoteInstance;
        linkAgeNs = 0;
        endSilence();
        unlinkedNs = 0;
        heardWhileUnlinked = false;
        deferring = false;
        dialAfterNs = System.nanoTime();
        // The card may have changed since the hello.
        sendCard();
        if (handshake.transport.adapter != null) {
            openTransfers(handshake.transport.adapter, handshake.link);
        }
        owner.onLinked(handshake.transport.name, handshake.transport.sharesMemory, history.linked(handshake.transport));
    }

    private void openTransfers(Adapter adapter, GuardedLink opened) {
        try {
            owner.onTransfers(adapter, opened.openTransfers(), epoch);
        } catch (IOException e) {
            new DeferredLog(Connection.class)
                    .warn("the link to rank {} copies everything, without RDMA: {}", peer, e.getMessage());
        }
    }

    /** Says why the route is not on the best transport that this rank has had; empty if it is, or is on its way there. */
    public String why() {
        return transport == null ? whyUnlinked() : history.whyOn(transport);
    }

    private String whyUnlinked() {
        String name = links.roster.name(peer);
        String why = choices.whyNone(links.ownName(), name);
        return why.isEmpty()
                ? why
                : why
                        + problemsOn(links.ownName(), links.transports.problems())
                        + problemsOn(name, liveness.problems());
    }

    private static String problemsOn(String name, String problems) {
        return problems.isEmpty() ? "" : "; on " + name + ", " + problems;
    }

    void tick(long elapsedNs) {
        if (closed) {
            return;
        }
        long countedNs = Links.counted(elapsedNs, links.timeoutNs);
        ticksAreLong |= countedNs < elapsedNs;
        if (stream.takeHeard()) {
            liveness.heard();
            endSilence();
        } else {
            linkSilentNs += countedNs;
            liveness.tick(countedNs);
        }
        if (link == null) {
            tickUnlinked(Links.counted(elapsedNs, links.graceNs));
        } else {
            tickLinked(elapsedNs);
        }
        review();
    }

    private void endSilence() {
        linkSilentNs = 0;
        silenceLimitNs = Long.MAX_VALUE;
        probing = false;
    }

    private void tickLinked(long elapsedNs) {
        linkAgeNs += elapsedNs;
        if (linkAgeNs >= PROBATION_NS) {
            choices.forgive(Objects.requireNonNull(transport).name);
        }
        unspokenNs = stream.takeSpoke() ? 0 : unspokenNs + elapsedNs;
        if (unspokenNs >= links.timeoutNs / 16) {
            stream.acknowledgeSoon();
            stream.outbox.shrink();
        }
        keepInTouch();
        if (linkSilentNs > silenceLimitNs) {
            linkAgeNs = 0;
            onBroken("it carried nothing although the peer answers");
        }
    }

    /** Heartbeats follow their sender's timeout, so a rank whose own is shorter asks for more. */
    private void keepInTouch() {
        if (!probing && linkSilentNs > links.timeoutNs / 8) {
            probing = true;
            sendCard();
        }
        // The peer's question would wait behind the stalled frame, so it is answered unasked.
        boolean stalled = stream.inbox.isStalled();
        if (stalled) {
            stream.acknowledgeSoon();
        }
        if (stalled || (probing && ticksAreLong)) {
            links.engine.tickSoon();
        }
    }

    private void tickUnlinked(long elapsedNs) {
        unlinkedNs += elapsedNs;
        links.engine.tickSoon();
        boolean peerAnswers =
                heardWhileUnlinked || links.transports.card().offers().isEmpty();
        if (unlinkedNs > links.graceNs && peerAnswers && transport == null && choices.sound() == null) {
            graceExpired = true;
            owner.onNoBackend(new Fault(
                    ErrorCode.NO_BACKEND,
                    "no transport has reached %s for core.grace (%s): %s"
                            .formatted(links.roster.name(peer), Duration.ofNanos(links.graceNs), why()),
                    peer));
        }
    }

    /** Takes in the last words of a peer that has gone. */
    public void drain() {
        if (link != null) {
            stream.drain(link, owner.frames());
        }
    }

    /** Ends the stream for good. */
    public void close() {
        closed = true;
        settled = true;
        detach();
        links.abandon(handshake -> handshake.connection == this);
        stream.outbox.clear();
    }
}
