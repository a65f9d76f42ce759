package dev.yonder.internal;

import dev.yonder.Yonder;
import dev.yonder.storage.Batch;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.lang.foreign.MemorySegment;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/** Serves the static methods of {@link StorageFile}, {@link StorageBuffer} and {@link Batch}. */
@ProviderType
public interface StorageFactory {
    StorageFile open(Yonder yonder, Path path, List<OpenOption> options);

    StorageBuffer allocate(Yonder yonder, long byteSize);

    StorageBuffer register(Yonder yonder, MemorySegment memory);

    StorageBuffer allocateOnGpu(Yonder yonder, int gpu, long byteSize);

    Batch newBatch(Yonder yonder, int capacity);
}
