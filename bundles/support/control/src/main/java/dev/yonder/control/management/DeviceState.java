package dev.yonder.control.management;

import java.util.Optional;

/**
 * An OSGi service by which a model's service reports to the console what would be lost with a backend. The console then
 * refuses to remove that backend's last version without {@code --force}. The caller does not hold the progress lock.
 * Calls must not hang.
 */
public interface DeviceState {
    /** Says what depends on the backend now, as in {@code 2 DPU sets}; or nothing. */
    Optional<String> heldOn(Monitor.BackendState backend);

    /** Says who would be cut off if a plugin took no more commands of its version, as in {@code 2 clients}; or nothing. */
    default Optional<String> clientsOf(Monitor.BackendState plugin) {
        return Optional.empty();
    }

    /** Called when an operator has removed the backend. Calls on its state then need not wait for a successor. */
    default void removed(Monitor.BackendState backend) {}
}
