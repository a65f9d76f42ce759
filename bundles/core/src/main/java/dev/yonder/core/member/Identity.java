package dev.yonder.core.member;

import dev.yonder.control.ProcessId;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** What stays the same of a rank for its whole life: its process, which is its incarnation, and its control port. */
public record Identity(ProcessId process, InetSocketAddress control) {
    public static Identity parse(String text) {
        String[] fields = text.split(",", -1);
        return new Identity(
                ProcessId.parse(fields[0]),
                new InetSocketAddress(InetAddress.ofLiteral(fields[1]), Integer.parseInt(fields[2])));
    }

    public String encode() {
        return process + "," + control.getAddress().getHostAddress() + "," + control.getPort();
    }
}
