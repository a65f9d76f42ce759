package dev.yonder.internal;

import dev.yonder.Communicator;
import dev.yonder.window.Window;
import dev.yonder.window.WindowKind;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/** Serves the static methods of {@link Window}. */
@ProviderType
public interface WindowFactory {
    /** Collective. The memory is null unless the kind is {@code OVER}. */
    Window create(
            Communicator communicator,
            WindowKind kind,
            boolean nicAtomics,
            long byteSize,
            @Nullable MemorySegment memory);
}
