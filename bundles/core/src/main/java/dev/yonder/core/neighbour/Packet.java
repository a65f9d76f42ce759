package dev.yonder.core.neighbour;

/** Bytes from a neighbour, and the descriptor that came with them or {@link UnixSockets#NONE}. The receiver closes that. */
public final class Packet {
    public final byte[] bytes;
    public final int descriptor;

    Packet(byte[] bytes, int descriptor) {
        this.bytes = bytes;
        this.descriptor = descriptor;
    }
}
