package dev.yonder.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkEnv;

/**
 * Keys that an application's executors share. The driver sends them a salt. With {@code spark.authenticate}, a key also depends on
 * Spark's secret, so nothing on the wire gives it away. Neither a salt nor a key may go into Spark's configuration, which the UI shows.
 */
final class Keys {
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final String HMAC = "HmacSHA256";
    private static final int SALT_BYTES = 32;
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BITS = 128;

    private Keys() {}

    static byte[] newSalt() {
        return random(SALT_BYTES);
    }

    /** Call it on a thread of Spark's, since under YARN the secret is among the credentials of the thread's user. */
    static String secretOf(SparkEnv env) {
        SecurityManager security = env.securityManager();
        return security.isAuthenticationEnabled() ? security.getSecretKey() : "";
    }

    static byte[] derive(String secret, byte[] salt) throws GeneralSecurityException {
        Mac mac = Mac.getInstance(HMAC);
        mac.init(new SecretKeySpec(salt, HMAC));
        return mac.doFinal(secret.getBytes(UTF_8));
    }

    /** Returns a nonce, followed by the AES-GCM text. */
    static byte[] encrypt(byte[] key, byte[] plain) throws GeneralSecurityException {
        byte[] nonce = random(NONCE_BYTES);
        byte[] text = cipher(Cipher.ENCRYPT_MODE, key, nonce).doFinal(plain);
        return ByteBuffer.allocate(NONCE_BYTES + text.length)
                .put(nonce)
                .put(text)
                .array();
    }

    static byte[] decrypt(byte[] key, byte[] encrypted) throws GeneralSecurityException {
        return cipher(Cipher.DECRYPT_MODE, key, encrypted)
                .doFinal(encrypted, NONCE_BYTES, encrypted.length - NONCE_BYTES);
    }

    private static Cipher cipher(int mode, byte[] key, byte[] nonceFirst) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, new SecretKeySpec(key, "AES"), new GCMParameterSpec(TAG_BITS, nonceFirst, 0, NONCE_BYTES));
        return cipher;
    }

    private static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }
}
