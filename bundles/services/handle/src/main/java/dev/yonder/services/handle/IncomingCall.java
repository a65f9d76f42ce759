package dev.yonder.services.handle;

import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;

/** A request to a function, at the owner. The origin heeds the first answer, and ignores any other. Thread-safe. */
final class IncomingCall {
    /** A longer reply goes through the ring, whose windows keep replies from piling up in the stream. */
    private static final int SMALL_REPLY_BYTES = 4096;

    final CallMessage message;
    /** Whether a function was in place for it when it arrived. */
    final boolean hadFunction;
    /** Whether a close has written it off, as a get whose origin has failed. Under the role. */
    boolean dropped;

    private final Lease lease;
    private final Target origin;
    private final long replyTag;

    IncomingCall(Lease lease, Target origin, CallMessage message, long replyTag, boolean hadFunction) {
        this.lease = lease;
        this.origin = origin;
        this.message = message;
        this.replyTag = replyTag;
        this.hadFunction = hadFunction;
    }

    /** Off the role. It waits until a long reply has arrived, and throws if it cannot. */
    void reply(byte[] body) {

        if (body.length <= SMALL_REPLY_BYTES) {
            origin.reply(replyTag, body);
            return;
        }
        Promise<Long> arrived = new Promise<>(lease.progress());
        origin.replyInOrder(replyTag, body, arrived.completion(result -> result));
        arrived.join();
    }

    /** Says whether it is a get whose origin has failed, so that nothing is lost with it. */
    boolean isUnwanted() {
        return !message.isPut && lease.mesh().hasFailed(origin.serial());
    }

    /** Any thread. */
    void refuse(Fault fault) {
        origin.refuse(replyTag, fault);
    }
}
