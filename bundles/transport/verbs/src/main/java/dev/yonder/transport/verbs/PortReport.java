package dev.yonder.transport.verbs;

import dev.yonder.spi.BackendContext;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Describes the library and the ports, for a bug report. */
final class PortReport {
    private PortReport() {}

    static List<String> of(Library library, VerbsSettings settings, BackendContext context, Topology topology)
            throws IOException {
        List<String> lines = new ArrayList<>(List.of(library.mappedFile()));
        try (PortList ports = new PortList(library, settings, context.bindAddress())) {
            Port chosen = PortChoice.choose(ports.usable, settings, context, topology);
            lines.add("uses " + describe(chosen, topology));
            lines.add(limits(chosen, settings, context));
            for (Port port : ports.usable) {
                if (!port.equals(chosen)) {
                    lines.add("also " + describe(port, topology));
                }
            }
            lines.addAll(ports.problems);
        }
        return lines;
    }

    private static String describe(Port port, Topology topology) {
        return String.format(
                Locale.ROOT,
                "%s: %s, %.1f Gb/s, MTU %d, GID %d, partition %s; %s",
                port,
                port.kind(),
                topology.gigabits(port),
                128 << port.mtu,
                port.gidIndex,
                Partition.text(port.partition.key()),
                port.device.model);
    }

    /** Makes a queue pair, since only that shows some of them. */
    private static String limits(Port port, VerbsSettings settings, BackendContext context) {
        try (LoneConnection lone = new LoneConnection(port, settings, context.bindAddress())) {
            ReliableConnection connection = lone.connection;
            connection.connect(connection.hello);
            boolean _ = connection.arm();
            Device device = port.device;
            return String.format(
                    Locale.ROOT,
                    "%d bytes inline, %d in a transfer, %d reads at once, %d receives, %s, %s ordering, wakes for %s",
                    connection.inlineBytes(),
                    port.maxMessageBytes,
                    connection.hello.reads(),
                    connection.hello.receives(),
                    device.hasAtomics ? "atomics" : "no atomics",
                    device.needsRelaxedOrdering ? "relaxed" : "strict",
                    device.armsOnlyForAnyCompletion ? "every put" : "messages");
        } catch (IOException e) {
            return String.valueOf(e.getMessage());
        }
    }
}
