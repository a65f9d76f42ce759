package dev.yonder.handle;

import org.osgi.annotation.versioning.ProviderType;

/**
 * A stream of transfers with one handle's memory that are completed together, with no request for each. Only the origin
 * knows of it, and it locks nothing. Offsets, buffers and the errors at a call are those of the {@link Handle} that opened
 * it. Once a transfer has failed, every flush throws, on any thread, and so does the close.
 */
@ProviderType
public interface Channel extends AutoCloseable {
    /** Waits until earlier transfers have read their sources and filled their destinations. Ignores interrupts. */
    void flushLocal();

    /** Completes every transfer that happened before this call, on any thread: puts are then visible. Ignores interrupts. */
    void flush();

    /** Removes the channel, completes its transfers, and then throws if any were lost. A second call does nothing. */
    @Override
    void close();
}
