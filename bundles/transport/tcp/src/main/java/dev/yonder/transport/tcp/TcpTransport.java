package dev.yonder.transport.tcp;

import dev.yonder.linux.Syscalls;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.util.Optional;
import org.osgi.service.component.annotations.Component;

/** Reaches any rank, over non-blocking TCP sockets. */
@Component(immediate = true)
public final class TcpTransport implements Transport {
    @Override
    public String name() {
        return "tcp";
    }

    @Override
    public int priority() {
        return 10;
    }

    @Override
    public Optional<String> unavailableReason() {
        return Syscalls.unsupportedReason();
    }

    @Override
    public Endpoint open(BackendContext context) throws IOException {
        return new TcpEndpoint(context);
    }
}
