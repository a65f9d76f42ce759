package dev.yonder.spi;

import java.util.Optional;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * What the four kinds of backend share. A transport registers as a {@link dev.yonder.spi.transport.Transport}; storage,
 * DPU and plugin backends register as a {@link JobBackend}.
 *
 * <p>A backend keeps no state that must outlive it, and leaves no thread or descriptor once the core has closed what it
 * opened. Of two with one name, the one that arrived last serves.
 */
@ConsumerType
public interface Backend {
    /**
     * {@return the name that users see and choose it by, such as {@code tcp}: up to 64 letters, digits, dots and
     * dashes}
     */
    String name();

    /** {@return its place among its kind; the highest that can serve is used} shm has 100 and tcp 10. */
    int priority();

    /**
     * Says why it cannot run on this machine, or nothing if it can. Any thread; must not hang.
     *
     * @return the reason, which {@code yonder info} shows
     */
    default Optional<String> unavailableReason() {
        return Optional.empty();
    }

    /**
     * Says what device state would be lost if it were removed for good, as in {@code 3 GPU buffers}; or nothing. While
     * there is some, {@code ctl} stops or uninstalls it only with {@code --force}. Any thread; must not hang.
     *
     * @return the state, in words
     */
    default Optional<String> heldState() {
        return Optional.empty();
    }
}
