package dev.yonder.prometheus;

import com.sun.net.httpserver.HttpServer;
import dev.yonder.counters.Counters;
import dev.yonder.settings.HostPort;
import dev.yonder.settings.Settings;
import io.prometheus.metrics.config.PrometheusProperties;
import io.prometheus.metrics.exporter.httpserver.MetricsHandler;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.Labels;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves {@code /metrics} while a member that has {@value Settings#METRICS_LISTEN} runs. The library's own server would set system
 * properties, so this gives the library's handler to the JDK's.
 */
@Component(service = {})
public final class MetricsServer {
    private static final Logger LOG = LoggerFactory.getLogger(MetricsServer.class);

    private final Counters counters;
    private final Settings settings;
    private @Nullable HttpServer server;

    /** The service's properties hold the member's settings. */
    @Activate
    public MetricsServer(
            @Reference(name = "counters", service = Counters.class, target = "(" + Settings.METRICS_LISTEN + "=*)")
                    Map.Entry<Map<String, Object>, Counters> service) {
        counters = service.getValue();
        settings = (Settings) Objects.requireNonNull(service.getKey().get(Settings.PID));
    }

    @Activate
    void activate() throws InterruptedException {
        // The server's threads inherit the daemon flag.
        Thread.ofPlatform().daemon().name("yonder-metrics").start(this::start).join();
    }

    private void start() {
        try {
            HttpServer started = listen(HostPort.resolve(
                    Settings.METRICS_LISTEN,
                    HostPort.format(settings.metricsAddress().orElseThrow())));
            PrometheusRegistry registry = new PrometheusRegistry();
            registry.register(new CounterCollector(
                    counters, Labels.of("yonder_job", settings.jobName(), "rank", "" + settings.rank())));
            started.createContext(
                    "/metrics",
                    new MetricsHandler(PrometheusProperties.builder().build(), registry));
            started.setExecutor(Thread::startVirtualThread);
            started.start();
            server = started;
            LOG.info(
                    "{} serves its counters at http://{}/metrics",
                    settings.memberName(),
                    HostPort.format(started.getAddress()));
        } catch (IOException | IllegalArgumentException e) {
            LOG.error("{} serves no counters: {}", settings.memberName(), e.getMessage());
            counters.logFault("metrics", String.valueOf(e.getMessage()));
        }
    }

    /** Takes the first free port. The ranks that may share this host need one each. */
    private HttpServer listen(InetSocketAddress first) throws IOException {
        int last = Math.min(first.getPort() + settings.size() - 1, 65_535);
        // One server for all tries, since each has a timer thread from the start.
        HttpServer unbound = HttpServer.create();
        for (int port = first.getPort(); ; port++) {
            try {
                unbound.bind(new InetSocketAddress(first.getAddress(), port), 0);
                return unbound;
            } catch (IOException e) {
                if (port == last) {
                    unbound.stop(0);
                    throw new IOException(
                            "it cannot listen at " + HostPort.format(first)
                                    + (last == first.getPort() ? "" : ", or on any port up to " + last) + ": "
                                    + e.getMessage(),
                            e);
                }
            }
        }
    }

    @Deactivate
    void deactivate() {
        if (server != null) {
            server.stop(0);
        }
    }
}
