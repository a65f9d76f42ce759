package dev.yonder.core.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.core.Mesh;
import dev.yonder.core.member.PeerAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.UUID;

/**
 * What each end of a new link says of itself, once both have proved the key.
 *
 * <pre>
 * 0 length of the rest   4 to   20 from   64 from's serial   68 session   76 known session   84 instance   92 lost epoch
 * 100 address      big-endian
 * </pre>
 *
 * @param fromSerial negative from an outsider
 * @param session names the sender's state of the stream to the receiver; a stream resumes only within one session
 * @param knownSession the receiver's session as the sender knows it, or 0
 * @param instance that of the sender's transport, as in its address
 * @param lostEpoch the epoch of the sender's last link if that is gone, and otherwise -1
 */
record Hello(
        UUID to,
        Mesh.Location from,
        int fromSerial,
        long session,
        long knownSession,
        long instance,
        long lostEpoch,
        PeerAddress address) {
    static final int MAX_BYTES = 16 << 10;
    private static final int FIXED_BYTES = 96;

    byte[] encode() {
        byte[] text = address.encode().getBytes(UTF_8);
        ByteBuffer fields = ByteBuffer.allocate(Integer.BYTES + FIXED_BYTES + text.length)
                .putInt(FIXED_BYTES + text.length)
                .putLong(to.getMostSignificantBits())
                .putLong(to.getLeastSignificantBits());
        from.write(fields);
        return fields.putInt(fromSerial)
                .putLong(session)
                .putLong(knownSession)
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
                Mesh.Location.read(rest),
                rest.getInt(),
                rest.getLong(),
                rest.getLong(),
                rest.getLong(),
                rest.getLong(),
                PeerAddress.decode(UTF_8.decode(rest).toString()));
    }
}
