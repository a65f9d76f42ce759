package dev.yonder.handle;

import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/** A channel that reads. */
@ProviderType
public interface GetChannel extends Channel {
    /** Fills the whole destination, which may be read after either kind of flush. Does not wait. */
    void get(MemorySegment destination, long offset);
}
