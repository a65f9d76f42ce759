package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.link.Connection;
import dev.yonder.core.link.StatusReply;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.PeerStream;
import org.jspecify.annotations.Nullable;

/**
 * The life of one stream to an outsider. It ends in a <i>loss</i>, which fails what was under way, or by agreement, after which
 * waiting operations open the next. The caller holds the progress lock.
 *
 * <p>An end that has nothing under way asks to close, and starts nothing more. The other agrees if it has nothing under way either,
 * and also starts nothing more. From then on the end of the stream can lose nothing, however it comes.
 */
final class Session implements Connection.Watcher {
    /** A session that has been idle for this long is closed. */
    static final long IDLE_NS = 60_000_000_000L;

    /** How long a session must be idle after a decline, before it is asked again to make room. */
    private static final long DECLINED_NS = 1_000_000_000;

    // The steps in a SESSION frame.
    private static final long ASK = 0;
    private static final long AGREE = 1;
    private static final long DECLINE = 2;
    private static final long GOODBYE = 3;

    final PeerRoute route;

    private final Outsiders outsiders;
    private final PeerStream stream;
    private State state = State.OPEN;
    private long idleNs;
    private long activity;

    /** Whether the peer has declined to close, and not for long enough to ask again. */
    private boolean declined;

    /** Once it has ended: its loss, or null. */
    private @Nullable Fault ending;

    private enum State {
        OPEN,
        ASKED,
        AGREED,
        ENDED
    }

    Session(Outsiders outsiders, PeerRoute route, PeerStream stream) {
        this.outsiders = outsiders;
        this.route = route;
        this.stream = stream;
    }

    /** Says whether new operations may enter the stream. */
    boolean isOpen() {
        return state == State.OPEN;
    }

    /** Says whether it is about to end by agreement. */
    boolean isClosing() {
        return !isOpen() && !route.connection().isPeerQuiet();
    }

    /** Returns for how long it has been idle, or -1 if it cannot be asked to close now. */
    long closableForNs() {
        return isOpen() && !declined && isUnused() && !route.connection().isPeerQuiet() ? idleNs : -1;
    }

    private boolean isUnused() {
        long now = route.activity();
        if (now != activity || route.takeDirectUse()) {
            activity = now;
            idleNs = 0;
        }
        return route.connection().isOpen() && !route.needsSession();
    }

    void tick(long elapsedNs) {
        if (!isOpen() || !isUnused()) {
            idleNs = 0;
        } else if ((idleNs += elapsedNs) >= IDLE_NS) {
            askToClose();
        } else if (idleNs >= DECLINED_NS) {
            declined = false;
        }
    }

    void askToClose() {
        if (route.routes.ports.hasCalls(route)) {
            decline();
        } else {
            state = State.ASKED;
            send(ASK);
        }
    }

    private void decline() {
        state = State.OPEN;
        declined = true;
        idleNs = 0;
    }

    private void send(long step) {
        stream.outbox.add(Frame.head(FrameKind.SESSION, false, 0), step, idleNs, 0);
    }

    /** Called from inside the connection's exchange. */
    void onFrame(Frame frame) {
        if (frame.a == ASK) {
            answer(frame.b);
        } else if (frame.a == AGREE && !isOpen()) {
            endLater(null);
        } else if (frame.a == DECLINE && state == State.ASKED) {
            decline();
            outsiders.onDeclined();
        } else if (frame.a == GOODBYE) {
            endLater(failure("it has closed"));
        }
    }

    /** The peer cannot see the direct lane, so the session must have been idle here too. */
    private void answer(long peerIdleNs) {
        boolean agrees = !isOpen() || (isUnused() && idleNs >= peerIdleNs / 2 && !route.routes.ports.hasCalls(route));
        if (agrees && state != State.ENDED) {
            state = State.AGREED;
        }
        send(agrees ? AGREE : DECLINE);
    }

    void onUnlinked() {
        if (state == State.AGREED) {
            endLater(null);
        }
    }

    /** Tells the peer that this member is closing, as far as the link takes that at once. */
    void sayGoodbye() {
        send(GOODBYE);
        route.connection().flush();
    }

    @Override
    public void suspect(FailureCause cause) {
        // A stream that never started can start in another session.
        boolean unstarted = cause == FailureCause.FAILED_BY_IT
                && isCurrent()
                && !route.connection().hasLinked();
        endLater(
                unstarted
                        ? null
                        : lossBy(failure(
                                cause == FailureCause.FAILED_BY_IT ? "it has ended the session" : cause.text())));
    }

    @Override
    public void onTurnedAway(StatusReply reply) {
        if (!isCurrent()) {
            return;
        }
        PeerEntry peer = route.entry;
        boolean hasLinked = route.connection().hasLinked();
        if (reply.status() == StatusReply.Status.STRANGER) {
            endLater(
                    hasLinked
                            ? lossBy(failure("something else listens at its address"))
                            : peer.fault(
                                    ErrorCode.PROTOCOL_ERROR, "cannot reach " + peer.name() + ": " + reply.problems()));
        } else if (reply.status() == StatusReply.Status.FULL) {
            endLater(peer.fault(ErrorCode.LIMIT_EXCEEDED, Outsiders.describeLimit(peer.name())));
        } else if (!hasLinked) {
            endLater(
                    peer.fault(
                            ErrorCode.PEER_FAILED,
                            "cannot reach " + peer.name()
                                    + ", which listens on the loopback interface of another host or network namespace; give it job.interface, or give both one core.socketDir"));
        }
    }

    /** Returns the loss of a session that the peer has left for another, or null if it had agreed to end. */
    @Nullable
    Fault lossBySuccessor() {
        return lossBy(failure("it has begun another session"));
    }

    private @Nullable Fault lossBy(Fault fault) {
        return state == State.ENDED ? ending : isOpen() ? fault : null;
    }

    private Fault failure(String why) {
        return route.entry.fault(ErrorCode.PEER_FAILED, route.entry.name() + " failed: " + why);
    }

    private boolean isCurrent() {
        return equals(route.session());
    }

    /** Ends it at the start of the next cycle, unless it is ending already. */
    void endLater(@Nullable Fault loss) {
        if (state != State.ENDED) {
            state = State.ENDED;
            ending = loss;
            route.engine.post(() -> outsiders.end(this, loss));
        }
    }
}
