package dev.yonder.offload;

import java.nio.ByteBuffer;

/**
 * Some bytes of one of a participant's buffers.
 *
 * @param buffer the buffer's index
 * @param offset from the buffer's first byte
 * @param byteSize how many
 */
public record BufferRange(int buffer, long offset, long byteSize) {
    /** The length of what {@link #write} writes. */
    public static final int BYTES = Integer.BYTES + 2 * Long.BYTES;

    /**
     * Reads one from a command.
     *
     * @param from has {@link #BYTES} or more left, and is moved past them
     * @return the range
     */
    public static BufferRange read(ByteBuffer from) {
        return new BufferRange(from.getInt(), from.getLong(), from.getLong());
    }

    /**
     * Writes it into a command, and returns that.
     *
     * @param to has room for {@link #BYTES}, and is moved past them
     * @return {@code to}
     */
    public ByteBuffer write(ByteBuffer to) {
        return to.putInt(buffer).putLong(offset).putLong(byteSize);
    }
}
