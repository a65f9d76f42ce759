package dev.yonder.spi.storage;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A file or memory that the service keeps open. A backend learns of one from the first job that uses it: see {@link Registrations}. */
public abstract sealed class Resource permits OpenFile, RegisteredMemory {
    final Set<Registrations<?, ?>> holders = ConcurrentHashMap.newKeySet();

    Resource() {}

    /** For the service, once no job uses it: has every backend let go of it, on the calling thread. */
    public final void retire() {
        holders.forEach(holder -> holder.forget(this));
    }
}
