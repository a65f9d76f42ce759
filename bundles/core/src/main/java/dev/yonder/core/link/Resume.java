package dev.yonder.core.link;

import java.nio.ByteBuffer;

/**
 * The last message of a {@link LinkSetup}: two big-endian longs.
 *
 * @param epoch the new link's number, which the leader chose
 * @param consumed how many bytes of the stream its sender has consumed
 */
record Resume(long epoch, long consumed) {
    static final int BYTES = 16;

    byte[] encode() {
        return ByteBuffer.allocate(BYTES).putLong(epoch).putLong(consumed).array();
    }

    static Resume decode(ByteBuffer fields) {
        return new Resume(fields.getLong(), fields.getLong());
    }
}
