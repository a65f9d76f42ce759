package dev.yonder.internal;

import dev.yonder.Communicator;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/** Serves the static methods of {@link Window}. */
@ProviderType
public interface WindowFactory {
    Window allocate(Communicator communicator, long byteSize);

    Window allocateWithNicAtomics(Communicator communicator, long byteSize);

    Window shared(Communicator communicator, long byteSize);

    Window over(Communicator communicator, MemorySegment memory);

    Window dynamic(Communicator communicator);
}
