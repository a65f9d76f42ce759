package dev.yonder.launcher.service;

import dev.yonder.control.JobKey;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.settings.HostPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The main class of the service that a job's ranks share when none is configured. See {@link ServiceRuntime#LOCAL_SERVICE}. */
public final class LocalService {
    private static final Duration FIRST_CLIENT_WAIT = Duration.ofMinutes(1);

    private LocalService() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Path folder = Path.of(arguments[0]);
        JobKey key = JobKey.read(folder.resolve(ServiceRuntime.KEY_FILE));
        Workers workers = new Workers(
                Service.DEFAULT_MAX_WORKERS,
                CpuList.allowed(),
                Long.parseLong(arguments[1]),
                key,
                List.of(),
                List.of());
        try (Service service = new Service(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), key, workers)) {
            System.out.println(ServiceRuntime.REPORT + HostPort.format(service.address()));
            service.awaitUnused(FIRST_CLIENT_WAIT);
            Scratch.delete(folder);
        }
        List<Path> _ = Scratch.prune();
    }
}
