package dev.yonder.itests.faults;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A TCP socket of a process that the test started.
 *
 * @param address the local address, as the kernel prints it
 */
record OwnSocket(int descriptor, String address, int port, int peerPort, boolean listening) {
    private static final String LISTEN = "0A";
    private static final String LOOPBACK = "0100007F";
    private static final int SHUT_RDWR = 2;
    private static final MethodHandle SHUTDOWN = Linker.nativeLinker()
            .downcallHandle(
                    Linker.nativeLinker().defaultLookup().findOrThrow("shutdown"),
                    FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT));

    static List<OwnSocket> of(ProcessHandle process) {
        Path proc = Path.of("/proc", Long.toString(process.pid()));
        try {
            Map<String, Integer> descriptors = descriptorsByLink(proc);
            List<OwnSocket> sockets = new ArrayList<>();
            for (Path table : List.of(proc.resolve("net/tcp"), proc.resolve("net/tcp6"))) {
                for (String row : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
                    String[] fields = row.strip().split("\\s+", -1);
                    Integer descriptor = descriptors.get("socket:[" + fields[9] + "]");
                    if (descriptor != null) {
                        String address = fields[1].substring(0, fields[1].indexOf(':'));
                        sockets.add(new OwnSocket(
                                descriptor, address, port(fields[1]), port(fields[2]), fields[3].equals(LISTEN)));
                    }
                }
            }
            return sockets;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Map<String, Integer> descriptorsByLink(Path proc) throws IOException {
        Map<String, Integer> descriptors = new HashMap<>();
        try (Stream<Path> links = Files.list(proc.resolve("fd"))) {
            for (Path link : links.toList()) {
                try {
                    descriptors.put(
                            Files.readSymbolicLink(link).toString(),
                            Integer.valueOf(link.getFileName().toString()));
                } catch (IOException _) {
                    // Closed since the listing.
                }
            }
        }
        return descriptors;
    }

    private static int port(String endpoint) {
        return Integer.parseInt(endpoint.substring(endpoint.indexOf(':') + 1), 16);
    }

    /** Returns the ports at which the processes listen, and fails unless all are on loopback. */
    static Set<Integer> listeningPorts(List<ProcessHandle> processes) {
        List<OwnSocket> listeners = processes.stream()
                .flatMap(process -> of(process).stream())
                .filter(OwnSocket::listening)
                .toList();
        listeners.forEach(
                listener -> assertTrue(listener.address().endsWith(LOOPBACK), listener + " is not on loopback"));
        return listeners.stream().map(OwnSocket::port).collect(Collectors.toCollection(TreeSet::new));
    }

    /** Breaks this process's connections to and from the ports, and returns how many it broke. */
    static long breakConnections(Set<Integer> ports) {
        return of(ProcessHandle.current()).stream()
                .filter(socket ->
                        !socket.listening() && (ports.contains(socket.port()) || ports.contains(socket.peerPort())))
                .filter(OwnSocket::shutDown)
                .count();
    }

    private boolean shutDown() {
        try {
            return (int) SHUTDOWN.invokeExact(descriptor, SHUT_RDWR) == 0;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
