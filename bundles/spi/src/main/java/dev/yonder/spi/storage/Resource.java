package dev.yonder.spi.storage;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A file or memory that the service keeps open. A backend first sees one in the first job that uses it: see {@link
 * Registrations}.
 */
public abstract sealed class Resource permits OpenFile, RegisteredMemory {
    final Set<Registrations<?, ?>> holders = ConcurrentHashMap.newKeySet();

    Resource() {}

    /** Releases every backend's handle for it, on the calling thread. Called by the service once no job uses it. */
    public final void retire() {
        holders.forEach(holder -> holder.forget(this));
    }
}
