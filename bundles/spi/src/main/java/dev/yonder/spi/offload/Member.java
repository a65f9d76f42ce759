package dev.yonder.spi.offload;

import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/** A worker of a domain, with the buffers of its host. Connections are made on first use. Any thread. */
@ProviderType
public interface Member {
    /** Returns the id that its host chose. */
    long id();

    /** Returns its host's buffers, by index. */
    List<HostBuffer> buffers();

    /** Looks up a buffer, or throws {@code NOT_FOUND}. */
    HostBuffer buffer(int index);

    /** Looks up the buffer that holds an address of its host, or throws {@code NOT_FOUND}. */
    HostBuffer bufferAt(long address);

    /** Waits until the earlier puts and gets on its buffers are complete, and throws if one failed. */
    void flush();
}
