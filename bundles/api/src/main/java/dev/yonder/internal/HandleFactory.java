package dev.yonder.internal;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/** Serves the static methods of {@link Handle}, {@link Registration} and {@link CollectiveHandle}. Null memory means functions only. */
@ProviderType
public interface HandleFactory {
    Handle fromBytes(Yonder yonder, byte[] bytes);

    Registration register(Yonder yonder, @Nullable MemorySegment memory);

    Registration allocate(Yonder yonder, long byteSize);

    Registration registerFile(Yonder yonder, Path file);

    CollectiveHandle allocate(Communicator communicator, Distribution distribution, long elementSize);

    CollectiveHandle registerCollective(
            Communicator communicator, Distribution distribution, long elementSize, @Nullable MemorySegment memory);
}
