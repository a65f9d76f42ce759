package dev.yonder.transport.verbs;

import dev.yonder.linux.Syscalls;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;

/** Reaches ranks over InfiniBand or RoCE, through libibverbs. On a machine with no adapter it loads nothing. */
@Component(immediate = true)
public final class VerbsTransport implements Transport {
    private final Path deviceFolder;
    private final String libraryFile;
    private @Nullable Devices devices;

    public VerbsTransport() {
        this(Path.of("/sys/class/infiniband"), "libibverbs.so.1");
    }

    VerbsTransport(Path deviceFolder, String libraryFile) {
        this.deviceFolder = deviceFolder;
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
            Devices found = devices();
            found.release(found.acquire(VerbsSettings.read(_ -> Optional.empty()), InetAddress.getLoopbackAddress()));
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    @Override
    public Endpoint open(BackendContext context) throws IOException {
        VerbsSettings settings = VerbsSettings.read(context::setting);
        return new VerbsEndpoint(new ProtectionDomain(devices(), settings, context.bindAddress()), context);
    }

    private synchronized Devices devices() throws IOException {
        if (devices == null) {
            String[] entries = deviceFolder.toFile().list();
            if (entries == null || entries.length == 0) {
                throw new IOException("this machine has no RDMA device: there is nothing in " + deviceFolder);
            }
            Optional<String> unsupported = Syscalls.unsupportedReason();
            if (unsupported.isPresent()) {
                throw new IOException(unsupported.get());
            }
            devices = new Devices(new Library(libraryFile));
        }
        return devices;
    }
}
