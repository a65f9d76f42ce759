package dev.yonder.core;

import dev.yonder.linux.MemoryFile;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.agrona.UnsafeApi;

/**
 * A mapped memory file, whose words are reached without checks: a segment's checked access takes the JIT many times as long to
 * compile. Callers keep their offsets aligned and in bounds. Thread-safe.
 *
 * <p>The addresses stay valid while this object or its segment is reachable. So a thread that races with {@link #retire()}
 * reads and writes private zeros, and harms nothing.
 */
@SuppressWarnings("ReachabilityFenceUsage") // Access by address throws nothing.
public final class Mapping {
    private final MemorySegment memory;
    private final long address;

    public Mapping(MemoryFile file) throws IOException {
        memory = file.mapUnmanaged().reinterpret(Arena.ofAuto(), MemoryFile::unmap);
        address = memory.address();
    }

    /** Returns all of it, as a segment that never closes. */
    public MemorySegment segment() {
        return memory;
    }

    /** Lets go of the file. */
    public void retire() {
        MemoryFile.replaceWithZeros(memory);
        Reference.reachabilityFence(this);
    }

    public long get(long offset) {
        long value = UnsafeApi.getLong(address + offset);
        Reference.reachabilityFence(this);
        return value;
    }

    public void set(long offset, long value) {
        UnsafeApi.putLong(address + offset, value);
        Reference.reachabilityFence(this);
    }

    public long getVolatile(long offset) {
        long value = UnsafeApi.getLongVolatile(null, address + offset);
        Reference.reachabilityFence(this);
        return value;
    }

    public void setRelease(long offset, long value) {
        UnsafeApi.putLongRelease(null, address + offset, value);
        Reference.reachabilityFence(this);
    }

    public void setVolatile(long offset, long value) {
        UnsafeApi.putLongVolatile(null, address + offset, value);
        Reference.reachabilityFence(this);
    }

    public boolean compareAndSet(long offset, long expected, long value) {
        boolean swapped = UnsafeApi.compareAndSetLong(null, address + offset, expected, value);
        Reference.reachabilityFence(this);
        return swapped;
    }
}
