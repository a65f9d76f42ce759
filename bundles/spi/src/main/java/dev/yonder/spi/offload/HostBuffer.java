package dev.yonder.spi.offload;

import dev.yonder.YonderException;
import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A buffer that a host gave to a domain, reached over whichever transport serves. A transfer is complete, and the
 * plugin may reuse its segment, after {@link Member#flush()}. Any thread that does not hold the progress lock may call
 * it.
 */
@ProviderType
public interface HostBuffer {
    /** {@return its place among its host's buffers} */
    int index();

    /** {@return where it starts in its host's memory} */
    long address();

    /** {@return its length} */
    long byteSize();

    /**
     * Writes the whole source at an offset.
     *
     * @param source to be left alone until the flush
     * @param offset bytes from the start of this buffer
     * @throws YonderException {@code OUT_OF_BOUNDS}; {@code INVALID_ARGUMENT} if the buffer is read-only
     */
    void put(MemorySegment source, long offset);

    /**
     * Fills the whole destination from an offset.
     *
     * @param destination not to be read until the flush
     * @param offset bytes from the start of this buffer
     * @throws YonderException {@code OUT_OF_BOUNDS}
     */
    void get(MemorySegment destination, long offset);

    /**
     * Adds to a {@code long}, atomically among the domain's workers, waits, and returns the old value.
     *
     * @param offset bytes from the start of this buffer
     * @param operand what to add
     * @return the old value
     */
    long fetchAndAdd(long offset, long operand);

    /**
     * Replaces a {@code long} if it is as expected, atomically among the domain's workers, and returns the old value.
     *
     * @param offset bytes from the start of this buffer
     * @param expected what the element must hold for the swap to happen
     * @param value the new value
     * @return the old value, which is {@code expected} if it was replaced
     */
    long compareAndSwap(long offset, long expected, long value);
}
