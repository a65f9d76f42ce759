package dev.yonder.core.link;

import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.BindException;
import java.util.List;

/** Chooses a listener's port from {@code core.ports}. */
public final class Listening {
    private Listening() {}

    /** Takes a port, or throws BindException. */
    public interface Binder<T> {
        T bind(int port) throws IOException;
    }

    /** Returns what the binder makes of the lowest port that is free. */
    public static <T> T onFirstFree(Settings settings, Binder<T> binder) throws IOException {
        List<Integer> ports = settings.ports();
        for (int i = 0; ; i++) {
            try {
                return binder.bind(ports.get(i));
            } catch (BindException e) {
                if (ports.get(i) == 0) {
                    throw e;
                } else if (i == ports.size() - 1) {
                    throw new BindException("no port of %s (%d-%d) is free: %s"
                            .formatted(Settings.CORE_PORTS, ports.getFirst(), ports.getLast(), e.getMessage()));
                }
            }
        }
    }
}
