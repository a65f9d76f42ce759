package dev.yonder.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** A job's secret, and the exchange by which both ends of a connection prove that they have it. Thread-safe. */
public final class JobKey {
    /** The version of everything that Yonder sends between processes. */
    public static final int WIRE_VERSION = 1;
    /** Magic, version and a fresh nonce. */
    public static final int GREETING_BYTES = 24;

    public static final int PROOF_BYTES = 32;

    private static final int MAGIC = 0x594f4e44;
    private static final int MIN_TEXT_LENGTH = 16;
    private static final int MAX_FILE_BYTES = 4096;
    private static final String ALGORITHM = "HmacSHA256";
    private static final SecureRandom RANDOM = new SecureRandom();

    private final String text;
    private final Mac mac;

    private JobKey(String text) {
        this.text = text;
        try {
            mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(text.getBytes(UTF_8), ALGORITHM));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JDK lacks " + ALGORITHM, e);
        }
    }

    public static JobKey random() {
        byte[] secret = new byte[32];
        RANDOM.nextBytes(secret);
        return new JobKey(HexFormat.of().formatHex(secret));
    }

    /** Reads a key: any text of 16 characters or more. A byte-order mark, surrounding white space and the kind of
     * line end do not count. */
    public static JobKey read(Path file) throws IOException {
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(MAX_FILE_BYTES + 1);
        } catch (IOException e) {
            throw new IOException(
                    "cannot read the key file " + file + " (" + e.getClass().getSimpleName() + ")", e);
        }
        String text = Settings.trim(new String(bytes, UTF_8)).replace("\r\n", "\n");
        if (text.length() < MIN_TEXT_LENGTH || bytes.length > MAX_FILE_BYTES) {
            throw new IOException("the key file %s must hold from %d characters to %d bytes"
                    .formatted(file, MIN_TEXT_LENGTH, MAX_FILE_BYTES));
        }
        return new JobKey(text);
    }

    /** Reads what {@link #text()} gave. */
    public static JobKey ofText(String text) {
        return new JobKey(text);
    }

    /** Returns the secret itself, which must reach no argument list or log. */
    public String text() {
        return text;
    }

    /** Writes the key to a file that only its owner can read. */
    public void write(Path file) throws IOException {
        RuntimeDirectory.writePrivate(file, text + "\n");
    }

    /** Makes what each end sends first. */
    public static byte[] newGreeting() {
        byte[] greeting = new byte[GREETING_BYTES];
        RANDOM.nextBytes(greeting);
        ByteBuffer.wrap(greeting).putInt(MAGIC).putInt(WIRE_VERSION);
        return greeting;
    }

    /** Refuses a greeting that is not Yonder's, or is of another version. */
    public static void checkGreeting(byte[] greeting) throws ProtocolException {
        ByteBuffer fields = ByteBuffer.wrap(greeting);
        if (fields.getInt() != MAGIC) {
            throw new ProtocolException("the other end does not speak Yonder's protocol");
        }
        int version = fields.getInt();
        if (version != WIRE_VERSION) {
            throw new ProtocolException(
                    "the other end has wire version " + version + ", and this one has " + WIRE_VERSION);
        }
    }

    /** Makes one end's proof. It names that end's part, so it cannot be reflected. */
    public synchronized byte[] proof(boolean byDialer, byte[] dialerGreeting, byte[] acceptorGreeting) {
        mac.update((byte) (byDialer ? 1 : 0));
        mac.update(dialerGreeting);
        return mac.doFinal(acceptorGreeting);
    }

    /** Refuses a proof that was made with another key. */
    public void checkProof(byte[] proof, boolean byDialer, byte[] dialerGreeting, byte[] acceptorGreeting)
            throws ProtocolException {
        if (!MessageDigest.isEqual(proof, proof(byDialer, dialerGreeting, acceptorGreeting))) {
            throw new ProtocolException("the other end has another job key");
        }
    }
}
