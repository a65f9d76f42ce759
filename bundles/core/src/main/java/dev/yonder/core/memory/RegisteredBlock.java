package dev.yonder.core.memory;

import dev.yonder.spi.transport.RdmaDevice.Access;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A piece of Yonder's memory, and its registration with each adapter. It stays registered while it is held. The caller holds the progress lock. */
public final class RegisteredBlock {
    /** The id under which peers reach it, if it is exposed. */
    public final long region;

    final MemorySegment memory;
    final Access access;
    final Map<Adapter, Registration> registrations = new HashMap<>();
    final Set<Borrower> borrowers = new HashSet<>();

    /** The adapter that alone may apply atomics to it, if it takes NIC atomics. */
    OptionalLong atomicsDomain = OptionalLong.empty();

    /** Read without the progress lock by whoever waits to free the memory. */
    final AtomicInteger holds = new AtomicInteger();

    /** A link whose peer has the block's key. */
    public interface Borrower {
        /** Asks the peer to finish with the key. {@link #giveBack} follows then, or when the link ends. */
        void recall(RegisteredBlock block);
    }

    RegisteredBlock(long region, MemorySegment memory, Access access) {
        this.region = region;
        this.memory = memory;
        this.access = access;
    }

    public long address() {
        return memory.address();
    }

    public long byteSize() {
        return memory.byteSize();
    }

    public boolean isWritable() {
        return access == Access.READ_WRITE;
    }

    public boolean takesNicAtomics() {
        return atomicsDomain.isPresent();
    }

    public boolean takesAtomicsFrom(Adapter adapter) {
        return takesNicAtomics() && atomicsDomain.equals(adapter.atomicsDomain()) && on(adapter) != null;
    }

    /** Returns null if the adapter refused the memory or has closed. */
    public @Nullable Registration on(Adapter adapter) {
        return registrations.get(adapter);
    }

    public void hold() {
        holds.incrementAndGet();
    }

    public void release() {
        holds.decrementAndGet();
    }

    public void lend(Borrower borrower) {
        if (borrowers.add(borrower)) {
            hold();
        }
    }

    public void giveBack(Borrower borrower) {
        if (borrowers.remove(borrower)) {
            release();
        }
    }

    long end() {
        return memory.address() + memory.byteSize();
    }
}
