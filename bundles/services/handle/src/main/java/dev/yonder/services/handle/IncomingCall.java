package dev.yonder.services.handle;

import dev.yonder.core.Parts;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.core.Port;

/** A request to a function, at the owner. The origin heeds the first answer, and ignores any other. Thread-safe. */
final class IncomingCall {
    /** A longer reply goes through the ring, whose windows keep replies from piling up in the stream. */
    private static final int SMALL_REPLY_BYTES = 4096;

    final CallMessage message;
    /** Whether a function was in place for it when it arrived. */
    final boolean hadFunction;
    /** Whether a close has written it off, as a get whose origin has failed. Under the role. */
    boolean dropped;

    private final Parts parts;
    private final long replyTag;

    IncomingCall(Parts parts, CallMessage message, long replyTag, boolean hadFunction) {
        this.parts = parts;
        this.message = message;
        this.replyTag = replyTag;
        this.hadFunction = hadFunction;
    }

    /** Off the role. It waits until a long reply has arrived, and throws if it cannot. */
    void reply(byte[] body) {
        int origin = message.call.origin();
        if (body.length <= SMALL_REPLY_BYTES) {
            parts.messenger().reply(origin, replyTag, body);
            return;
        }
        Promise<Long> arrived = new Promise<>(parts.engine());
        parts.messenger().send(origin, Port.REPLY, replyTag, body, arrived.ending(result -> result));
        arrived.join();
    }

    /** Says whether it is a get whose origin has failed, so that nothing is lost with it. */
    boolean isUnwanted() {
        return !message.isPut && parts.roster().hasFailed(message.call.origin());
    }

    /** Any thread. */
    void refuse(Fault fault) {
        parts.messenger().refuse(message.call.origin(), replyTag, fault);
    }
}
