package dev.yonder.control;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.SecureRandom;

/**
 * One end of the exchange by which two processes prove to each other that they have a key. Every connection starts with it:
 * links, control ports and the rendezvous. It does no I/O. The caller sends {@link #greeting()}, and then passes each part
 * that it reads to {@link #receive}, and sends the result. One thread at a time.
 *
 * <pre>
 * greeting:   0 magic   4 wire version   8 a fresh nonce of 16 bytes
 * proof:      HMAC-SHA256 of whether its sender dialled, the dialler's greeting and the acceptor's
 * </pre>
 */
public final class Handshake {
    /** The version of everything that Yonder sends between processes. */
    public static final int WIRE_VERSION = 4;

    private static final int MAGIC = 0x594f4e44;
    public static final int GREETING_BYTES = 24;
    public static final int PROOF_BYTES = 32;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final JobKey key;
    private final boolean dialler;
    private final byte[] greeting = new byte[GREETING_BYTES];
    private byte[] peerGreeting = {};
    private int expectedBytes = GREETING_BYTES;

    public Handshake(JobKey key, boolean dialler) {
        this.key = key;
        this.dialler = dialler;
        RANDOM.nextBytes(greeting);
        ByteBuffer.wrap(greeting).putInt(MAGIC).putInt(WIRE_VERSION);
    }

    /** Returns what this end sends first. */
    public byte[] greeting() {
        return greeting.clone();
    }

    /** Returns the length of the next part to read, or 0 once the other end has proved the key. */
    public int expectedBytes() {
        return expectedBytes;
    }

    /**
     * Takes the next part, and returns the bytes to send, which may be none.
     *
     * @throws ProtocolException if the other end has another protocol, wire version or key
     */
    public byte[] receive(byte[] part) throws ProtocolException {
        if (peerGreeting.length == 0) {
            checkGreeting(ByteBuffer.wrap(part));
            peerGreeting = part;
            expectedBytes = PROOF_BYTES;
            return proof(dialler);
        }
        if (!MessageDigest.isEqual(part, proof(!dialler))) {
            throw new ProtocolException("the other end has another job key");
        }
        expectedBytes = 0;
        return new byte[0];
    }

    private static void checkGreeting(ByteBuffer fields) throws ProtocolException {
        if (fields.getInt() != MAGIC) {
            throw new ProtocolException("the other end does not speak Yonder's protocol");
        }
        int version = fields.getInt();
        if (version != WIRE_VERSION) {
            throw new ProtocolException(
                    "the other end has wire version " + version + ", and this one has " + WIRE_VERSION);
        }
    }

    /** A proof says which end made it, so it cannot be reflected. */
    private byte[] proof(boolean byDialler) {
        return key.sign(ByteBuffer.allocate(1 + 2 * GREETING_BYTES)
                .put((byte) (byDialler ? 1 : 0))
                .put(dialler ? greeting : peerGreeting)
                .put(dialler ? peerGreeting : greeting)
                .array());
    }
}
