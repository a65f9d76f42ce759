package dev.yonder.transport.shm;

import dev.yonder.linux.MemoryFile;
import dev.yonder.linux.Syscalls;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.osgi.service.component.annotations.Component;

/** Reaches the processes of one user on one host. It lets them map each other's windows, and carries the rest in rings. */
@Component(immediate = true)
public final class ShmTransport implements Transport {
    @Override
    public String name() {
        return "shm";
    }

    @Override
    public int priority() {
        return 100;
    }

    @Override
    public boolean sharesMemory() {
        return true;
    }

    @Override
    public Optional<String> unavailableReason() {
        return Syscalls.unsupportedReason(
                () -> MemoryFile.create("yonder-probe", 1).close());
    }

    @Override
    public Endpoint open(BackendContext context) throws IOException {
        return new ShmEndpoint(context.setting("core.socketDir")
                .filter(folder -> !folder.isEmpty())
                .map(Path::of)
                .orElse(null));
    }
}
