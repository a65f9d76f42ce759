package dev.yonder.transport.verbs;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The message in which each end of a reliable connection describes its queue pair to the other. Big-endian.
 *
 * <pre>
 * magic (4)  queue pair (4)  first packet (4)  ethernet (1)  LID (2)  GID (16)  MTU (1)  reads (1)
 * </pre>
 *
 * @param firstPacket the sequence number that its sends start at
 * @param mtu as an {@code ibv_mtu}
 * @param reads how many reads and atomics it starts, and serves, at once
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Hello(int queuePair, int firstPacket, boolean ethernet, int lid, byte[] gid, int mtu, int reads) {
    static final int BYTES = 4 + 4 + 4 + 1 + 2 + Abi.Gid.BYTES + 1 + 1;

    /** "YVB" and a version, which also covers the sizes of the message rings. */
    private static final int MAGIC = 0x59564201;

    byte[] encode() {
        return ByteBuffer.allocate(BYTES)
                .putInt(MAGIC)
                .putInt(queuePair)
                .putInt(firstPacket)
                .put((byte) (ethernet ? 1 : 0))
                .putChar((char) lid)
                .put(gid)
                .put((byte) mtu)
                .put((byte) reads)
                .array();
    }

    static Hello decode(byte[] bytes) throws IOException {
        ByteBuffer fields = ByteBuffer.wrap(bytes);
        if (fields.getInt() != MAGIC) {
            throw new IOException("the other end is not this version of the verbs transport");
        }
        int queuePair = fields.getInt();
        int firstPacket = fields.getInt();
        boolean ethernet = fields.get() != 0;
        int lid = fields.getChar();
        byte[] gid = new byte[Abi.Gid.BYTES];
        fields.get(gid);
        int mtu = fields.get();
        int reads = fields.get();
        if (mtu < Abi.IBV_MTU_256 || mtu > Abi.IBV_MTU_4096 || reads < 1) {
            throw new IOException("the other end offers MTU code " + mtu + " and " + reads + " reads");
        }
        return new Hello(queuePair, firstPacket, ethernet, lid, gid, mtu, reads);
    }
}
