package dev.yonder.core.neighbour;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.internal.WireCodes;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a member asks at a neighbour's Unix socket, as one packet. The answer is a packet that starts with 1, or the single byte 0.
 *
 * <pre>
 * 0 kind   1 id   9 text      big-endian
 * </pre>
 */
public record NeighbourRequest(Kind kind, long id, String text) {
    /** The most that a packet holds, in either direction. */
    static final int PACKET_BYTES = 32 << 10;

    private static final int TEXT_AT = 1 + Long.BYTES;
    private static final WireCodes.Table<Kind> BY_CODE = new WireCodes.Table<>(Kind.values(), kind -> kind.code);

    /** What is asked for. */
    public enum Kind {
        /** The descriptor of the block whose token is the id. */
        BLOCK(1),
        /** The descriptor that is offered under an open id, and its stamp. */
        OPEN(2),
        /** A pidfd of the member's process. */
        PROCESS(3),
        /** The reply to the status request in the text. */
        STATUS(4);

        private final int code;

        Kind(int code) {
            this.code = code;
        }
    }

    public NeighbourRequest(Kind kind, long id) {
        this(kind, id, "");
    }

    byte[] encode() {
        byte[] bytes = text.getBytes(UTF_8);
        return ByteBuffer.allocate(TEXT_AT + bytes.length)
                .put((byte) kind.code)
                .putLong(id)
                .put(bytes)
                .array();
    }

    static NeighbourRequest decode(byte[] packet) throws ProtocolException {
        Kind kind = packet.length < TEXT_AT ? null : BY_CODE.find(Byte.toUnsignedInt(packet[0]));
        if (kind == null) {
            throw new ProtocolException("a packet of " + packet.length + " bytes that is no request");
        }
        return new NeighbourRequest(
                kind, ByteBuffer.wrap(packet).getLong(1), new String(packet, TEXT_AT, packet.length - TEXT_AT, UTF_8));
    }
}
