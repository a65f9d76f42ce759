package dev.yonder.services.window;

import dev.yonder.core.Context;
import dev.yonder.core.Progress;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The posts, or else the completions, between this rank and one peer, counted in each direction. {@link Epochs} lets
 * one thread at a time send, and one wait.
 */
final class Signal implements Progress.Condition {
    final WindowPeer peer;
    /** The peer's count, in this rank's memory. */
    private final SignalCounter incoming;
    /** The count that the current or last epoch waits for. */
    long awaited;

    private final WindowState window;
    private final boolean isPost;
    private @Nullable SignalCounter outgoing;
    private long sent;

    Signal(WindowState window, WindowPeer peer, boolean isPost) {
        this.window = window;
        this.peer = peer;
        this.isPost = isPost;
        incoming = window.control.counter(peer.rank, isPost);
    }

    /** Increments this rank's count at the peer. Returns true if it queued a message for the next progress cycle. */
    boolean send() {
        long count = ++sent;
        ControlBlock control = peer.directControl();
        if (control != null) {
            if (outgoing == null) {
                outgoing = control.counter(window.rank, isPost);
            }
            if (!outgoing.raise(count)) {
                return false;
            }
        }
        window.sendUnordered(peer.rank, WindowPort.encodeSignal(isPost, count));
        return true;
    }

    /** Sends a completion that carries a {@link LossReport}. It always goes by message. */
    void sendWithLosses(byte[] report) {
        window.sendUnordered(peer.rank, WindowPort.encodeComplete(++sent, report));
    }

    @Override
    public boolean holds() {
        return incoming.hasReached(awaited);
    }

    /**
     * Waits for the awaited count or the window's close. Throws if the peer can no longer send the signal.
     *
     * @param afterFailure whether to wait as {@link Context.Waits#awaitAfterFailure} does
     */
    void await(String what, boolean afterFailure) {
        if (!holds() && !window.engine.poll(this, peer.mayStore())) {
            sleep(what, afterFailure);
        }
    }

    private void sleep(String what, boolean afterFailure) {
        Context.Waits waits = window.context.waits();
        long count = awaited;
        BooleanSupplier done = () -> incoming.hasReached(count) || window.isClosed();
        incoming.setAsleep(true);
        try {
            if (afterFailure) {
                waits.awaitAfterFailure(peer.rank, done, what);
            } else {
                waits.await(peer.rank, done, what, false);
            }
        } finally {
            incoming.setAsleep(false);
        }
    }
}
