package dev.yonder.core.collective;

import dev.yonder.core.mailbox.Fragment;

/** A message that has come, or has been offered. Under the role. */
final class Arrival {
    final MessagePeer peer;
    final int tag;
    final long length;

    /** Its place among its context's messages. */
    final long order;

    /** The sender's number for a long message, or 0. */
    final long offer;

    /** The whole of a short one. */
    Fragment letter;

    Arrival(MessagePeer peer, Fragment letter, long order) {
        boolean offered = letter.kindAndFlags() == MessagePeer.OFFER;
        this.peer = peer;
        this.letter = letter;
        this.order = order;
        tag = (int) letter.key();
        length = offered ? letter.word(0) : letter.length();
        offer = offered ? letter.word(1) : 0;
    }

    /** Returns the world rank. */
    int source() {
        return peer.mailbox.peer();
    }
}
