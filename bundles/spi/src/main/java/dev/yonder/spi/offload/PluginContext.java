package dev.yonder.spi.offload;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/** What a worker offers its plugins. Any thread. */
@ProviderType
public interface PluginContext {
    /** Returns the worker's id in its service. */
    long workerId();

    /** Returns one of the worker's settings. */
    Optional<String> setting(String key);

    /** Combines the source's elements into the target's, which has the same length, as an accumulate does. */
    void reduce(DataType type, ReduceOp op, MemorySegment source, MemorySegment target);
}
