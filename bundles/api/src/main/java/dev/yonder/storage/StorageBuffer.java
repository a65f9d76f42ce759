package dev.yonder.storage;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import dev.yonder.internal.StorageFactory;
import java.lang.foreign.MemorySegment;
import java.util.OptionalInt;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Host or GPU memory that is registered for I/O, so that a backend prepares it once and not for each entry. Local to a rank,
 * and thread-safe.
 */
@ProviderType
public interface StorageBuffer extends AutoCloseable {
    /**
     * Allocates zero-filled host memory that starts on a page, as direct I/O wants it. Closing the buffer frees it.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param byteSize its size
     * @return the buffer
     * @throws YonderException {@code NO_RESOURCES} if the machine has no room
     */
    static StorageBuffer allocate(Yonder yonder, long byteSize) {
        return Factories.of(yonder).factory(StorageFactory.class).allocate(yonder, byteSize);
    }

    /**
     * Registers host memory, such as a window's. Closing the buffer leaves the memory alone.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param memory still the caller's, and treated as {@link Batch} describes
     * @return the buffer
     */
    static StorageBuffer register(Yonder yonder, MemorySegment memory) {
        return Factories.of(yonder).factory(StorageFactory.class).register(yonder, memory);
    }

    /**
     * Allocates memory on a GPU, with undefined content. It outlives an update of its backend. While that backend is
     * gone, its use fails with {@code BACKEND_GONE}.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param gpu the device's number, from 0
     * @param byteSize its size
     * @return the buffer
     * @throws YonderException {@code UNSUPPORTED}, with the reason, if there is no GPU or no library for it;
     *     {@code NO_RESOURCES} if it is full
     */
    static StorageBuffer allocateOnGpu(Yonder yonder, int gpu, long byteSize) {
        return Factories.of(yonder).factory(StorageFactory.class).allocateOnGpu(yonder, gpu, byteSize);
    }

    /** {@return its size} */
    long byteSize();

    /** {@return the number of the GPU that it is on; nothing for host memory} */
    OptionalInt gpu();

    /** {@return its address, on the host or the GPU, for the program's own native calls and kernels} */
    long address();

    /**
     * {@return its host memory}
     *
     * @throws YonderException {@code UNSUPPORTED} if it is on a GPU
     */
    MemorySegment memory();

    /**
     * Copies a whole segment into it, and returns when that is done.
     *
     * @param source the caller's again once the call returns
     * @param bufferOffset bytes from the start of this buffer
     * @throws YonderException {@code OUT_OF_BOUNDS} if the range is not inside this buffer
     */
    void copyFrom(MemorySegment source, long bufferOffset);

    /**
     * Fills a segment from it, and returns when that is done.
     *
     * @param destination filled whole
     * @param bufferOffset bytes from the start of this buffer
     * @throws YonderException {@code OUT_OF_BOUNDS} if the range is not inside this buffer
     */
    void copyTo(MemorySegment destination, long bufferOffset);

    /**
     * Refuses new entries, waits for the accepted ones, and frees what it allocated. Those of a pipe are treated as by
     * {@link Batch#close()}, and their events or requests report it. A second call does nothing.
     */
    @Override
    void close();
}
