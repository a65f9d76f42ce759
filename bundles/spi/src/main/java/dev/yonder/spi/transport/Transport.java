package dev.yonder.spi.transport;

import dev.yonder.spi.Backend;
import dev.yonder.spi.BackendContext;
import java.io.IOException;
import org.osgi.annotation.versioning.ConsumerType;

/** Connects ranks. Register it as an OSGi service of this type. Two ranks use the best that both have. */
@ConsumerType
public interface Transport extends Backend {
    /** {@return whether the ranks that it connects may map each other's windows, which enables the direct lane} */
    default boolean sharesMemory() {
        return false;
    }

    /**
     * Starts to listen. The caller does not hold the progress lock, so it may block briefly. During an update the old
     * version is still listening, so take a new address. The core may open several endpoints at once, and connect one
     * to its own address to test the transport.
     *
     * @param context this rank's address and settings, and the callback that wakes the core
     * @return the endpoint, which the core closes
     * @throws IOException if it cannot run; the text tells users why
     */
    Endpoint open(BackendContext context) throws IOException;
}
