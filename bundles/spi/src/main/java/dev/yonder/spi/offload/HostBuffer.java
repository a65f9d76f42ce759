package dev.yonder.spi.offload;

import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A buffer that a host gave to a domain, reached over whichever transport serves. A transfer is complete, and its segment
 * free, after {@link Member#flush()}. Any thread.
 */
@ProviderType
public interface HostBuffer {
    /** Returns its place among its host's buffers. */
    int index();

    /** Returns where it starts in its host's memory. */
    long address();

    /** Returns its length. */
    long byteSize();

    /** Writes the whole source at an offset. */
    void put(MemorySegment source, long offset);

    /** Fills the whole destination from an offset. */
    void get(MemorySegment destination, long offset);

    /** Adds to a {@code long}, atomically among the domain's workers, waits, and returns the old value. */
    long fetchAndAdd(long offset, long operand);

    /** Replaces a {@code long} if it is as expected, atomically among the domain's workers, and returns the old value. */
    long compareAndSwap(long offset, long expected, long value);
}
