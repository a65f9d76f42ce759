package dev.yonder.spi;

import java.net.InetAddress;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/** What the core tells a backend that it opens. Any thread. */
@ProviderType
public interface BackendContext {
    /** Returns this process's world rank. */
    int rank();

    /** Returns the address to listen on: loopback, unless the job spans hosts. */
    InetAddress bindAddress();

    /** Returns a setting's text. */
    Optional<String> setting(String key);

    /** Makes the core poll soon. For backends whose news comes on threads of their own. Cheap when the core is awake. */
    void wake();
}
