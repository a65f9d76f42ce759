package dev.yonder.spi.transport;

import dev.yonder.spi.Pollable;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * An open transport. The threading rules of {@link Pollable} apply to it and its links together: the caller holds the
 * progress lock, and no call may block. Only {@link #close()} may, since it comes without that lock.
 */
@ConsumerType
public interface Endpoint extends Pollable {
    /** {@return what peers pass to {@link #connect}: at most 512 bytes, fixed until close} */
    byte[] address();

    /**
     * Starts to connect. Until it has, the link reads and writes 0 bytes. The exception's text tells users why it
     * cannot.
     *
     * @param address what the peer's {@link #address()} gave
     * @return the link, which the core closes
     * @throws IOException if this transport cannot reach that address
     */
    Link connect(byte[] address) throws IOException;

    /**
     * {@return a connection that has come in, or null} Called after each thorough poll, until it returns null.
     *
     * @throws IOException if a connection could not be taken
     */
    @Nullable
    Link accept() throws IOException;

    /**
     * {@return the device that moves memory for this endpoint's links, fixed until close; or null if they only carry
     * bytes}
     */
    default @Nullable RdmaDevice device() {
        return null;
    }

    /**
     * {@return why this endpoint can no longer be used, as when its adapter is removed; or nothing} Called after each
     * thorough poll, and at each tick of an idle rank. The core then moves its routes away, closes the endpoint, and
     * opens the transport again until that succeeds. Links that have stopped working must throw.
     */
    default Optional<String> failure() {
        return Optional.empty();
    }
}
