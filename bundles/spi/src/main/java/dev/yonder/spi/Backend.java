package dev.yonder.spi;

import java.util.List;
import java.util.Optional;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * The methods that every kind of backend has. A transport registers as a {@link dev.yonder.spi.transport.Transport};
 * storage, DPU and plugin backends register as a {@link JobBackend}.
 *
 * <p>A backend keeps no state that must outlive it, and leaves no thread or descriptor once the core has closed what it
 * opened. Of two with one name, the one that was registered last is used.
 *
 * <p>The methods here may be called on any thread, concurrently, and must not hang. {@link #name()} and {@link
 * #priority()} must not block at all, because the caller may hold the progress lock. The others are called without it.
 */
@ConsumerType
public interface Backend {
    /**
     * {@return the name that users see and choose it by, such as {@code tcp}: up to 64 letters, digits, dots and
     * dashes}
     */
    String name();

    /** {@return its priority among backends of its kind; the highest that can run is used} shm has 100 and tcp 10. */
    int priority();

    /**
     * Says why it cannot run on this machine, or nothing if it can.
     *
     * @return the reason, which {@code yonder info} shows
     */
    default Optional<String> unavailableReason() {
        return Optional.empty();
    }

    /**
     * Says what device state would be lost if it were removed permanently, as in {@code 3 GPU buffers}; or nothing.
     * While there is some, {@code ctl} stops or uninstalls it only with {@code --force}.
     *
     * @return the state, in words
     */
    default Optional<String> heldState() {
        return Optional.empty();
    }

    /**
     * Describes what it runs on, for {@code yonder info --check}: library versions, devices and their limits. Called only
     * if it can run here.
     *
     * @param context the settings that choose among devices
     * @return short lines, with no addresses or host names, since users paste them into bug reports
     */
    default List<String> details(BackendContext context) {
        return List.of();
    }
}
