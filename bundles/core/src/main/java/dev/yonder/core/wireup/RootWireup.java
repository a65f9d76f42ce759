package dev.yonder.core.wireup;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Rendezvous;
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
import org.jspecify.annotations.Nullable;

/** Wires a job up at {@code job.root}, with a key from the program or from {@code job.keyFile}. A job of one rank needs neither. */
public final class RootWireup implements Wireup {
    private static final Duration LOOKUP_PAUSE = Duration.ofSeconds(1);

    private final Settings settings;
    private final JobKey key;
    private final InetAddress address;
    private final @Nullable InetSocketAddress root;
    private @Nullable Rendezvous hosted;
    private boolean aborted;

    /** Waits until the root's name has an address, since a cluster may start a rank before it publishes the name. */
    public RootWireup(Settings settings, @Nullable JobKey givenKey) throws IOException {
        this.settings = settings;
        if (givenKey != null) {
            key = givenKey;
        } else {
            settings.requireKeyFile();
            key = settings.keyFile().isPresent()
                    ? JobKey.read(settings.keyFile().get())
                    : JobKey.random();
        }
        InetSocketAddress found = settings.size() > 1 ? resolve(settings.root().orElseThrow()) : null;
        if (settings.interfaces().isEmpty()) {
            address = found == null ? InetAddress.getLoopbackAddress() : Interfaces.facing(found);
            root = found;
        } else {
            List<Subnet> named = Interfaces.candidates(settings);
            address = named.stream()
                    .map(Subnet::address)
                    .filter(own -> found != null
                            && own.getClass() == found.getAddress().getClass())
                    .findFirst()
                    .orElse(named.getFirst().address());
            root = found != null && standsForThisHost(found) ? new InetSocketAddress(address, found.getPort()) : found;
        }
    }

    private InetSocketAddress resolve(InetSocketAddress named) throws IOException {
        long startNs = System.nanoTime();
        while (true) {
            try {
                InetAddress host = InetAddress.getByName(named.getHostString());
                if (host.isAnyLocalAddress() || (host instanceof Inet6Address && host.isLinkLocalAddress())) {
                    throw new IllegalArgumentException("%s is at %s, but must be one host's address and not link-local"
                            .formatted(Settings.JOB_ROOT, host.getHostAddress()));
                }
                return new InetSocketAddress(host, named.getPort());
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

    /** Hosts often map their own name to loopback, and an address that is forwarded to rank 0 is on none of its interfaces. */
    private boolean standsForThisHost(InetSocketAddress found) throws IOException {
        InetAddress host = found.getAddress();
        return !settings.launched()
                && (host.isLoopbackAddress()
                        || (settings.rank() == 0 && NetworkInterface.getByInetAddress(host) == null));
    }

    @Override
    public Local local() {
        return new Local(settings, key, address);
    }

    @Override
    public List<String> exchange(String entry) throws IOException {
        if (root == null) {
            return List.of(entry);
        }
        try (Rendezvous own = host(root)) {
            try {
                return Rendezvous.join(
                        root,
                        key,
                        settings.encryption(),
                        settings.rank(),
                        settings.size(),
                        entry,
                        settings.joinTimeout());
            } catch (SocketTimeoutException e) {
                throw new SocketTimeoutException("the %d ranks did not all reach %s within %s (%s): %s"
                        .formatted(
                                settings.size(),
                                root,
                                Settings.JOB_JOIN_TIMEOUT,
                                settings.joinTimeout(),
                                own == null ? e.getMessage() : own.missing() + " are missing"));
            }
        }
    }

    private synchronized @Nullable Rendezvous host(InetSocketAddress at) {
        if (settings.rank() == 0 && !settings.launched() && !aborted) {
            try {
                hosted = new Rendezvous(at, key, settings.encryption(), settings.size(), settings.timeout());
            } catch (IOException e) {
                throw new YonderException(
                        ErrorCode.NO_RESOURCES,
                        "rank 0 cannot listen at %s: %s; %s needs an address of this host, and a free port outside net.ipv4.ip_local_port_range"
                                .formatted(at, e.getMessage(), Settings.JOB_ROOT));
            }
        }
        return hosted;
    }

    @Override
    public synchronized void abort() {
        aborted = true;
        if (hosted != null) {
            hosted.abort("rank 0 has stopped");
        }
    }
}
