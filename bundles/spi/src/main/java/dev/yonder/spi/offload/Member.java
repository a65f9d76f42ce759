package dev.yonder.spi.offload;

import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/** A worker of a domain, with the buffers of its host. Connections are made on first use. Any thread. */
@ProviderType
public interface Member {
    /** {@return the id that its host chose} */
    long id();

    /** {@return its host's buffers, by index} */
    List<HostBuffer> buffers();

    /**
     * Looks up a buffer, or throws {@code NOT_FOUND}.
     *
     * @param index its place among its host's buffers
     * @return the buffer
     */
    HostBuffer buffer(int index);

    /**
     * Looks up the buffer that holds an address of its host, or throws {@code NOT_FOUND}.
     *
     * @param address in the host's process
     * @return the buffer
     */
    HostBuffer bufferAt(long address);

    /**
     * Waits until the earlier puts and gets on its buffers are complete, and throws if one failed. The thread that
     * started a transfer gets its failure even if another thread has flushed first.
     */
    void flush();
}
