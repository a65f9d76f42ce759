package dev.yonder.control;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.SecureRandom;

/**
 * One end of the exchange by which two processes prove to each other that they have a key. Every connection starts with it:
 * links, control ports, Unix sockets and the rendezvous. It does no I/O. One thread at a time.
 *
 * <ol>
 *   <li>Both ends send a {@link #greeting()}.
 *   <li>If either has asked for it, {@link Tls} starts, and carries all that follows.
 *   <li>The dialler sends its {@link #proof()}.
 *   <li>The acceptor sends its own if that was right, and otherwise a {@link #refusal()}. So a caller learns nothing of the key.
 * </ol>
 *
 * <pre>
 * greeting:   0 magic   4 wire version   8 1 to ask for TLS, or 0   9 a fresh nonce of 15 bytes
 * proof:      HMAC-SHA256 of whether its sender dialled, the dialler's greeting, the acceptor's, and TLS's channel binding
 * </pre>
 *
 * <p>A relay that ends TLS itself has two sessions, so the proofs fail. So they do if it changes a greeting.
 */
public final class Handshake {
    /** The version of everything that Yonder sends between processes. */
    public static final int WIRE_VERSION = 8;

    private static final int MAGIC = 0x594f4e44;
    private static final int TLS_AT = 8;
    public static final int GREETING_BYTES = 24;
    public static final int PROOF_BYTES = 32;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final JobKey key;
    private final boolean dialler;
    private final byte[] greeting = new byte[GREETING_BYTES];
    private byte[] peerGreeting = {};
    private byte[] binding = {};

    public Handshake(JobKey key, boolean dialler, boolean asksForTls) {
        this.key = key;
        this.dialler = dialler;
        RANDOM.nextBytes(greeting);
        ByteBuffer.wrap(greeting).putInt(MAGIC).putInt(WIRE_VERSION).put((byte) (asksForTls ? 1 : 0));
    }

    public byte[] greeting() {
        return greeting.clone();
    }

    /**
     * Takes the other end's greeting, and says whether TLS follows.
     *
     * @throws ProtocolException if the other end has another protocol or wire version
     */
    public boolean takeGreeting(byte[] theirs) throws ProtocolException {
        ByteBuffer fields = ByteBuffer.wrap(theirs);
        if (fields.getInt() != MAGIC) {
            throw new ProtocolException("the other end does not speak Yonder's protocol");
        }
        int version = fields.getInt();
        if (version != WIRE_VERSION) {
            throw new ProtocolException(
                    "the other end has wire version " + version + ", and this one has " + WIRE_VERSION);
        }
        peerGreeting = theirs;
        return greeting[TLS_AT] != 0 || theirs[TLS_AT] != 0;
    }

    /** Takes {@link Tls#channelBinding}. */
    public void bindTo(byte[] channelBinding) {
        binding = channelBinding;
    }

    public byte[] proof() {
        return proof(dialler);
    }

    /** Returns what is sent in place of a proof, so that the dialler can tell a wrong key from a lost connection. */
    public static byte[] refusal() {
        return new byte[PROOF_BYTES];
    }

    /** Throws unless the other end has proved the key. */
    public void checkProof(byte[] theirs) throws ProtocolException {
        if (!MessageDigest.isEqual(theirs, proof(!dialler))) {
            throw new ProtocolException("the other end has another job key");
        }
    }

    /** A proof says which end made it, so it cannot be reflected. */
    private byte[] proof(boolean byDialler) {
        return key.sign(ByteBuffer.allocate(1 + 2 * GREETING_BYTES + binding.length)
                .put((byte) (byDialler ? 1 : 0))
                .put(dialler ? greeting : peerGreeting)
                .put(dialler ? peerGreeting : greeting)
                .put(binding)
                .array());
    }
}
