package dev.yonder.transport.verbs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the kernel's files say of this host's ports. A container may hide any of them.
 *
 * @param root holds {@code sys} and {@code proc}
 */
record Topology(Path root) {
    private static final Pattern RATE = Pattern.compile("^([0-9.]+) Gb/sec");
    private static final Pattern MASK = Pattern.compile("^([0-9a-f,]+)$");
    private static final Pattern ALLOWED_CPUS = Pattern.compile("Cpus_allowed:\\s+([0-9a-f,]+)");

    /** The hardware address of IP over InfiniBand has 20 bytes, and ends in the port's GUID. */
    private static final Pattern PORT_GUID = Pattern.compile("^(?:..:){12}((?:..:){7}..)$");

    Path devices() {
        return root.resolve("sys/class/infiniband");
    }

    /** Returns 0 if it is not known. */
    double gigabits(Port port) {
        Path file = devices().resolve(port.device.name, "ports", Integer.toString(port.number), "rate");
        return find(file, RATE).map(Double::parseDouble).orElse(0.0);
    }

    /** Says whether this process may run on the adapter's NUMA node, or that is not known. */
    boolean isNear(Port port) {
        Optional<BigInteger> local = find(devices().resolve(port.device.name, "device/local_cpus"), MASK)
                .map(Topology::hex);
        Optional<BigInteger> allowed =
                find(root.resolve("proc/self/status"), ALLOWED_CPUS).map(Topology::hex);
        return local.isEmpty()
                || allowed.isEmpty()
                || local.get().and(allowed.get()).signum() != 0;
    }

    /** Returns the GUID of the InfiniBand port that carries an IP address of this host. */
    Optional<Long> guidOf(InetAddress address) throws SocketException {
        return Optional.ofNullable(NetworkInterface.getByInetAddress(address))
                .map(found -> found.isVirtual() ? found.getParent() : found)
                .flatMap(found -> find(root.resolve("sys/class/net", found.getName(), "address"), PORT_GUID))
                .map(text -> hex(text).longValue());
    }

    private static BigInteger hex(String text) {
        return new BigInteger(text.replaceAll("[,:]", ""), 16);
    }

    private static Optional<String> find(Path file, Pattern pattern) {
        try {
            Matcher matcher = pattern.matcher(Files.readString(file, ISO_8859_1));
            return matcher.find() ? Optional.of(matcher.group(1)) : Optional.empty();
        } catch (IOException _) {
            return Optional.empty();
        }
    }
}
