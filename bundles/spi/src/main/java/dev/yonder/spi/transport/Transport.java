package dev.yonder.spi.transport;

import dev.yonder.spi.Backend;
import dev.yonder.spi.BackendContext;
import java.io.IOException;
import org.osgi.annotation.versioning.ConsumerType;

/** A way to reach other ranks. Register it as an OSGi service of this type. Two ranks use the best that both have. */
@ConsumerType
public interface Transport extends Backend {
    /** Says whether two ranks that it connects may map each other's window memory, which opens the direct lane. */
    default boolean sharesMemory() {
        return false;
    }

    /** Starts to listen. May block briefly. During an update the old version is still listening, so take a new address. */
    Endpoint open(BackendContext context) throws IOException;
}
