package dev.yonder.offload.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.offload.BufferRange;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A command to the plugin {@code messaging}, read in place from its bytes.
 *
 * <pre>
 * SEND, DELIVER  kind (1)  addressee (8)  tag (8)   the data or, with IN_BUFFER, its range (20)
 * RECEIVE        kind (1)  tag (8)        mask (8)  with IN_BUFFER, the destination's range (20)
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record MessagingCommand(byte[] bytes) {
    /** From a member's host. */
    public static final byte SEND = 1;
    /** From a member's host. Its answer is an {@link Answer}. */
    public static final byte RECEIVE = 2;
    /** A send that the sender's worker has forwarded to the addressee's. */
    public static final byte DELIVER = 3;
    /** Added to the kind when the data is in a buffer of the domain. */
    private static final byte IN_BUFFER = 0x10;

    private static final int HEADER_BYTES = 1 + 2 * Long.BYTES;

    /** The answer to a receive: sender (8), tag (8), length (8), and then the data unless the receive had a range. */
    public record Answer(long sender, long tag, long length) {
        private static final int BYTES = 3 * Long.BYTES;

        /** With {@code inline}, leaves room for the caller to fill through {@link #inlineData}. */
        public byte[] encode(boolean inline) {
            return ByteBuffer.allocate(BYTES + (inline ? (int) length : 0))
                    .putLong(sender)
                    .putLong(tag)
                    .putLong(length)
                    .array();
        }

        public static Answer decode(byte[] answer) {
            ByteBuffer from = ByteBuffer.wrap(answer);
            return new Answer(from.getLong(), from.getLong(), from.getLong());
        }

        public static MemorySegment inlineData(byte[] answer) {
            return MemorySegment.ofArray(answer).asSlice(BYTES);
        }
    }

    public static byte[] encodeSend(long addressee, long tag, BufferRange data) {
        return data.write(header(SEND | IN_BUFFER, addressee, tag, BufferRange.BYTES))
                .array();
    }

    public static byte[] encodeSend(long addressee, long tag, MemorySegment data) {
        byte[] command = header(SEND, addressee, tag, (int) data.byteSize()).array();
        MemorySegment.copy(data, JAVA_BYTE, 0, command, HEADER_BYTES, (int) data.byteSize());
        return command;
    }

    public static byte[] encodeReceive(long tag, long mask, @Nullable BufferRange destination) {
        return destination == null
                ? header(RECEIVE, tag, mask, 0).array()
                : destination
                        .write(header(RECEIVE | IN_BUFFER, tag, mask, BufferRange.BYTES))
                        .array();
    }

    private static ByteBuffer header(int kind, long first, long second, int bodyBytes) {
        return ByteBuffer.allocate(HEADER_BYTES + bodyBytes)
                .put((byte) kind)
                .putLong(first)
                .putLong(second);
    }

    /** Changes a send into a {@link #DELIVER} in place, and returns its bytes. */
    public byte[] toDelivery() {
        bytes[0] = (byte) ((bytes[0] & IN_BUFFER) | DELIVER);
        return bytes;
    }

    public int kind() {
        return bytes[0] & ~IN_BUFFER;
    }

    public long addressee() {
        return ByteBuffer.wrap(bytes).getLong(1);
    }

    public long tag() {
        return ByteBuffer.wrap(bytes).getLong(kind() == RECEIVE ? 1 : 1 + Long.BYTES);
    }

    public long mask() {
        return ByteBuffer.wrap(bytes).getLong(1 + Long.BYTES);
    }

    /** Returns where the data is, if that is in a buffer of the domain. */
    public Optional<BufferRange> range() {
        return (bytes[0] & IN_BUFFER) == 0
                ? Optional.empty()
                : Optional.of(BufferRange.read(ByteBuffer.wrap(bytes).position(HEADER_BYTES)));
    }

    /** Returns the data of a message that has no range. */
    public MemorySegment inlineData() {
        return MemorySegment.ofArray(bytes).asSlice(HEADER_BYTES);
    }
}
