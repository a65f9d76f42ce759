package dev.yonder.spi.transport;

import dev.yonder.spi.transport.RdmaDevice.Registration;
import java.io.IOException;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * One link's transfers between registered memory here and at the peer. They complete in the order in which they were
 * added, and a write is complete once it is visible at the peer. An atomic is applied after all earlier transfers.
 * Any failure breaks the link.
 *
 * <p>Addresses are those of each side's own process. The caller holds the progress lock, and no call may block. The
 * core owns the local memory, and keeps it registered until the transfer is complete or the link is closed. While the
 * endpoint is armed, a completion that {@link #completed()} has not reported is an event that it must signal.
 */
@ConsumerType
public interface TransferQueue {
    /**
     * {@return the most bytes that the next transfer may move: 0 while the queue is full, and otherwise at least 8} Room
     * after a 0 is an event that an armed endpoint must signal. It may wait for the peer to read its link.
     */
    long room();

    /**
     * Adds a write of a positive length. The local memory stays unchanged until it completes.
     *
     * @param local the registration that holds the local address
     * @param localAddress in this process
     * @param length in bytes; at most {@link #room()}
     * @param key the {@link Registration#key()} of the peer's memory
     * @param remoteAddress in the peer's process
     */
    void write(Registration local, long localAddress, long length, long key, long remoteAddress);

    /**
     * Adds a read of a positive length.
     *
     * @param local the registration that holds the local address
     * @param localAddress in this process
     * @param length in bytes; at most {@link #room()}
     * @param key the {@link Registration#key()} of the peer's memory
     * @param remoteAddress in the peer's process
     */
    void read(Registration local, long localAddress, long length, long key, long remoteAddress);

    /**
     * Adds an atomic addition to an aligned 64-bit word. Its old value goes to the local address.
     *
     * @param local the registration that holds the local address
     * @param localAddress in this process
     * @param key the {@link Registration#key()} of the peer's memory
     * @param remoteAddress in the peer's process
     * @param operand what to add
     */
    void fetchAndAdd(Registration local, long localAddress, long key, long remoteAddress, long operand);

    /**
     * Adds an atomic compare-and-swap of an aligned 64-bit word. Its old value goes to the local address.
     *
     * @param local the registration that holds the local address
     * @param localAddress in this process
     * @param key the {@link Registration#key()} of the peer's memory
     * @param remoteAddress in the peer's process
     * @param expected what the word must hold for the swap to happen
     * @param value the new value
     */
    void compareAndSwap(Registration local, long localAddress, long key, long remoteAddress, long expected, long value);

    /**
     * Starts the transfers that have been added, together, and looks for completions. Throws if the link is broken.
     *
     * @throws IOException if the link is broken
     */
    void advance() throws IOException;

    /** {@return how many transfers are known to be complete} Once the link is closed, the count is final. */
    long completed();

    /**
     * {@return how many of the peer's writes have been wholly stored here, or -1 if the device cannot tell} Called once
     * the link is closed. Writes are stored in order, so the peer sends only the rest again. With -1, its puts that were
     * in flight fail with {@code OUTCOME_UNKNOWN}.
     */
    default long writesStored() {
        return -1;
    }
}
