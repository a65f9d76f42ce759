package dev.yonder.core.link;

import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.memory.Adapter;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.settings.Encryption;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.RdmaDevice;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.util.Base64;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One transport while it is open here. Catches what it throws, and drops all references to it when it closes. */
public final class OpenTransport {
    private static final DeferredLog LOG = new DeferredLog(OpenTransport.class);

    final String name;
    final int priority;
    final boolean sharesMemory;
    final PeerAddress.Offer offer;
    final boolean hasDevice;

    /** Null if it has no RDMA device, or asks for TLS, which RDMA transfers would bypass. */
    final @Nullable Adapter adapter;
    /** The routes that it carries; read without the progress lock by an unbind that waits for them to leave. */
    final AtomicInteger routes = new AtomicInteger();

    final int descriptor;

    /** The instance under which its transport was first opened. Of two with one name, the later is offered. */
    final long arrival;

    /** Whether it is in this member's address. */
    boolean offered;

    /** What it was opened from; null once it is closed. */
    @Nullable
    Transport source;

    private final Encryption encryption;
    private final boolean onLoopback;
    private @Nullable Endpoint endpoint;
    private boolean reported;

    OpenTransport(
            Transport transport,
            Endpoint endpoint,
            long instance,
            long arrival,
            Encryption encryption,
            boolean onLoopback)
            throws IOException {
        this.arrival = arrival;
        this.encryption = encryption;
        this.onLoopback = onLoopback;
        name = transport.name();
        priority = transport.priority();
        sharesMemory = transport.sharesMemory();
        descriptor = endpoint.descriptor();
        byte[] address = endpoint.address();
        if (!name.matches("[A-Za-z0-9.-]{1,64}") || address.length > PeerAddress.MAX_ADDRESS_BYTES) {
            throw new IOException(
                    "a transport's name is 1 to 64 letters, digits, dots and dashes, and its address at most %d bytes; this has '%s' and %d"
                            .formatted(PeerAddress.MAX_ADDRESS_BYTES, name, address.length));
        }
        offer = new PeerAddress.Offer(name, instance, Base64.getEncoder().encodeToString(address));
        RdmaDevice device = endpoint.device();
        hasDevice = device != null;
        adapter = device == null || asksForTls(true) ? null : new Adapter(name, device);
        source = transport;
        this.endpoint = endpoint;
    }

    /** Says whether a new link asks for TLS. */
    boolean asksForTls(boolean peerIsOnLoopback) {
        boolean local = onLoopback && peerIsOnLoopback;
        return !sharesMemory && (hasDevice ? encryption.asksForTlsOnRdma(local) : encryption.asksForTls(local));
    }

    void poll(boolean thorough) {
        try {
            open().poll(thorough);
        } catch (IOException | RuntimeException | Error e) {
            report(e);
        }
    }

    boolean arm() {
        try {
            return open().arm();
        } catch (IOException | RuntimeException | Error e) {
            report(e);
            return false;
        }
    }

    void disarm() {
        try {
            open().disarm();
        } catch (IOException | RuntimeException | Error e) {
            report(e);
        }
    }

    @Nullable
    GuardedLink accept() {
        try {
            Link link = open().accept();
            return link == null ? null : new GuardedLink(link);
        } catch (IOException | RuntimeException | Error e) {
            report(e);
            return null;
        }
    }

    GuardedLink connect(PeerAddress.Offer remote) throws IOException {
        try {
            return new GuardedLink(open().connect(Base64.getDecoder().decode(remote.address())));
        } catch (RuntimeException | Error e) {
            throw new IOException(e.toString());
        }
    }

    Optional<String> failure() {
        try {
            return open().failure();
        } catch (IOException | RuntimeException | Error e) {
            report(e);
            return Optional.empty();
        }
    }

    /** Ends all calls of the endpoint. The result closes it, on any thread. */
    Runnable detach() {
        Endpoint last = Objects.requireNonNull(endpoint);
        source = null;
        endpoint = null;
        return () -> {
            try {
                last.close();
            } catch (RuntimeException | Error e) {
                report(e);
            }
        };
    }

    private Endpoint open() throws IOException {
        if (endpoint == null) {
            throw new IOException(name + " has been stopped");
        }
        return endpoint;
    }

    private void report(Throwable failure) {
        if (!reported) {
            reported = true;
            LOG.warn("transport {} failed: {}", name, failure.toString());
        }
    }
}
