package dev.yonder.core.tls;

import dev.yonder.control.process.OptimisingCompiler;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.slf4j.LoggerFactory;

/**
 * Gets the JDK's AES-GCM compiled. It uses the processor's AES instructions only once the optimising compiler has compiled it,
 * which takes thousands of calls, and is some 50 times slower until then. Long records would need seconds for that many calls,
 * so a thread makes them with short messages of zeros. Thread-safe.
 */
final class CipherWarmUp {
    private static final int MESSAGES = 16_000;
    private static final int LONG_RECORD_BYTES = 2048;
    private static final int RECORD_BYTES = 16 << 10;
    private static final int TAG_BITS = 128;
    private static final int HEADER_BYTES = 5;
    private static final AtomicBoolean STARTED = new AtomicBoolean();
    private static final AtomicBoolean WARNED = new AtomicBoolean();

    private CipherWarmUp() {}

    /** Starts the thread at this JVM's first long record. Short records soon make enough calls by themselves. */
    static void noteRecord(long bytes) {
        if (bytes >= LONG_RECORD_BYTES
                && !STARTED.get()
                && !STARTED.getAndSet(true)
                && OptimisingCompiler.isEnabled()) {
            Thread.ofPlatform().daemon().name("yonder-tls-warm-up").start(CipherWarmUp::run);
        }
    }

    /** Without the progress lock: warns, once, if this JVM will never compile the cipher. */
    static void warnIfSlow() {
        if (!OptimisingCompiler.isEnabled() && !WARNED.getAndSet(true)) {
            LoggerFactory.getLogger(CipherWarmUp.class)
                    .warn(
                            "TLS moves only some 30 MB/s in this JVM, which has no optimising compiler; remove -XX:TieredStopAtLevel=1, -Xint or the like from its options");
        }
    }

    private static void run() {
        try {
            exercise();
        } catch (GeneralSecurityException | LinkageError _) {
            // The handshake reports a missing cipher, and a bundle that has stopped can load no class.
        }
    }

    /** Makes the calls that TLS makes, with lengths that take each of their branches. */
    private static void exercise() throws GeneralSecurityException {
        Cipher encrypting = Cipher.getInstance("AES/GCM/NoPadding");
        Cipher decrypting = Cipher.getInstance("AES/GCM/NoPadding");
        SecretKeySpec key = new SecretKeySpec(new byte[16], "AES");
        ByteBuffer nonce = ByteBuffer.allocate(12);
        byte[] header = new byte[HEADER_BYTES];
        ByteBuffer record = ByteBuffer.allocate(2 * RECORD_BYTES);
        for (int i = 0; i < MESSAGES; i++) {
            int length = i % 512 == 0 ? RECORD_BYTES : (i % 2 == 0 ? 600 : 32) + i / 2 % 16;
            GCMParameterSpec parameters =
                    new GCMParameterSpec(TAG_BITS, nonce.putInt(0, i).array());
            record.clear().position(HEADER_BYTES);
            encrypting.init(Cipher.ENCRYPT_MODE, key, parameters);
            encrypting.updateAAD(header);
            encrypting.doFinal(record.duplicate().limit(HEADER_BYTES + length), record);
            record.flip().position(HEADER_BYTES);
            decrypting.init(Cipher.DECRYPT_MODE, key, parameters);
            decrypting.updateAAD(header);
            decrypting.doFinal(record.duplicate(), record);
        }
    }
}
