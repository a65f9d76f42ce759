package dev.yonder.services.offload.circle;

import dev.yonder.control.JobKey;
import dev.yonder.core.Progress;
import dev.yonder.settings.Settings;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** This process's circles, which all follow the registered transports. Off the role; thread-safe. */
public final class Circles {
    private final List<Transport> transports = new ArrayList<>();
    private final Set<Circle> open = ConcurrentHashMap.newKeySet();

    /** Opens this process's place in a new circle, listening at the address. */
    public synchronized Circle open(Progress engine, Settings settings, JobKey key, InetAddress address)
            throws IOException {
        Circle circle = new Circle(engine, settings, key, address, open::remove);
        open.add(circle);
        transports.forEach(circle::add);
        return circle;
    }

    public synchronized void add(Transport transport) {
        transports.add(transport);
        open.forEach(circle -> circle.add(transport));
    }

    /** Returns once every circle has left the transport. */
    public synchronized void remove(Transport transport) {
        transports.remove(transport);
        open.forEach(circle -> circle.remove(transport));
    }
}
