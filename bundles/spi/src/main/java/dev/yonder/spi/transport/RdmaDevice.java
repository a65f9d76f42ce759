package dev.yonder.spi.transport;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ConsumerType;

/** An endpoint's network adapter, which reads and writes registered memory without the CPU. Closing the endpoint ends it. */
@ConsumerType
public interface RdmaDevice {
    /** What peers may do with registered memory. This endpoint's own transfers may read it, and write it unless it is read-only. */
    enum Access {
        /** Nothing. */
        NONE,
        /** Read it. */
        READ,
        /** Read and write it; atomics too, if the device has them. */
        READ_WRITE
    }

    /** Memory that the device can reach. */
    @ConsumerType
    interface Registration extends AutoCloseable {
        /** {@return what a peer's transfer presents, with an address inside the memory} */
        long key();

        /** Ends the device's access. Any thread; does nothing if it or the endpoint is closed. */
        @Override
        void close();
    }

    /**
     * Registers native memory that is not empty, and that the core keeps until the registration is closed. Any thread
     * may call it, concurrently with other calls and even after close, and it may block. The exception's text tells
     * users what to change.
     *
     * @param memory owned by the core
     * @param access what peers may do with it
     * @return the registration, which the core closes
     * @throws IOException if the adapter or a limit of the machine refuses it
     */
    Registration register(MemorySegment memory, Access access) throws IOException;

    /**
     * {@return a number that is the same wherever this adapter is open on this host, or nothing if it has no atomics}
     * Atomics that one adapter applies exclude each other; they need not exclude the CPU's. Any thread.
     */
    OptionalLong atomicsDomain();

    /**
     * {@return a new link from this endpoint to itself, ready for {@link Link#openTransfers()}; or null while it is
     * being made} The core then asks again. It writes no bytes to the link. The threading rules of {@link Endpoint}
     * apply.
     *
     * @throws IOException if the adapter refuses it
     */
    @Nullable
    Link loopback() throws IOException;
}
