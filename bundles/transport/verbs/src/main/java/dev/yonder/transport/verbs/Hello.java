package dev.yonder.transport.verbs;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The message in which each end of a reliable connection describes its queue pair to the other. Big-endian.
 *
 * <pre>
 * magic (4)  queue pair (4)  first packet (4)  ethernet (1)  LID (2)  partition key (2)  GID (16)  MTU (1)  reads (1)
 * receives (2)  ring address (8)  ring key (4)
 * </pre>
 *
 * @param firstPacket the sequence number that its sends start at
 * @param mtu as an {@code ibv_mtu}
 * @param reads how many reads and atomics it starts, and serves, at once
 * @param receives how many receives it has posted
 * @param ringAddress where the other end writes its messages
 */
record Hello(
        int queuePair,
        int firstPacket,
        boolean ethernet,
        int lid,
        int partitionKey,
        Gid gid,
        int mtu,
        int reads,
        int receives,
        long ringAddress,
        int ringKey) {
    static final int BYTES = 4 + 4 + 4 + 1 + 2 + 2 + Abi.Gid.BYTES + 1 + 1 + 2 + 8 + 4;

    /** "YVB" and a version, which also covers the size of the message ring. */
    private static final int MAGIC = 0x59564202;

    byte[] encode() {
        return ByteBuffer.allocate(BYTES)
                .putInt(MAGIC)
                .putInt(queuePair)
                .putInt(firstPacket)
                .put((byte) (ethernet ? 1 : 0))
                .putChar((char) lid)
                .putChar((char) partitionKey)
                .put(gid.bytes())
                .put((byte) mtu)
                .put((byte) reads)
                .putChar((char) receives)
                .putLong(ringAddress)
                .putInt(ringKey)
                .array();
    }

    static Hello decode(byte[] bytes) throws IOException {
        ByteBuffer fields = ByteBuffer.wrap(bytes);
        if (fields.getInt() != MAGIC) {
            throw new IOException("the other end is not this version of the verbs transport");
        }
        Hello hello = new Hello(
                fields.getInt(),
                fields.getInt(),
                fields.get() != 0,
                fields.getChar(),
                fields.getChar(),
                Gid.read(fields),
                fields.get(),
                fields.get(),
                fields.getChar(),
                fields.getLong(),
                fields.getInt());
        if (hello.mtu < Abi.IBV_MTU_256
                || hello.mtu > Abi.IBV_MTU_4096
                || hello.reads < 1
                || hello.receives < Credits.LEAST_RECEIVES
                || hello.receives > Credits.MAX_RECEIVES) {
            throw new IOException("the other end offers MTU code %d, %d reads and %d receives"
                    .formatted(hello.mtu, hello.reads, hello.receives));
        }
        return hello;
    }

    /** Throws, with the reason, if the two ports cannot exchange packets. An adapter would find that out only by timing out. */
    void requirePathTo(Hello peer) throws IOException {
        if (peer.ethernet != ethernet) {
            throw new IOException("the two ports are not both InfiniBand or both RoCE");
        }
        Partition.requireShared(partitionKey, peer.partitionKey);
        if (isRoutedTo(peer) && (gid.routedLid() == 0 || peer.gid.routedLid() == 0)) {
            throw new IOException(
                    "the InfiniBand subnets are %016x here and %016x at the peer, and the GIDs give no routed LID between them"
                            .formatted(gid.subnet(), peer.gid.subnet()));
        }
    }

    /** Says whether the peer is in another InfiniBand subnet. */
    boolean isRoutedTo(Hello peer) {
        return !ethernet && gid.subnet() != peer.gid.subnet();
    }
}
