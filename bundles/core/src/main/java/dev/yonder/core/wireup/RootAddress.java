package dev.yonder.core.wireup;

import dev.yonder.settings.HostPort;
import dev.yonder.settings.Interfaces;
import dev.yonder.settings.Settings;
import dev.yonder.settings.Subnet;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Where {@code job.root} is, and the address on which this rank listens in order to face it. Thread-safe. */
final class RootAddress {
    private static final Duration LOOKUP_PAUSE = Duration.ofSeconds(1);

    final InetAddress own;

    private final Settings settings;
    private final InetSocketAddress named;

    /** Waits until the root's name has an address, since a cluster may start a rank before it publishes the name. */
    RootAddress(Settings settings, InetSocketAddress named) throws IOException {
        this.settings = settings;
        this.named = named;
        InetSocketAddress found = awaitAddress();
        own = settings.interfaces().isEmpty() ? Interfaces.facing(found) : chooseNamed(found.getAddress());
    }

    private InetAddress chooseNamed(InetAddress root) throws IOException {
        List<Subnet> subnets = Interfaces.candidates(settings);
        return subnets.stream()
                .map(Subnet::address)
                .filter(address -> address.getClass() == root.getClass())
                .findFirst()
                .orElse(subnets.getFirst().address());
    }

    private InetSocketAddress awaitAddress() throws IOException {
        long startNs = System.nanoTime();
        while (true) {
            try {
                return lookUp();
            } catch (UnknownHostException e) {
                if (System.nanoTime() - startNs >= settings.joinTimeout().toNanos()
                        || Thread.currentThread().isInterrupted()) {
                    throw new SocketTimeoutException("the host of %s got no address within %s (%s): %s"
                            .formatted(
                                    Settings.JOB_ROOT,
                                    Settings.JOB_JOIN_TIMEOUT,
                                    settings.joinTimeout(),
                                    e.getMessage()));
                }
                LockSupport.parkNanos(LOOKUP_PAUSE.toNanos());
            }
        }
    }

    private InetSocketAddress lookUp() throws UnknownHostException {
        InetAddress host = InetAddress.getByName(named.getHostString());
        if (host.isAnyLocalAddress() || (host instanceof Inet6Address && host.isLinkLocalAddress())) {
            throw new IllegalArgumentException("%s is at %s, but must be one host's address and not link-local"
                    .formatted(Settings.JOB_ROOT, host.getHostAddress()));
        }
        return new InetSocketAddress(host, named.getPort());
    }

    /** Looks the name up afresh, since a new rank 0 may have another address. */
    InetSocketAddress resolve() throws IOException {
        InetSocketAddress found = lookUp();
        return !settings.interfaces().isEmpty() && standsForThisHost(found.getAddress())
                ? new InetSocketAddress(own, found.getPort())
                : found;
    }

    /** Hosts often map their own name to loopback, and an address that is forwarded to rank 0 is on none of its interfaces. */
    private boolean standsForThisHost(InetAddress host) throws IOException {
        return !settings.launched()
                && (host.isLoopbackAddress()
                        || (settings.rank() == 0 && NetworkInterface.getByInetAddress(host) == null));
    }

    @Override
    public String toString() {
        return HostPort.format(named);
    }
}
