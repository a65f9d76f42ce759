package dev.yonder.settings;

import java.io.IOException;
import java.net.DatagramSocket;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** This host's network addresses, and the choice among them. */
public final class Interfaces {
    private Interfaces() {}

    private record Entry(String name, Subnet subnet) {}

    /** Returns the local address from which a remote one is reached: loopback if it is on loopback. Sends nothing. */
    public static InetAddress facing(InetSocketAddress remote) throws IOException {
        if (remote.getAddress().isLoopbackAddress()) {
            return remote.getAddress();
        }
        try (DatagramSocket route = new DatagramSocket()) {
            route.connect(remote);
            return InetAddress.getByAddress(route.getLocalAddress().getAddress());
        } catch (IOException e) {
            throw new IOException("this host has no route to " + remote + ": " + e.getMessage(), e);
        }
    }

    /** Returns the addresses that {@code job.interface} names, best first. Without it, all but loopback. */
    public static List<Subnet> candidates(Settings settings) throws IOException {
        List<Entry> all = all();
        if (settings.interfaces().isEmpty()) {
            return all.stream()
                    .map(Entry::subnet)
                    .filter(subnet -> !subnet.address().isLoopbackAddress())
                    .toList();
        }
        List<Subnet> named = settings.interfaces().stream()
                .flatMap(wanted -> all.stream().filter(entry -> wanted.test(entry.name, entry.subnet.address())))
                .map(Entry::subnet)
                .toList();
        if (named.isEmpty()) {
            throw new IllegalArgumentException("%s is '%s', but the addresses that are up here are %s"
                    .formatted(
                            Settings.JOB_INTERFACE,
                            settings.get(Settings.JOB_INTERFACE).orElseThrow(),
                            all.stream()
                                    .map(entry -> entry.name + " " + entry.subnet)
                                    .collect(Collectors.joining(", "))));
        }
        return named;
    }

    /** By interface, and IPv4 first. A link-local IPv6 address means nothing without a zone, so it is left out. */
    private static List<Entry> all() throws IOException {
        List<Entry> entries = new ArrayList<>();
        for (NetworkInterface device : NetworkInterface.networkInterfaces()
                .sorted(Comparator.comparingInt(NetworkInterface::getIndex))
                .toList()) {
            for (InterfaceAddress held :
                    device.isUp() ? device.getInterfaceAddresses().reversed() : List.<InterfaceAddress>of()) {
                InetAddress address = InetAddress.getByAddress(held.getAddress().getAddress());
                if (address instanceof Inet4Address || !address.isLinkLocalAddress()) {
                    entries.add(new Entry(device.getName(), new Subnet(address, held.getNetworkPrefixLength())));
                }
            }
        }
        entries.sort(Comparator.comparing(entry -> entry.subnet.address() instanceof Inet6Address));
        return entries;
    }

    /**
     * Chooses this host's address, given the candidates of each host: in the first of the first host's subnets that all
     * share, or else its first. An address that two hosts both have, as on a container bridge, reaches neither.
     */
    public static Optional<InetAddress> choose(List<Subnet> own, List<List<Subnet>> hosts) {
        Map<InetAddress, Long> holders = hosts.stream()
                .flatMap(host -> host.stream().map(Subnet::address).distinct())
                .collect(Collectors.groupingBy(address -> address, Collectors.counting()));
        Predicate<InetAddress> unique = address -> holders.getOrDefault(address, 0L) <= 1;
        Predicate<InetAddress> suitable = hosts.getFirst().stream()
                .map(subnet -> unique.and(subnet::contains))
                .filter(test -> hosts.stream()
                        .allMatch(host -> host.stream().map(Subnet::address).anyMatch(test)))
                .findFirst()
                .orElse(unique);
        return own.stream().map(Subnet::address).filter(suitable).findFirst();
    }
}
