package dev.yonder.internal;

import dev.yonder.Yonder;
import dev.yonder.offload.Domain;
import dev.yonder.offload.OffloadService;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.osgi.annotation.versioning.ProviderType;

/** Serves the static methods of {@link OffloadService} and {@link Domain}, and the launcher's workers. */
@ProviderType
public interface OffloadFactory {
    OffloadService connect(Yonder yonder);

    OffloadService connect(Yonder yonder, InetSocketAddress address, Path keyFile);

    Domain newDomain(Yonder yonder);

    /** Turns a job of one rank into a worker until the lease closes, and returns its control port. */
    InetSocketAddress serveAsWorker(Yonder yonder, long workerId);
}
