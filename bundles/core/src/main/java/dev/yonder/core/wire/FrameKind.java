package dev.yonder.core.wire;

import dev.yonder.core.Target;

/** What a frame is, its code, and what its fields mean. */
public enum FrameKind {
    /** a: stream bytes consumed; b: operations done. Also the heartbeat. */
    ACK(0, Body.NONE, 0),
    /** a: region; b: offset. */
    PUT(1, Body.STREAMED, Frame.MAX_BULK_BYTES),
    /** a: region; b: offset; c: where the bytes go at the origin; length: how many. */
    GET(2, Body.NONE, Frame.MAX_BULK_BYTES),
    /** a: region; b: offset; c: operand; body: the expected value. */
    ATOMIC(3, Body.WHOLE, Long.BYTES),
    /** a: region; b: offset; c: where the old elements go at the origin, or -1. */
    ACCUMULATE(4, Body.WHOLE, Frame.MAX_STAGED_BYTES),
    /** a: port; b: tag; c: 1 if it belongs to no operation and wants a {@link #RECEIPT}. */
    MESSAGE(5, Body.STREAMED, Target.MAX_MESSAGE_BYTES),
    /** Ends an operation that has nothing more to send. */
    END(6, Body.NONE, 0),
    /** a: operation number; b: where the bytes go. */
    DATA(7, Body.STREAMED, Frame.MAX_BULK_BYTES),
    /** a: operation number; b: an atomic's old bits. */
    VALUE(8, Body.NONE, 0),
    /** a: operation number; b: the serial plus one of a member whose failure is the cause, or 0; body: a fault. */
    ERROR(9, Body.WHOLE, Frame.MAX_STAGED_BYTES),
    /** a: context; b: the fragment's header; c: its key. */
    FRAGMENT(10, Body.STREAMED, Frame.MAX_STAGED_BYTES),
    /** a: fragments read; b: 1 if the sender has no room in the receiver's mailbox. Also wakes the receiver. */
    MAILBOX(11, Body.NONE, 0),
    /** Body: the sender's transports. */
    ADDRESS(12, Body.WHOLE, Frame.MAX_STAGED_BYTES),
    /** a: a link's epoch. The sender has nothing in flight, and starts nothing more on that link. */
    QUIET(13, Body.NONE, 0),
    /** a: region; b: a link's epoch, as in the next three. Asks for the region's RDMA key. */
    KEY_WANTED(14, Body.NONE, 0),
    /** c: the key; body: address, size and rights, or nothing if the region has no key. */
    KEY(15, Body.WHOLE, Frame.KEY_BYTES),
    /** Asks the peer to finish with a key. */
    KEY_RECALLED(16, Body.NONE, 0),
    /** The sender has no transfer in flight with that key, and starts none. */
    KEY_RETURNED(17, Body.NONE, 0),
    /** a: region; b: offset; c: stride; body: the length of a piece in 8 bytes, and then the pieces with no gaps. */
    PUT_STRIDED(18, Body.WHOLE, Frame.MAX_STAGED_BYTES),
    /** Answers the oldest message that wants one. Body: a fault, or nothing if the port has taken it. */
    RECEIPT(19, Body.WHOLE, Frame.MAX_STAGED_BYTES),
    /** Between outsiders. a: a step in ending their session; b: for how many nanoseconds the sender has found it idle. */
    SESSION(20, Body.NONE, 0);

    /** How the bytes after the header are handed over. */
    enum Body {
        NONE,
        WHOLE,
        STREAMED
    }

    final int code;
    final Body body;
    final int maxLength;

    FrameKind(int code, Body body, int maxLength) {
        this.code = code;
        this.body = body;
        this.maxLength = maxLength;
    }
}
