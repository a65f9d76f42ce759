package dev.yonder.core.collective;

import dev.yonder.core.mailbox.Fragment;

/** A message that has come, or has been offered. The caller holds the progress lock. */
final class Arrival {
    final MessagePeer peer;
    final int tag;
    final long length;

    /** Its place among its context's messages. */
    final long order;

    /** The sender's number for a long message, or 0. */
    final long offer;

    /** The whole of a short one. */
    Fragment fragment;

    Arrival(MessagePeer peer, Fragment fragment, long order) {
        boolean offered = fragment.kindAndFlags() == MessagePeer.OFFER;
        this.peer = peer;
        this.fragment = fragment;
        this.order = order;
        tag = (int) fragment.key();
        length = offered ? fragment.word(0) : fragment.length();
        offer = offered ? fragment.word(1) : 0;
    }

    /** Returns the serial. */
    int source() {
        return peer.mailbox.peer();
    }
}
