package dev.yonder.transport.verbs;

import dev.yonder.linux.Syscalls;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;

/** Reaches ranks over InfiniBand or RoCE, through libibverbs. On a machine with no adapter it loads nothing. */
@Component(immediate = true)
public final class VerbsTransport implements Transport {
    private final Topology topology;
    private final String libraryFile;
    private @Nullable Library library;

    /** The port whose adapter has gone from under an endpoint, until it is open again. Another may be on the wrong fabric. */
    private volatile @Nullable Port lost;

    public VerbsTransport() {
        this(Path.of("/"), "libibverbs.so.1");
    }

    /** The root holds {@code sys} and {@code proc}. */
    VerbsTransport(Path root, String libraryFile) {
        topology = new Topology(root);
        this.libraryFile = libraryFile;
    }

    @Override
    public String name() {
        return "verbs";
    }

    @Override
    public int priority() {
        return 50;
    }

    @Override
    public Optional<String> unavailableReason() {
        try {
            new PortList(library(), VerbsSettings.read(_ -> Optional.empty()), InetAddress.getLoopbackAddress())
                    .close();
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    @Override
    public List<String> details(BackendContext context) {
        try {
            return PortReport.of(library(), VerbsSettings.read(context::setting), context, topology);
        } catch (IOException e) {
            return List.of(String.valueOf(e.getMessage()));
        }
    }

    @Override
    public Endpoint open(BackendContext context) throws IOException {
        VerbsSettings settings = VerbsSettings.read(context::setting);
        Port awaited = lost;
        if (awaited == null) {
            return open(settings, context);
        } else if (!topology.devices().resolve(awaited.device.name).toFile().exists()) {
            throw new IOException(
                    awaited.device.name + " has been removed; to use another adapter, stop and start transport-verbs");
        }
        Endpoint endpoint = open(settings.withPort(awaited.device.name, awaited.number), context);
        lost = null;
        return endpoint;
    }

    private Endpoint open(VerbsSettings settings, BackendContext context) throws IOException {
        try (PortList ports = new PortList(library(), settings, context.bindAddress())) {
            Port port = PortChoice.choose(ports.usable, settings, context, topology);
            ports.keep(port);
            return new VerbsEndpoint(port, settings, context, () -> lost = port);
        }
    }

    private synchronized Library library() throws IOException {
        if (library == null) {
            String[] entries = topology.devices().toFile().list();
            if (entries == null || entries.length == 0) {
                throw new IOException("this machine has no RDMA device: there is nothing in " + topology.devices());
            }
            Optional<String> unsupported = Syscalls.unsupportedReason();
            if (unsupported.isPresent()) {
                throw new IOException(unsupported.get());
            }
            library = new Library(libraryFile);
        }
        return library;
    }
}
