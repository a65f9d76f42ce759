package dev.yonder.spi;

import java.net.InetAddress;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/** What the core tells a backend that it opens. Any thread. */
@ProviderType
public interface BackendContext {
    /** {@return this process's world rank} */
    int rank();

    /** {@return the address to listen on: loopback, unless the job spans hosts} */
    InetAddress bindAddress();

    /**
     * {@return a setting's text}
     *
     * @param key the setting's name, such as {@code core.timeout}
     */
    Optional<String> setting(String key);

    /** Makes the core poll soon. For backends whose news comes on threads of their own. Cheap when the core is awake. */
    void wake();
}
