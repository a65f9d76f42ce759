package dev.yonder.core.wire;

/** What a frame is, and what its fields mean. The order is part of the wire version. */
public enum FrameKind {
    /** a: stream bytes consumed; b: operations done. Also the heartbeat. */
    ACK(Body.NONE, 0),
    /** a: region; b: offset. */
    PUT(Body.STREAMED, Frame.MAX_BULK_BYTES),
    /** a: region; b: offset; c: where the bytes go at the origin; length: how many. */
    GET(Body.NONE, Frame.MAX_BULK_BYTES),
    /** a: region; b: offset; c: operand; body: the expected value. */
    ATOMIC(Body.WHOLE, Long.BYTES),
    /** a: region; b: offset; c: where the old elements go at the origin, or -1. */
    ACCUMULATE(Body.WHOLE, Frame.MAX_STAGED_BYTES),
    /** a: port; b: tag. */
    MESSAGE(Body.STREAMED, Frame.MAX_MESSAGE_BYTES),
    /** Ends an operation that has nothing more to send. */
    END(Body.NONE, 0),
    /** a: operation number; b: where the bytes go. */
    DATA(Body.STREAMED, Frame.MAX_BULK_BYTES),
    /** a: operation number; b: an atomic's old bits. */
    VALUE(Body.NONE, 0),
    /** a: operation number; body: a fault. */
    ERROR(Body.WHOLE, Frame.MAX_STAGED_BYTES),
    /** a: context; b: the letter's header; c: its key. */
    LETTER(Body.STREAMED, Frame.MAX_STAGED_BYTES),
    /** a: letters read; b: 1 if the sender has no room in the receiver's mailbox. Also wakes the receiver. */
    MAILBOX(Body.NONE, 0),
    /** Body: the sender's transports. */
    CARD(Body.WHOLE, Frame.MAX_STAGED_BYTES),
    /** a: a link's epoch. The sender has nothing in flight, and starts nothing more on that link. */
    QUIET(Body.NONE, 0),
    /** a: region; b: a link's epoch, as in the next three. Asks for the region's RDMA key. */
    KEY_WANTED(Body.NONE, 0),
    /** c: the key; body: address, size and rights, or nothing if the region has no key. */
    KEY(Body.WHOLE, Frame.KEY_BYTES),
    /** Asks the peer to finish with a key. */
    KEY_RECALLED(Body.NONE, 0),
    /** The sender has no transfer in flight with that key, and starts none. */
    KEY_RETURNED(Body.NONE, 0);

    /** How the bytes after the header are handed over. */
    enum Body {
        NONE,
        WHOLE,
        STREAMED
    }

    final Body body;
    final int maxLength;

    FrameKind(Body body, int maxLength) {
        this.body = body;
        this.maxLength = maxLength;
    }
}
