package dev.yonder.core.link;

import java.nio.ByteBuffer;

/**
 * The last message of a {@link LinkSetup}: three big-endian longs.
 *
 * @param epoch the new link's number, which the leader chose
 * @param consumed how many bytes of the stream its sender has consumed
 * @param writesStored how many of the receiver's RDMA writes its sender has stored on earlier links, or -1 if it cannot tell
 */
record Resume(long epoch, long consumed, long writesStored) {
    static final int BYTES = 24;

    byte[] encode() {
        return ByteBuffer.allocate(BYTES)
                .putLong(epoch)
                .putLong(consumed)
                .putLong(writesStored)
                .array();
    }

    static Resume decode(ByteBuffer fields) {
        return new Resume(fields.getLong(), fields.getLong(), fields.getLong());
    }
}
