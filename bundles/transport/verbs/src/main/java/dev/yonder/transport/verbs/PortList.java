package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_FREE_DEVICE_LIST;
import static dev.yonder.transport.verbs.Library.Function.IBV_GET_DEVICE_LIST;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The ports that the settings allow and that can be used. Their adapters are open until this closes. One thread at a time. */
final class PortList implements AutoCloseable {
    /** By name and number, and never empty. */
    final List<Port> usable = new ArrayList<>();

    /** Why each of the others cannot be used. */
    final List<String> problems = new ArrayList<>();

    private final List<Device> open = new ArrayList<>();

    /** Throws why there is no such port. */
    PortList(Library library, VerbsSettings settings, InetAddress jobAddress) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment count = arena.allocate(JAVA_INT);
            long list = library.create("list the RDMA devices", IBV_GET_DEVICE_LIST, count.address());
            try {
                Map<String, Long> listed = new TreeMap<>();
                for (long entry : MemorySegment.ofAddress(list)
                        .reinterpret(count.get(JAVA_INT, 0) * JAVA_LONG.byteSize())
                        .toArray(JAVA_LONG)) {
                    listed.put(Abi.LISTED_NAME.of(entry), entry);
                }
                wanted(listed, settings).forEach((name, entry) -> add(library, name, entry, settings, jobAddress));
            } finally {
                library.call(IBV_FREE_DEVICE_LIST, list);
            }
        }
        if (usable.isEmpty()) {
            close();
            throw new IOException(String.join("; ", problems));
        }
    }

    private static Map<String, Long> wanted(Map<String, Long> listed, VerbsSettings settings) throws IOException {
        if (listed.isEmpty()) {
            throw new IOException("libibverbs can use none of the RDMA devices: it needs their provider"
                    + " (on Debian, ibverbs-providers) and access to /dev/infiniband");
        }
        String name = settings.device().orElse(null);
        if (name == null) {
            return listed;
        }
        Long entry = listed.get(name);
        if (entry == null) {
            throw new IOException("transport.verbs.device is '" + name + "', but the devices are "
                    + String.join(", ", listed.keySet()));
        }
        return Map.of(name, entry);
    }

    private void add(Library library, String name, long listed, VerbsSettings settings, InetAddress jobAddress) {
        Device device;
        try {
            device = new Device(library, name, listed);
        } catch (IOException e) {
            problems.add(String.valueOf(e.getMessage()));
            return;
        }
        open.add(device);
        if (settings.port() > device.ports) {
            problems.add("transport.verbs.port is " + settings.port() + ", but " + name + " has " + device.ports);
            return;
        }
        int last = settings.port() == VerbsSettings.ANY ? device.ports : settings.port();
        for (int number = Math.max(settings.port(), 1); number <= last; number++) {
            try {
                usable.add(new Port(device, number, settings, jobAddress));
            } catch (IOException e) {
                problems.add(String.valueOf(e.getMessage()));
            }
        }
    }

    /** Leaves a port's adapter for the caller to close. */
    void keep(Port port) {
        open.remove(port.device);
    }

    @Override
    public void close() {
        open.forEach(Device::close);
    }
}
