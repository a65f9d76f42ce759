package dev.yonder.core.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.core.member.PeerAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.UUID;

/**
 * What each end of a new link says of itself, once both have proved the key.
 *
 * <pre>
 * 0 length of the rest   4 to   20 from   36 from's serial   40 session   48 instance   56 lost epoch   64 address      big-endian
 * </pre>
 *
 * @param session names the sender's state of the stream to the receiver; a stream resumes only within one session
 * @param instance that of the sender's transport, as in its address
 * @param lostEpoch the epoch of the sender's last link if that is gone, and otherwise -1
 */
record Hello(UUID to, UUID from, int fromSerial, long session, long instance, long lostEpoch, PeerAddress address) {
    static final int MAX_BYTES = 16 << 10;
    private static final int FIXED_BYTES = 60;

    byte[] encode() {
        byte[] text = address.encode().getBytes(UTF_8);
        return ByteBuffer.allocate(Integer.BYTES + FIXED_BYTES + text.length)
                .putInt(FIXED_BYTES + text.length)
                .putLong(to.getMostSignificantBits())
                .putLong(to.getLeastSignificantBits())
                .putLong(from.getMostSignificantBits())
                .putLong(from.getLeastSignificantBits())
                .putInt(fromSerial)
                .putLong(session)
                .putLong(instance)
                .putLong(lostEpoch)
                .put(text)
                .array();
    }

    /** Reads the first four bytes, and returns how many follow. */
    static int decodeLength(ByteBuffer start) throws ProtocolException {
        int length = start.getInt();
        if (length <= FIXED_BYTES || length > MAX_BYTES) {
            throw new ProtocolException("a hello of " + length + " bytes, where the limit is " + MAX_BYTES);
        }
        return length;
    }

    static Hello decode(ByteBuffer rest) throws ProtocolException {
        return new Hello(
                new UUID(rest.getLong(), rest.getLong()),
                new UUID(rest.getLong(), rest.getLong()),
                rest.getInt(),
                rest.getLong(),
                rest.getLong(),
                rest.getLong(),
                PeerAddress.decode(UTF_8.decode(rest).toString()));
    }
}
