package dev.yonder.spi.transport;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * An ordered, two-way stream of bytes. It may break at any byte: the core resumes on another link.
 *
 * <p>The threading rules of {@link Endpoint} apply: the caller holds the progress lock, and no call may block.
 *
 * <p>The core owns the segments, and a link may use one only until the call returns. They are native, so their
 * addresses may be passed to the kernel. Lengths are positive. While the endpoint is armed, bytes to read, a break, and
 * room after a short write are all events that it must signal.
 *
 * <p>The core takes a break, followed by a closed control port, for the peer's death. So a link that gives up on a peer that does
 * not answer must throw {@link java.net.SocketTimeoutException}, since that peer may be alive beyond a partition.
 */
@ConsumerType
public interface Link extends AutoCloseable {
    /**
     * Sends as many of the bytes as fit, and returns how many.
     *
     * @param source holds the bytes
     * @param offset where they start in the segment
     * @param length the most to move
     * @param more true if another write follows at once, so these may be held back for it
     * @return how many it took, perhaps 0
     * @throws IOException if the link is broken
     */
    long write(MemorySegment source, long offset, long length, boolean more) throws IOException;

    /**
     * Receives up to {@code length} bytes, and returns how many. Throws once the other side has closed and all is read.
     *
     * @param destination takes the bytes
     * @param offset where they start in the segment
     * @param length the most to move
     * @return how many it gave, perhaps 0
     * @throws IOException if the link is broken, or has ended
     */
    long read(MemorySegment destination, long offset, long length) throws IOException;

    /**
     * Asks to be told when the link next has an event, so that the core need not read it in every cycle. The core asks this of a
     * link that has been idle. The endpoint then runs the action, from its {@code poll}, once there are bytes to read or the link
     * has broken. A read or write before that cancels the request.
     *
     * @param onEvent run at most once, with the progress lock held
     * @return false if the link has an event now, or cannot do this; the core then goes on reading it
     */
    default boolean park(Runnable onEvent) {
        return false;
    }

    /**
     * Says that the peer has proved the job key. A link that exposes a device to its peer carries the proof some other
     * way, and connects the device only now. It may read and write 0 bytes until it has.
     *
     * <p>Called at most once, when this end has read all that the other wrote before its own call. The accepting end is
     * told before it reads again, and before the connecting end is.
     */
    default void onKeyProved() {}

    /**
     * Returns the queue for transfers between this endpoint's registered memory and the peer's. Called at most once,
     * when bytes have crossed after {@link #onKeyProved()}, and only if the endpoint has a {@linkplain
     * Endpoint#device() device}.
     *
     * @return the queue, which ends with the link
     * @throws IOException if they cannot be opened
     */
    default TransferQueue openTransfers() throws IOException {
        throw new IOException("this link only carries bytes");
    }

    /**
     * Releases the link. Once this returns, no transfer of either side touches this process's memory through it. The core
     * closes every link once, before the endpoint.
     */
    @Override
    void close();
}
