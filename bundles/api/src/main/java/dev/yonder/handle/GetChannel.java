package dev.yonder.handle;

import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/** A channel that reads. */
@ProviderType
public interface GetChannel extends Channel {
    /**
     * Fills the whole destination, which may be read after either kind of flush. Does not wait.
     *
     * @param destination not to be read until the next flush
     * @param offset in the handle's units
     */
    void get(MemorySegment destination, long offset);
}
