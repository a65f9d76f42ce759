package dev.yonder;

import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/** A message that has been received. */
@ProviderType
public interface Message {
    /** {@return the sender's rank in the communicator} */
    int origin();

    /** {@return the tag that it was sent with} */
    int tag();

    /** {@return its bytes: the start of the destination, or of the memory that the allocator gave} */
    MemorySegment data();
}
