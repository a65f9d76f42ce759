package dev.yonder.control;

import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSession;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedTrustManager;
import org.jspecify.annotations.Nullable;

/**
 * TLS 1.3 as every connection uses it. TLS says nothing here of who the other end is: the {@link Handshake} proves that, and
 * ties its proofs to the session. The first call loads the JDK's TLS, which takes some tenths of a second. Thread-safe.
 */
public final class Tls {
    public static final String CIPHER = "TLS_AES_128_GCM_SHA256";

    private static final String PROTOCOL = "TLSv1.3";
    private static final int BINDING_BYTES = 32;

    /** Guarded by the class. */
    private static @Nullable SSLContext context;

    private Tls() {}

    /** Returns an engine whose handshake has not begun. */
    public static SSLEngine newEngine(boolean dialler) throws SSLException {
        SSLEngine engine = context().createSSLEngine();
        engine.setUseClientMode(dialler);
        engine.setSSLParameters(parameters());
        return engine;
    }

    /** Runs TLS's handshake on a connection, and gives the session to Yonder's. Closing the given socket ends the result. */
    static Socket start(Socket plain, boolean dialler, Handshake handshake) throws IOException {
        SSLSocket socket = (SSLSocket) context().getSocketFactory().createSocket(plain, null, -1, false);
        socket.setUseClientMode(dialler);
        socket.setSSLParameters(parameters());
        try {
            socket.startHandshake();
        } catch (SSLException e) {
            // A caller treats a lost connection alike at every step.
            throw e.getCause() instanceof EOFException lost ? lost : e;
        }
        handshake.bindTo(channelBinding(socket.getSession()));
        return socket;
    }

    /** Returns bytes that only the two ends of this session have, as in RFC 9266. */
    public static byte[] channelBinding(SSLSession session) throws SSLException {
        return ((ExtendedSSLSession) session)
                .exportKeyingMaterialData("EXPORTER-Channel-Binding", new byte[0], BINDING_BYTES);
    }

    private static SSLParameters parameters() {
        SSLParameters parameters = new SSLParameters(new String[] {CIPHER}, new String[] {PROTOCOL});
        parameters.setNamedGroups(new String[] {"x25519"});
        parameters.setSignatureSchemes(new String[] {"ecdsa_secp256r1_sha256"});
        return parameters;
    }

    /** The context is Yonder's own, so the program's providers, key stores and defaults neither matter nor change. */
    private static synchronized SSLContext context() throws SSLException {
        if (context == null) {
            try {
                SSLContext made = SSLContext.getInstance(PROTOCOL, "SunJSSE");
                made.init(new KeyManager[] {new SelfSignedKey()}, new TrustManager[] {new AnyCertificate()}, null);
                // The JDK issues no ticket that would last for over a week, so no session can be resumed.
                made.getServerSessionContext().setSessionTimeout(Integer.MAX_VALUE);
                made.getServerSessionContext().setSessionCacheSize(1);
                made.getClientSessionContext().setSessionCacheSize(1);
                context = made;
            } catch (GeneralSecurityException e) {
                throw new SSLException("this JDK cannot run " + PROTOCOL + ": " + e.getMessage(), e);
            }
        }
        return context;
    }

    private static final class AnyCertificate extends X509ExtendedTrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) {}

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type, Socket socket) {}

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type, SSLEngine engine) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type, Socket socket) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type, SSLEngine engine) {}

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
