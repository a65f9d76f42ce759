package dev.yonder.control;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.process.RuntimeDirectory;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.Set;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The secret that the members of a mesh share. Thread-safe. */
public final class JobKey {

    private static final int MIN_BYTES = 16;
    private static final int MAX_FILE_BYTES = 4096;
    private static final Set<PosixFilePermission> EXPOSING = PosixFilePermissions.fromString("----w-rw-");
    private static final String ALGORITHM = "HmacSHA256";
    private static final SecureRandom RANDOM = new SecureRandom();

    private final byte[] secret;
    private final Mac mac;

    private JobKey(byte[] secret) {
        this.secret = secret;
        try {
            mac = Mac.getInstance(ALGORITHM);
            // Hashed first, because HMAC pads a key with zeros, and so cannot tell how many end it.
            mac.init(new SecretKeySpec(MessageDigest.getInstance("SHA-256").digest(secret), ALGORITHM));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JDK lacks " + ALGORITHM, e);
        }
    }

    /** Makes a key of 256 random bits. Its bytes are printable, so that its file can be copied as text. */
    public static JobKey random() {
        byte[] bits = new byte[32];
        RANDOM.nextBytes(bits);
        return new JobKey(HexFormat.of().formatHex(bits).getBytes(US_ASCII));
    }

    /**
     * Reads a key: any 16 bytes or more. A byte-order mark, surrounding white space and the kind of line end do not
     * count. The file, which a link may lead to, must be closed to others, and its group may only read it.
     */
    public static JobKey read(Path file) throws IOException {
        byte[] bytes;
        Set<PosixFilePermission> mode;
        try (InputStream in = Files.newInputStream(file)) {
            mode = Files.getPosixFilePermissions(file);
            bytes = in.readNBytes(MAX_FILE_BYTES + 1);
        } catch (IOException e) {
            throw new IOException(
                    "cannot read the key file " + file + " (" + e.getClass().getSimpleName() + ")", e);
        }
        if (!Collections.disjoint(mode, EXPOSING)) {
            throw new IOException("other users can read or change the key file " + file + ", whose mode is "
                    + PosixFilePermissions.toString(mode) + "; run 'chmod 600' on it, or 640 for its group to read it."
                    + " A Kubernetes Secret needs 'defaultMode: 0440'");
        }
        byte[] secret = withoutLayout(bytes);
        if (secret.length < MIN_BYTES || bytes.length > MAX_FILE_BYTES) {
            throw new IOException("the key file " + file + " must hold from " + MIN_BYTES + " to " + MAX_FILE_BYTES
                    + " bytes, but its key has " + (bytes.length > MAX_FILE_BYTES ? "more" : secret.length));
        }
        return new JobKey(secret);
    }

    /**
     * Makes the key that a file with these bytes holds. If that would be too short, as when random bytes start with white
     * space, every byte counts. The caller checks the length.
     */
    public static JobKey of(byte[] bytes) {
        byte[] secret = withoutLayout(bytes);
        return new JobKey(secret.length < MIN_BYTES ? bytes.clone() : secret);
    }

    /** The bytes are decoded only to measure the white space around them, and are never replaced by that text. */
    private static byte[] withoutLayout(byte[] bytes) {
        String text = new String(bytes, UTF_8);
        String trimmed = Settings.trim(text);
        int first = text.indexOf(trimmed);
        int from = text.substring(0, first).getBytes(UTF_8).length;
        int to = bytes.length - text.substring(first + trimmed.length()).getBytes(UTF_8).length;
        // Latin-1 gives each byte a character of its own.
        return new String(bytes, from, to - from, ISO_8859_1)
                .replaceAll("\r+\n", "\n")
                .getBytes(ISO_8859_1);
    }

    /** Reads what {@link #text()} gave, or throws {@link IllegalArgumentException}. */
    public static JobKey ofText(String text) {
        return new JobKey(HexFormat.of().parseHex(text));
    }

    /** Returns the secret's bytes in hexadecimal, which must reach no argument list or log. */
    public String text() {
        return HexFormat.of().formatHex(secret);
    }

    /** Writes a key that was read or made at random to a file that only its owner can read. */
    public void write(Path file) throws IOException {
        RuntimeDirectory.writePrivate(file, line());
    }

    /** As {@link #write}, but throws FileAlreadyExistsException in place of replacing a file. */
    public void writeNew(Path file) throws IOException {
        Files.write(
                Files.createFile(
                        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))),
                line());
    }

    private byte[] line() {
        byte[] line = Arrays.copyOf(secret, secret.length + 1);
        line[secret.length] = '\n';
        return line.length <= MAX_FILE_BYTES ? line : secret;
    }

    /** Returns a message's HMAC, for the {@link Handshake}. */
    synchronized byte[] sign(byte[] message) {
        return mac.doFinal(message);
    }
}
