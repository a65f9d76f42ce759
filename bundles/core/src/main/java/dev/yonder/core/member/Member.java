package dev.yonder.core.member;

import dev.yonder.control.process.ProcessId;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * What stays the same of a rank for its whole life.
 *
 * @param process its incarnation
 * @param control its control port
 * @param network its network namespace, which only means something on its own host; empty if that is not known
 */
public record Member(ProcessId process, InetSocketAddress control, String network) {
    public Member(ProcessId process, InetSocketAddress control) {
        this(process, control, "");
    }

    /** Returns this process's. */
    public static Member current(InetSocketAddress control) throws IOException {
        return new Member(ProcessId.current(), control, networkNamespace());
    }

    /** Returns a name that processes share only if they share a loopback interface. */
    static String currentNetwork() throws IOException {
        return ProcessId.current().space().split("_", -1)[0] + "_" + networkNamespace();
    }

    private static String networkNamespace() throws IOException {
        return Files.readSymbolicLink(Path.of("/proc/self/ns/net")).toString().replaceAll("\\D", "");
    }

    public static Member parse(String text) {
        String[] fields = text.split(",", -1);
        return new Member(
                ProcessId.parse(fields[0]),
                new InetSocketAddress(InetAddress.ofLiteral(fields[1]), Integer.parseInt(fields[2])),
                fields[3]);
    }

    public String encode() {
        return process + "," + control.getAddress().getHostAddress() + "," + control.getPort() + "," + network;
    }
}
