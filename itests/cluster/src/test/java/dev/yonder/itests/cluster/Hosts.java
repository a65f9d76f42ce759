package dev.yonder.itests.cluster;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Hosts made of namespaces and joined by a switch. Each has its own name and {@code YONDER_RUNTIME_DIR}, and the last its own
 * process numbers too. No link leads out of them, and they end with this JVM.
 *
 * <pre>
 * docker0  172.17.0.1/16 on every host, and leading nowhere
 * eth0     10.77.0.N/24 and fd77::N/64, where N is the host's number plus one
 * eth1     10.78.0.N/24
 * </pre>
 */
final class Hosts implements AutoCloseable {
    static final int COUNT = 3;

    private final Sandbox sandbox = new Sandbox();
    private final long switchPid;
    private final List<Long> pids = new ArrayList<>();

    Hosts() {
        assumeNamespaces(sandbox);
        switchPid = hold(List.of());
        StringBuilder script = new StringBuilder();
        StringBuilder ports = new StringBuilder("link add br0 up type bridge\nlink add br1 up type bridge\n");
        for (int host = 0; host < COUNT; host++) {
            pids.add(hold(host == COUNT - 1 ? List.of("--pid", "--mount-proc") : List.of()));
            for (int net = 0; net < 2; net++) {
                ports.append("link add port%1$d%2$d up master br%2$d type veth peer name eth%2$d netns %3$d\n"
                        .formatted(host, net, pids.get(host)));
            }
            script.append("""
                    nsenter -t %1$d --uts hostname host%2$d
                    nsenter -t %1$d --net ip -batch - <<END
                    link set lo up
                    link set nowhere up
                    address add 172.17.0.1/16 dev docker0
                    address add 10.77.0.%3$d/24 dev eth0
                    address add fd77::%3$d/64 dev eth0 nodad
                    address add 10.78.0.%3$d/24 dev eth1
                    link set eth0 up
                    link set eth1 up
                    END
                    """.formatted(pids.get(host), host, host + 1));
        }
        // The decoy comes first, so that it has the lowest index.
        pids.forEach(pid -> shell("nsenter -t " + pid + " --net ip link add docker0 up type veth peer name nowhere"));
        shell(onSwitch(ports.toString()) + script);
        awaitLinks(switchPid);
        pids.forEach(this::awaitLinks);
    }

    /** The kernel may take a second to report a link as running. Until then Java calls it down, and a bridge does not use it. */
    private void awaitLinks(long pid) {
        Await.until(
                "the links of process " + pid + " run",
                () -> shell("nsenter -t " + pid + " --net ip -brief link")
                        .lines()
                        .allMatch(link -> link.matches("lo .*|\\S+ +UP .*")));
    }

    static void assumeNamespaces(Sandbox sandbox) {
        Command.Result probe = sandbox.startProgram(
                        Map.of(),
                        List.of("sh", "-c", "unshare --net --uts --pid --fork --mount-proc ip link set lo up"))
                .awaitExit();
        assumeTrue(
                probe.exitCode() == 0,
                "needs iproute2 and the right to make namespaces: "
                        + probe.err().strip());
    }

    /** Starts a process that keeps new namespaces until its input closes, and returns its number. */
    private long hold(List<String> more) {
        List<String> line = new ArrayList<>(List.of("unshare", "--net", "--uts", "--fork", "--kill-child"));
        line.addAll(more);
        line.addAll(List.of("sh", "-c", "echo ready; read -r line"));
        Command holder = sandbox.startProgram(Map.of(), line);
        holder.awaitLine("ready"::equals);
        return holder.process().children().findAny().orElseThrow().pid();
    }

    private String onSwitch(String commands) {
        return "nsenter -t " + switchPid + " --net ip -batch - <<END\n" + commands + "END\n";
    }

    private String shell(String script) {
        return sandbox.startProgram(Map.of(), List.of("sh", "-ec", script))
                .awaitExit()
                .succeeded()
                .out();
    }

    /** Returns the words that run the command after them on a host, in the same folder. */
    List<String> enter(int host) {
        List<String> line = new ArrayList<>(List.of("nsenter", "-t", "" + pids.get(host), "--net", "--uts"));
        if (host == COUNT - 1) {
            line.addAll(List.of("--pid", "--mount", "--wd=."));
        }
        line.addAll(List.of("env", "YONDER_RUNTIME_DIR=" + sandbox.directory().resolve("host" + host)));
        return line;
    }

    /** Starts {@code ./yonder} on a host. */
    Command yonder(Sandbox in, int host, Map<String, String> environment, List<String> arguments) {
        List<String> line = enter(host);
        line.add(Programs.YONDER);
        line.addAll(arguments);
        return in.startProgram(environment, line);
    }

    /** Unplugs or plugs a host at the switch. Its own interfaces stay up, so its packets are lost without a word. */
    void plug(int host, boolean plugged) {
        shell(onSwitch(IntStream.range(0, 2)
                .mapToObj(net -> "link set port" + host + net + (plugged ? " master br" + net : " nomaster") + "\n")
                .collect(Collectors.joining())));
    }

    /** Applies an nftables statement, on every host, to the packets that come from the others. */
    void filter(String statement) {
        shell(IntStream.range(0, COUNT)
                .mapToObj(host -> nft(host, "filter hook input priority 0; iifname eth0 " + statement))
                .collect(Collectors.joining()));
    }

    /** Puts a statement in front of those that {@link #filter} has applied. */
    void filterFirst(String statement) {
        shell(pids.stream()
                .map(pid -> "nsenter -t %d --net nft 'insert rule ip test only iifname eth0 %s'\n"
                        .formatted(pid, statement))
                .collect(Collectors.joining()));
    }

    private String nft(int host, String chain) {
        return "nsenter -t %d --net nft 'table ip test { chain only { type %s; }; }'\n"
                .formatted(pids.get(host), chain);
    }

    /** Sends the connections between hosts 0 and 1 to the {@link Relay}, and keeps their listeners within its ports. */
    void divertToRelay() {
        StringBuilder script =
                new StringBuilder("nsenter -t " + pids.get(2) + " --net ip address add 10.77.0.4/24 dev eth0\n");
        for (int host = 0; host < 2; host++) {
            script.append(nft(
                    host,
                    "nat hook output priority -100; ip daddr 10.77.0.%d dnat to 10.77.0.%d"
                            .formatted(2 - host, 4 - host)));
            script.append("echo %d %d | nsenter -t %d --net tee /proc/sys/net/ipv4/ip_local_port_range\n"
                    .formatted(Relay.FIRST_PORT, Relay.LAST_PORT - 1, pids.get(host)));
            // So few ports would soon all be in TIME_WAIT.
            script.append("echo 0 | nsenter -t %d --net tee /proc/sys/net/ipv4/tcp_max_tw_buckets\n"
                    .formatted(pids.get(host)));
        }
        shell(script.toString());
    }

    /** Starts to capture every packet at the switch of eth0, to the command's standard output. */
    Command capture(Sandbox in) {
        Command capture = in.startProgram(
                Map.of(),
                List.of(
                        "nsenter",
                        "-t",
                        "" + switchPid,
                        "--net",
                        "tcpdump",
                        "-i",
                        "br0",
                        "-B",
                        "65536",
                        "-U",
                        "-w",
                        "-"));
        capture.awaitWhileRunning("tcpdump listens", () -> capture.err().contains("listening on"));
        return capture;
    }

    /** Returns all that a capture has seen, with a character for each byte. */
    String packetsOf(Command capture) {
        String last = "the end of the capture";
        List<String> line = enter(0);
        line.addAll(List.of("bash", "-c", "printf '" + last + "' > /dev/udp/10.77.0.2/9"));
        sandbox.startProgram(Map.of(), line).awaitExit().succeeded();
        capture.awaitWhileRunning("all is captured", () -> new String(capture.outBytes(), ISO_8859_1).contains(last));
        return new String(capture.outBytes(), ISO_8859_1);
    }

    @Override
    public void close() {
        sandbox.close();
    }
}
