package dev.yonder.handle;

import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/** A channel that writes. */
@ProviderType
public interface PutChannel extends Channel {
    /**
     * Writes the whole source, which may be changed after either kind of flush. Does not wait.
     *
     * @param source to be left alone until the next flush
     * @param offset in the handle's units
     */
    void put(MemorySegment source, long offset);
}
