package dev.yonder.spi;

import java.net.InetAddress;
import java.util.Optional;
import java.util.stream.IntStream;
import org.osgi.annotation.versioning.ProviderType;

/** What the core provides to a backend that it opens. Any thread may call it, with or without the progress lock. */
@ProviderType
public interface BackendContext {
    /** {@return this process's world rank} */
    int rank();

    /** {@return the address to listen on: loopback, unless the job spans hosts} */
    InetAddress bindAddress();

    /** {@return the TCP ports that a listener may take, to be tried in this order} Port 0 lets the kernel choose. */
    default IntStream ports() {
        return IntStream.of(0);
    }

    /**
     * {@return a setting's text}
     *
     * @param key the setting's name, such as {@code core.timeout}
     */
    Optional<String> setting(String key);

    /** Makes the core poll soon. For a backend that detects events on its own threads. Cheap when the core is awake. */
    void wake();
}
