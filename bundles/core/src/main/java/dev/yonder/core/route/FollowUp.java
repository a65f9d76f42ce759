package dev.yonder.core.route;

import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import org.jspecify.annotations.Nullable;

/**
 * The completion of an operation whose success is followed by a message. The {@link Sender} writes the message as the last frame of
 * a put or an atomic, which costs no round trip. After any other operation it is sent by itself, and waits for a receipt.
 */
public final class FollowUp implements Completion {
    final long port;
    final byte[] body;

    /** Whether the operation has carried the message. Guarded by the progress lock. */
    boolean carried;

    private final PeerRoute route;
    private final Completion then;
    private long result;

    public FollowUp(PeerRoute route, long port, byte[] body, Completion then) {
        this.route = route;
        this.port = port;
        this.body = body;
        this.then = then;
    }

    @Override
    public void succeed(long value) {
        if (carried) {
            then.succeed(value);
            return;
        }
        result = value;
        route.engine.run(() -> route.followUp(this));
        if (!route.engine.holdsLock()) {
            route.engine.progress();
        }
    }

    /** Takes the port's answer: null, or why it has not taken the message. */
    void end(@Nullable Fault fault) {
        if (fault == null) {
            then.succeed(result);
        } else {
            route.countFailure(port, fault);
            then.fail(fault);
        }
    }

    @Override
    public void fail(Fault fault) {
        then.fail(fault);
    }

    @Override
    public void fail(Fault fault, Runnable onSeen) {
        then.fail(fault, onSeen);
    }
}
