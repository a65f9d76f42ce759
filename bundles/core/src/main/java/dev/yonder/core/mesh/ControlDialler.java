package dev.yonder.core.mesh;

import java.io.IOException;
import java.net.ConnectException;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** Connects to a peer's control port, and tells a port where the peer no longer listens from a connection that broke. */
final class ControlDialler {
    /** The JDK reports a connection that breaks while it is being made as a refusal, so a single refusal proves nothing. */
    static final int REFUSALS = 4;

    private static final long FIRST_PAUSE_NS = 5_000_000;

    private ControlDialler() {}

    /** One try to connect and prove the key. */
    interface Attempt<T> {
        T connect() throws IOException;
    }

    /**
     * Without the progress lock: returns the connection, or nothing if every try in a row met a refusal.
     *
     * @param refusalNs a connection that fails later than this was not refused but lost
     * @throws IOException if it failed in a way that says nothing of the peer, as a wrong proof does
     */
    static <T> Optional<T> dial(Attempt<T> attempt, long refusalNs) throws IOException {
        for (int refusals = 1; ; refusals++) {
            long startNs = System.nanoTime();
            try {
                return Optional.of(attempt.connect());
            } catch (ConnectException e) {
                if (System.nanoTime() - startNs >= refusalNs) {
                    throw e;
                }
            }
            if (refusals == REFUSALS) {
                return Optional.empty();
            }
            LockSupport.parkNanos(FIRST_PAUSE_NS * refusals);
        }
    }
}
