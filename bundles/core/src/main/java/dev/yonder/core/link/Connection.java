package dev.yonder.core.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.memory.Adapter;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.tls.TlsLink;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.PeerStream;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Objects;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the stream to one peer on the best link that both can make.
 *
 * <p>A swap and a repair are the same step. A new link is set up while the old one, if any, carries traffic. The member with
 * the lower id, the leader, then drops the old one. Each tells the other how many bytes it has consumed, and sends on from
 * there. Only when no other link is possible do both stop starting operations and drain the old one, so that none is left in
 * doubt. The caller holds the progress lock unless noted.
 */
public final class Connection {
    /** How long the follower leaves dialling to the leader. */
    private static final long DEFER_NS = 50_000_000;
    /** A link that breaks sooner than this counts against its transport. */
    private static final long STABLE_AFTER_NS = 1_000_000_000;

    /** The route that the stream serves. */
    public interface Owner {
        FrameHandler frames();

        /** Says whether operations have been sent, wholly or in part, and not acknowledged. */
        boolean hasInFlight();

        /** Says whether RDMA transfers are among them. */
        boolean hasTransfersInFlight();

        /** Returns how many of the peer's RDMA writes the stream's closed links have stored here, or -1 if that is not known. */
        long writesStored();

        /** Takes the peer's count of that, before a new link is announced. */
        void onPeersWritesStored(long count);

        /** The link that is about to be announced can also move memory, until it is gone. */
        void onTransfers(Adapter adapter, TransferQueue queue, long epoch);

        /** The stream is on a new link; {@code repaired} if the last one broke. */
        void onLinked(String transport, boolean sharesMemory, boolean repaired);

        /** The link is gone. Mapped memory needs none, so the direct lane stays open while the next is being made. */
        void onUnlinked();

        /** No transport is left that could make another link. */
        void onNoLinkPossible();

        /** No transport has reached the peer for the grace period. */
        void onNoBackend(Fault fault);

        /** After that, a transport has come that may reach it, so operations wait again. */
        void onBackendAvailable();

        /** The stream can never resume, so the peer counts as failed. */
        void failStream(Fault why);
    }

    /** Is told what has been seen of the peer. It may be called from inside {@link #exchange()}, and after the close. */
    public interface Watcher {
        void suspect(FailureCause cause);

        /** Takes an answer that shows why an outsider has no session with this member. */
        default void onTurnedAway(StatusReply reply) {}
    }

    final Owner owner;
    final PeerEntry peer;

    /** The setups that may replace the link, and so keep RDMA transfers from starting on it. */
    int transferHolds;

    private final Links links;

    private final boolean leader;
    /** Never 0. */
    private final long session;

    private final PeerStream stream;
    private final TransportSelector selector;
    private final Liveness liveness;
    private final Heartbeats heartbeats;
    private final LinkHistory history;

    private @Nullable GuardedLink link;

    /** What the link guards, if it is encrypted. */
    private @Nullable TlsLink tls;
    /** The transport of the link, or of the one that is about to replace it. */
    private @Nullable OpenTransport transport;

    /** The session of the peer's first hello, or 0. */
    private long peerSession;

    private long remoteInstance;
    private long epoch;
    private long linkAgeNs;

    private long dialAfterNs;
    private boolean deferring;
    private boolean holding;
    private boolean quietSent;
    private boolean quietReceived;
    /** Counts from the first tick with no link, and is -1 until then. That tick covers time before the link was lost. */
    private long unlinkedNs = -1;

    /** The first tick covers time before this connection was made, which is no silence. */
    private boolean hasTicked;

    /** The time of the ticks that an idle outsider's connection has left out. */
    private long skippedNs;

    private boolean hasLinked;
    private boolean graceExpired;
    private boolean heardWhileUnlinked;
    private long badFrameAt = -1;
    private boolean cutOff;
    private boolean closed;
    private volatile boolean settled;

    Connection(Links links, PeerEntry peer, long session, PeerStream stream, Owner owner, Watcher watcher) {
        this.links = links;
        this.peer = peer;
        this.session = session;
        this.leader = links.peers.own().id().compareTo(peer.location().id()) < 0;
        this.dialAfterNs = links.engine.nanoTime();
        this.stream = stream;
        this.owner = owner;
        this.selector = new TransportSelector(links, peer);
        this.history = new LinkHistory(links, peer, selector);
        this.heartbeats = new Heartbeats(links, stream, this::sendAddress);
        this.liveness = new Liveness(links, this, watcher);
    }

    /** Says whether new operations may enter the stream. */
    public boolean isOpen() {
        return link != null && !holding && !cutOff;
    }

    /** Says whether new operations may go as RDMA transfers, on a link that has them. */
    public boolean allowsTransfers() {
        return transferHolds == 0;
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
            if (cutOff) {
                return link.read(links.scratch, 0, links.scratch.byteSize()) > 0;
            }
            boolean heldBytes = holdsBytes();
            boolean moved = stream.exchange(link, owner.frames()) || (heldBytes && !holdsBytes());
            if (holding) {
                quiesce();
            }
            return moved;
        } catch (ProtocolException e) {
            onBadFrame(String.valueOf(e.getMessage()));
            return true;
        } catch (IOException e) {
            onBroken(e);
            return true;
        }
    }

    /** Writes what the link takes, and reads nothing. Never from inside {@link #exchange()}. */
    public void flush() {
        if (link != null && !cutOff) {
            try {
                stream.send(link, owner.frames());
            } catch (IOException e) {
                onBroken(e);
            }
        }
    }

    /** Says whether bytes that the stream counts as sent are still in this process. */
    public boolean holdsBytes() {
        return tls != null && tls.hasUnsent();
    }

    public boolean isClosed() {
        return closed;
    }

    /** A frame that a link damaged comes whole on the next. One that comes as bad again was sent that way. */
    private void onBadFrame(String why) {
        if (badFrameAt == stream.inbox.consumed()) {
            owner.failStream(peer.fault(ErrorCode.PROTOCOL_ERROR, peer.name() + " sent " + why));
        } else {
            badFrameAt = stream.inbox.consumed();
            dropLink(why);
        }
    }

    /** Says whether the stream has work that no doorbell will announce. */
    public boolean isBusy() {
        return link != null && !cutOff && (stream.isBusy() || (tls != null && tls.isBusy()));
    }

    /** Has the action run when there is next something to exchange, and returns true; or returns false if there may be now. */
    public boolean park(Runnable onWork) {
        if (link != null && (stream.isBusy() || holding || stream.outbox.hasUnsent() || !link.park(onWork))) {
            return false;
        }
        stream.outbox.onWork(onWork);
        return true;
    }

    private void quiesce() {
        if (!quietSent && !owner.hasInFlight()) {
            quietSent = true;
            stream.outbox.add(Frame.head(FrameKind.QUIET, false, 0), epoch, 0, 0);
            stream.acknowledgeSoon();
        } else if (quietSent && quietReceived && !stream.outbox.hasUnsent() && !holdsBytes()) {
            detach();
            review();
        }
    }

    /** Called from inside {@link #exchange()}. */
    public void onQuiet(long peerEpoch) {
        if (peerEpoch == epoch) {
            quietReceived = true;
            holding = true;
        }
    }

    /** Called from inside {@link #exchange()}. An address is answered at once, since it also asks for a sign of life. */
    public void onAddress(PeerAddress address) {
        stream.acknowledgeSoon();
        selector.learn(address);
        links.engine.post(this::review);
    }

    /** A status request or reply has come from the peer. */
    void onStatus(PeerAddress address) {
        liveness.endSilence();
        heardWhileUnlinked = true;
        selector.learn(address);
        heartbeats.onPeerAlive();
        review();
    }

    void onOwnAddressChanged() {
        if (link != null) {
            sendAddress();
        }
        liveness.resetBackoff();
        review();
    }

    private void sendAddress() {
        byte[] address = links.transports.address().encode().getBytes(UTF_8);
        stream.outbox.addBytes(FrameKind.ADDRESS, false, 0, 0, address);
        stream.acknowledgeSoon();
    }

    void onTransportClosing(OpenTransport closing) {
        if (transport == closing) {
            detach();
            review();
        }
    }

    /** Drops the link, which must be there. Never from inside {@link #exchange()}'s handlers. */
    public void onBroken(IOException failure) {
        boolean expected = quietSent
                || links.isSwitching(this)
                || !selector.isOffered(Objects.requireNonNull(transport), remoteInstance);
        boolean gaveUp = failure instanceof SocketTimeoutException
                || failure instanceof SSLException
                || heartbeats.mayHaveTimedOut();
        if (!expected && !gaveUp) {
            liveness.onLinkClosedByPeer();
        }
        dropLink(String.valueOf(failure.getMessage()));
    }

    private void dropLink(String why) {
        OpenTransport broken = Objects.requireNonNull(transport);
        if (!quietSent && selector.isOffered(broken, remoteInstance)) {
            history.broke(why);
            // RDMA takes seconds to detect a dead fabric, so the route moves to another transport before it retries.
            if (linkAgeNs < STABLE_AFTER_NS || broken.hasDevice) {
                selector.failed(broken, remoteInstance, why);
            }
        }
        detach();
        // A follower also sees its link close when the leader has chosen another.
        dialAfterNs = links.engine.nanoTime() + (leader ? 0 : DEFER_NS);
        liveness.resetBackoff();
        review();
    }

    private void detach() {
        if (link != null) {
            link.close();
            link = null;
            tls = null;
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
        if (cutOff) {
            // Its end would spare the wait for a vote and for its eviction.
            if (!closed && liveness.hasClosedLink()) {
                liveness.ask();
                links.engine.tickSoon();
            }
            return;
        }
        OpenTransport current = link == null ? null : transport;
        boolean offered = current != null && selector.isOffered(current, remoteInstance);
        int toBeat = current != null && offered ? current.priority : Integer.MIN_VALUE;
        dialIfBetter(toBeat);
        TransportSelector.Pairing bestUnfailed = selector.bestUnfailed();
        boolean canImprove = bestUnfailed != null && bestUnfailed.local().priority > toBeat;
        if (current != null && !offered && !canImprove && !holding) {
            holding = true;
            stream.acknowledgeSoon();
        }
        if (transport == null && !canImprove) {
            owner.onNoLinkPossible();
        }
        if (canImprove && graceExpired) {
            graceExpired = false;
            unlinkedNs = -1;
            owner.onBackendAvailable();
        }
        boolean settingUp = links.isSettingUp(this);
        if (current == null && (!canImprove || !settingUp)) {
            liveness.ask();
        }
        settled = !canImprove && !holding && (current != null || (liveness.hasCurrentAddress() && !settingUp));
        if (!settled) {
            links.engine.tickSoon();
        }
    }

    private void dialIfBetter(int toBeat) {
        TransportSelector.Pairing next;
        while ((next = selector.next(link != null)) != null && next.local().priority > toBeat) {
            if (link != null && !leader && !deferring) {
                deferring = true;
                dialAfterNs = links.engine.nanoTime() + 10 * DEFER_NS;
            }
            if (links.engine.nanoTime() - dialAfterNs < 0 || links.isSettingUp(this)) {
                return;
            }
            try {
                links.dial(this, next.local(), next.remote());
                return;
            } catch (IOException e) {
                selector.failed(next.local(), next.remote().instance(), String.valueOf(e.getMessage()));
            }
        }
    }

    Hello hello(OpenTransport on) {
        return new Hello(
                peer.location().id(),
                links.peers.location(),
                peer.isOutsider() ? PeerEntry.OUTSIDER : links.peers.self(),
                session,
                peerSession,
                on.offer.instance(),
                transport == null ? epoch : -1,
                links.transports.address());
    }

    long session() {
        return session;
    }

    long peerSession() {
        return peerSession;
    }

    /** Lets the stream start with another session of the peer. Returns false if it has started. */
    boolean forgetPeerSession() {
        peerSession = hasLinked ? peerSession : 0;
        return !hasLinked;
    }

    /** Says whether a link has ever carried the stream. */
    public boolean hasLinked() {
        return hasLinked;
    }

    void onHello(LinkSetup setup, Hello hello) throws IOException {
        if (!cutOff && peerSession != 0 && hello.session() != peerSession) {
            owner.failStream(peer.fault(ErrorCode.PEER_FAILED, peer.name() + " has begun another session"));
        }
        if (cutOff) {
            throw new IOException("the route to " + peer.name() + " is closed");
        }
        peerSession = hello.session();
        liveness.endSilence();
        selector.learn(hello.address());
        if (leader) {
            boolean wanted = transport == null
                    || (link != null
                            && (hello.lostEpoch() == epoch
                                    || !selector.isOffered(transport, remoteInstance)
                                    || setup.transport.priority > transport.priority));
            if (!wanted || !selector.isOffered(setup.transport, setup.remoteInstance)) {
                throw new IOException("the route has no use for it");
            }
            switchTo(setup, epoch + 1);
        }
    }

    void onResume(LinkSetup setup, long peerEpoch) throws IOException {
        if (leader ? setup.epoch != epoch || peerEpoch != epoch : peerEpoch <= epoch) {
            throw new IOException("a later link has overtaken it");
        }
        if (!leader) {
            switchTo(setup, peerEpoch);
        }
    }

    private void switchTo(LinkSetup setup, long newEpoch) {
        detach();
        claim(setup.transport);
        epoch = newEpoch;
        setup.sendResume(epoch, stream.inbox.consumed(), owner.writesStored());
    }

    void onSetupEnded(LinkSetup setup, @Nullable String failure) {
        if (link == null && setup.epoch == epoch) {
            claim(null);
        }
        if (setup.dialled != null && failure != null) {
            if (setup.hasExchangedHellos()) {
                dialAfterNs = links.engine.nanoTime() + (leader ? DEFER_NS / 10 : DEFER_NS);
            } else {
                selector.failed(setup.transport, setup.dialled.instance(), failure);
            }
        }
        review();
    }

    void attach(LinkSetup setup) throws IOException {
        if (cutOff || setup.epoch != epoch || transport != setup.transport) {
            throw new IOException("a later link has overtaken it");
        }
        stream.outbox.resumeAt(setup.remoteConsumed);
        owner.onPeersWritesStored(setup.remoteWritesStored);
        hasLinked = true;
        link = setup.channel.link();
        tls = setup.channel.tls();
        liveness.onLinked(setup.startNs);
        remoteInstance = setup.remoteInstance;
        linkAgeNs = 0;
        heartbeats.endSilence();
        unlinkedNs = -1;
        heardWhileUnlinked = false;
        deferring = false;
        dialAfterNs = links.engine.nanoTime();
        // The address may have changed since the hello.
        sendAddress();
        if (setup.transport.adapter != null && tls == null) {
            openTransfers(setup.transport.adapter, link);
        } else if (setup.transport.hasDevice && links.transfersRefusalLogged.add(setup.transport.name)) {
            new DeferredLog(Connection.class).warn("on {}, {}", links.peers.ownName(), whyNoTransfers(setup.transport));
        }
        owner.onLinked(setup.transport.name, setup.transport.sharesMemory, history.linked(setup.transport));
    }

    private void openTransfers(Adapter adapter, GuardedLink opened) {
        try {
            owner.onTransfers(adapter, opened.openTransfers(), epoch);
        } catch (IOException e) {
            new DeferredLog(Connection.class)
                    .warn("the link to {} copies everything, without RDMA: {}", peer.name(), e.getMessage());
        }
    }

    /** Says why the route is not on the best transport that this member has had; empty if it is, or is on its way there. */
    public String why() {
        if (transport != null) {
            String why = history.whyOn(transport);
            return tls != null && transport.hasDevice
                    ? whyNoTransfers(transport) + (why.isEmpty() ? "" : "; " + why)
                    : why;
        }
        String why = selector.whyNone();
        String own = problemsOn(links.peers.ownName(), links.transports.problems());
        return why.isEmpty() ? "" : why + own + problemsOn(peer.name(), liveness.problems());
    }

    private static String whyNoTransfers(OpenTransport on) {
        return on.name
                + " copies everything through TLS, with no RDMA reads, writes or atomics; for a trusted fabric, set core.encrypt=except-rdma";
    }

    private static String problemsOn(String name, String problems) {
        return problems.isEmpty() ? "" : "; on " + name + ", " + problems;
    }

    /** Ticks come often while any connection is unsettled, and there may be thousands of outsiders. */
    void tick(long elapsedNs) {
        skippedNs += elapsedNs;
        if (!peer.isOutsider() || !settled || link == null || skippedNs >= links.timeoutNs() / 64) {
            long dueNs = skippedNs;
            skippedNs = 0;
            advanceTime(dueNs);
        }
    }

    private void advanceTime(long elapsedNs) {
        if (cutOff) {
            review();
            return;
        }
        long countedNs = Links.counted(elapsedNs, links.timeoutNs());

        if (stream.takeHasReceived()) {
            liveness.endSilence();
            heartbeats.endSilence();
        } else if (hasTicked) {
            heartbeats.addSilence(countedNs);
            liveness.addSilence(countedNs);
        }
        hasTicked = true;
        liveness.follow(stream.outbox);
        if (link == null) {
            tickUnlinked(Links.counted(elapsedNs, links.graceNs));
        } else {
            tickLinked(elapsedNs);
        }
        review();
    }

    private void tickLinked(long elapsedNs) {
        linkAgeNs += elapsedNs;
        if (linkAgeNs >= STABLE_AFTER_NS) {
            selector.clearFailure(Objects.requireNonNull(transport).name);
        }
        heartbeats.tick(elapsedNs);
        if (heartbeats.isLinkAtFault()) {
            linkAgeNs = 0;
            dropLink("it carried nothing although the peer answers");
        }
    }

    private void tickUnlinked(long elapsedNs) {
        boolean peerIsToBlame = liveness.isQuiet() && links.hasTransport();
        unlinkedNs = unlinkedNs < 0 ? 0 : unlinkedNs + (peerIsToBlame ? 0 : elapsedNs);
        if (!liveness.isOverdue()) {
            links.engine.tickSoon();
        }
        boolean peerAnswers = heardWhileUnlinked || !links.hasTransport();
        if (unlinkedNs > links.graceNs && peerAnswers && transport == null && selector.bestUnfailed() == null) {
            graceExpired = true;
            owner.onNoBackend(peer.fault(
                    ErrorCode.NO_BACKEND,
                    "no transport has reached %s for core.grace (%s): %s"
                            .formatted(peer.name(), Duration.ofNanos(links.graceNs), why())));
        }
    }

    /** Receives what a peer sent before it failed. */
    public void drain() {
        if (link != null && !cutOff) {
            stream.drain(link, owner.frames());
        }
    }

    public boolean isPeerQuiet() {
        return !cutOff && liveness.isQuiet();
    }

    /** Returns for how long the peer has been silent, without the time in which this process was stopped. */
    public long silentNs() {
        return liveness.silentNs();
    }

    boolean isPeerOnLoopback() {
        return peer.location().control().getAddress().isLoopbackAddress();
    }

    boolean isStalled() {
        return !cutOff && stream.inbox.isStalled();
    }

    public boolean isEncrypted() {
        return tls != null;
    }

    /** Says whether the peer has accepted this member so lately that it cannot count it as failed yet. */
    public boolean isInTouch() {
        if (!closed) {
            liveness.onAcknowledged(stream.outbox);
        }
        return liveness.isInTouch();
    }

    /** For a peer that has been cut off: returns how long it may still count itself in touch with this member. */
    public long untilOutOfTouchNs() {
        return liveness.untilOutOfTouchNs();
    }

    /**
     * Stops the stream for good, and fails no operation yet. The link stays open and what comes on it is dropped, because the peer
     * could take its close for this member's end.
     */
    public void cutOff() {
        if (!cutOff) {
            cutOff = true;
            settled = true;
            if (stream.takeHasReceived()) {
                liveness.endSilence();
            }
            liveness.onAcknowledged(stream.outbox);
            links.abandon(setup -> setup.connection == this);
        }
    }

    /** Ends the stream for good. */
    public void close() {
        cutOff();
        closed = true;
        detach();
        stream.outbox.clear();
        links.onClosed(this);
    }
}
