package dev.yonder.counters;

import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.agrona.UnsafeApi;

/** One of Agrona's counters, reached by its address. {@link #add} and {@link #set} are for one thread at a time. */
@SuppressWarnings("ReachabilityFenceUsage") // Access by address throws nothing.
public final class Counter {
    /** False only for the benchmark that measures what counting costs. */
    public static final boolean COUNTS = !Boolean.getBoolean("dev.yonder.uncounted");

    static final int UNLISTED = -1;

    final int id;

    /** Its own word, or once it is freed one that nobody reads. */
    long address;

    /** Keeps the address valid. */
    private final MemorySegment memory;

    Counter(int id, MemorySegment memory, long offset) {
        this.id = id;
        this.memory = memory;
        address = memory.address() + offset;
    }

    public void add(long change) {
        if (COUNTS) {
            long at = address;
            UnsafeApi.putLong(at, UnsafeApi.getLong(at) + change);
            Reference.reachabilityFence(this);
        }
    }

    /** Any thread. */
    public void addAtomically(long change) {
        if (COUNTS) {
            UnsafeApi.getAndAddLong(null, address, change);
            Reference.reachabilityFence(this);
        }
    }

    public void set(long value) {
        UnsafeApi.putLong(address, value);
        Reference.reachabilityFence(this);
    }

    /** Any thread. */
    public long get() {
        long value = UnsafeApi.getLongVolatile(null, address);
        Reference.reachabilityFence(memory);
        return value;
    }
}
