package dev.yonder.services.window;

import dev.yonder.core.Context;
import dev.yonder.core.Progress;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The posts, or the completions, that pass between this rank and one member, counted in each direction. Epochs let only one
 * thread at a time send, and only one wait.
 */
final class Signal implements Progress.Condition {
    final Member member;
    /** The member's count, in this rank's memory. */
    private final Counter incoming;
    /** The count that the current or last epoch waits for. */
    long awaited;

    private final WindowState site;
    private final boolean isPost;
    private @Nullable Counter outgoing;
    private long sent;

    Signal(WindowState site, Member member, boolean isPost) {
        this.site = site;
        this.member = member;
        this.isPost = isPost;
        incoming = site.control.counter(member.rank, isPost);
    }

    /** Raises this rank's count at the member. Returns true if that took a note, which leaves in the next turn of progress. */
    boolean send() {
        long count = ++sent;
        Control control = member.direct();
        if (control != null) {
            if (outgoing == null) {
                outgoing = control.counter(site.rank, isPost);
            }
            if (!outgoing.raise(count)) {
                return false;
            }
        }
        site.sendUnordered(member.rank, WindowPort.encodeSignal(isPost, count));
        return true;
    }

    /** As {@link #send()}, always by a note, which has a report after the count. */
    void sendWithLosses(byte[] report) {
        site.sendUnordered(member.rank, WindowPort.encodeComplete(++sent, report));
    }

    @Override
    public boolean holds() {
        return incoming.hasReached(awaited);
    }

    /**
     * Waits until it has come or the window is closed, and throws if the member can no longer send it.
     *
     * @param afterFailure whether to wait as {@link Context.Waits#awaitAfterFailure} does
     */
    void await(String what, boolean afterFailure) {
        if (!holds() && !site.engine.poll(this, member.mayStore())) {
            sleep(what, afterFailure);
        }
    }

    private void sleep(String what, boolean afterFailure) {
        Context.Waits waits = site.context.waits();
        long count = awaited;
        BooleanSupplier over = () -> incoming.hasReached(count) || site.isClosed();
        incoming.setAsleep(true);
        try {
            if (afterFailure) {
                waits.awaitAfterFailure(member.rank, over, what);
            } else {
                waits.await(member.rank, over, what, false);
            }
        } finally {
            incoming.setAsleep(false);
        }
    }
}
