package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_FREE_DEVICE_LIST;
import static dev.yonder.transport.verbs.Library.Function.IBV_GET_DEVICE_LIST;
import static dev.yonder.transport.verbs.Library.Function.IBV_GET_DEVICE_NAME;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Finds the port to use, and keeps each adapter open while any endpoint uses it. Thread-safe. */
final class Devices {
    private final Library library;
    private final Map<String, Device> open = new HashMap<>();
    /** Holds a device once for each of its ports that has been acquired and not released. */
    private final List<Device> inUse = new ArrayList<>();

    Devices(Library library) {
        this.library = library;
    }

    /** Returns the best port that the settings allow, for {@link #release}; or throws why there is none. */
    synchronized Port acquire(VerbsSettings settings, InetAddress jobAddress) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment count = arena.allocate(JAVA_INT);
            long list = library.create("list the RDMA devices", IBV_GET_DEVICE_LIST, count.address());
            try {
                Map<String, Long> listed = new TreeMap<>();
                for (long entry : MemorySegment.ofAddress(list)
                        .reinterpret(count.get(JAVA_INT, 0) * JAVA_LONG.byteSize())
                        .toArray(JAVA_LONG)) {
                    listed.put(library.text(IBV_GET_DEVICE_NAME, entry), entry);
                }
                Port port = choose(listed, settings, jobAddress);
                inUse.add(port.device);
                return port;
            } finally {
                closeUnused();
                library.call(IBV_FREE_DEVICE_LIST, list);
            }
        }
    }

    private Port choose(Map<String, Long> listed, VerbsSettings settings, InetAddress jobAddress) throws IOException {
        if (listed.isEmpty()) {
            throw new IOException("libibverbs can use none of the RDMA devices: it needs their provider"
                    + " (on Debian, ibverbs-providers) and access to /dev/infiniband");
        }
        String wanted = settings.device().orElse(null);
        if (wanted != null && !listed.containsKey(wanted)) {
            throw new IOException("transport.verbs.device is '" + wanted + "', but the devices are "
                    + String.join(", ", listed.keySet()));
        }
        List<Port> usable = new ArrayList<>();
        List<String> problems = new ArrayList<>();
        listed.forEach((name, entry) -> {
            try {
                if (wanted == null || wanted.equals(name)) {
                    Device device = open.containsKey(name) ? open.get(name) : new Device(library, name, entry);
                    open.put(name, device);
                    addPorts(device, settings, jobAddress, usable, problems);
                }
            } catch (IOException e) {
                problems.add(String.valueOf(e.getMessage()));
            }
        });
        return usable.stream()
                .min(Comparator.comparingInt(port -> -port.score))
                .orElseThrow(() -> new IOException(String.join("; ", problems)));
    }

    private static void addPorts(
            Device device, VerbsSettings settings, InetAddress jobAddress, List<Port> usable, List<String> problems)
            throws IOException {
        if (device.maxReads < 1 || device.maxRequests < SendQueue.DEPTH) {
            throw new IOException(device.name + " lacks RDMA reads or queues of " + SendQueue.DEPTH + " requests");
        }
        if (settings.port() > device.ports) {
            throw new IOException(
                    "transport.verbs.port is " + settings.port() + ", but " + device.name + " has " + device.ports);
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

    synchronized void release(Port port) {
        inUse.remove(port.device);
        closeUnused();
    }

    private void closeUnused() {
        for (Device device : List.copyOf(open.values())) {
            if (!inUse.contains(device)) {
                open.remove(device.name);
                device.close();
            }
        }
    }
}
