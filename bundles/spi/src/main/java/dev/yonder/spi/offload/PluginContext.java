package dev.yonder.spi.offload;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/** What a worker offers its plugins. Any thread. */
@ProviderType
public interface PluginContext {
    /** {@return the worker's id in its service} */
    long workerId();

    /**
     * {@return one of the worker's settings}
     *
     * @param key the setting's name, such as {@code core.timeout}
     */
    Optional<String> setting(String key);

    /**
     * Combines the source's elements into the target's, which has the same length, as an accumulate does.
     *
     * @param type the type of the elements
     * @param op one that the type {@linkplain DataType#supports(ReduceOp) supports}
     * @param source a whole number of elements
     * @param target changed in place
     * @throws YonderException {@code INVALID_ARGUMENT} if the lengths differ or are no whole number of elements, or the
     *     type lacks the operation
     */
    void reduce(DataType type, ReduceOp op, MemorySegment source, MemorySegment target);
}
