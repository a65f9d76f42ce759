package dev.yonder.core.runtime;

import dev.yonder.YonderException;
import dev.yonder.control.Monitor;
import dev.yonder.control.Settings;
import dev.yonder.core.Parts;
import dev.yonder.core.link.OpenTransport;
import dev.yonder.core.link.Transports;
import dev.yonder.core.progress.Engine;
import dev.yonder.core.route.JobRoute;
import dev.yonder.core.route.OperationRing;
import dev.yonder.spi.Backend;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The backend services that are registered, and why any of them is not in use. Off the role; thread-safe. */
final class BackendRegistry implements Parts.Backends {
    private static final Logger LOG = LoggerFactory.getLogger(BackendRegistry.class);

    private final Engine engine;
    private final Transports transports;
    private final BackendContext context;
    private final Settings settings;
    private final List<Entry> entries = new CopyOnWriteArrayList<>();
    private final Map<Class<?>, JobRoute<?>> jobRoutes = new ConcurrentHashMap<>();
    private @Nullable OperationRing ring;
    private volatile boolean closed;

    private record Entry(Backend backend, Monitor.BackendState state, Runnable close) {}

    BackendRegistry(Engine engine, Transports transports, BackendContext context, Settings settings) {
        this.engine = engine;
        this.transports = transports;
        this.context = context;
        this.settings = settings;
    }

    synchronized void add(Backend backend, long bundleId) {
        if (closed) {
            return;
        }
        String problem = "";
        Runnable close = () -> {};
        try {
            problem = backend.unavailableReason().orElse("");
            if (problem.isEmpty()) {
                close = open(backend);
            }
        } catch (IOException | RuntimeException | Error e) {
            problem = Objects.requireNonNullElse(e.getMessage(), e.toString());
            LOG.warn("backend {} cannot start: {}", backend.name(), problem);
        }
        String kind = backend instanceof JobBackend<?> jobs ? jobs.jobType().getSimpleName() : "transport";
        entries.add(new Entry(
                backend, new Monitor.BackendState(bundleId, kind, backend.name(), backend.priority(), problem), close));
    }

    private Runnable open(Backend backend) throws IOException {
        if (backend instanceof Transport transport) {
            OpenTransport opened = transports.add(transport);
            return () -> transports.remove(opened);
        }
        return ring == null ? () -> {} : open((JobBackend<?>) backend);
    }

    private <J> Runnable open(JobBackend<J> backend) throws IOException {
        JobRoute<J> route = routeFor(backend.jobType());
        route.add(backend, context);
        return () -> route.remove(backend);
    }

    /** Opens the job backends that came before there was a ring. */
    synchronized void start(OperationRing joinedRing) {
        ring = joinedRing;
        for (Entry entry : List.copyOf(entries)) {
            if (entry.backend instanceof JobBackend) {
                entries.remove(entry);
                add(entry.backend, entry.state.bundleId());
            }
        }
    }

    /** Returns once the backend has drained and is closed. */
    void remove(Backend backend) {
        for (Entry entry : List.copyOf(entries)) {
            if (entry.backend == backend && entries.remove(entry)) {
                try {
                    entry.close.run();
                } catch (YonderException e) {
                    // The rank left meanwhile, which closes every backend.
                    if (!closed) {
                        throw e;
                    }
                }
            }
        }
    }

    @Override
    @SuppressWarnings("unchecked") // Each route is kept under its own job type.
    public synchronized <J> JobRoute<J> routeFor(Class<J> jobType) {
        return (JobRoute<J>) jobRoutes.computeIfAbsent(jobType, _ -> {
            JobRoute<J> route = new JobRoute<>(engine, Objects.requireNonNull(ring), jobType, settings);
            engine.add(route);
            return route;
        });
    }

    List<Monitor.BackendState> states() {
        return entries.stream().map(Entry::state).toList();
    }

    synchronized void close() {
        closed = true;
        transports.closeAll();
        entries.forEach(entry -> remove(entry.backend));
        jobRoutes.values().forEach(JobRoute::close);
    }
}
