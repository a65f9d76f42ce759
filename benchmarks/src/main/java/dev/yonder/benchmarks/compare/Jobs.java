package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.TrialRunner;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.launcher.job.Launch;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The jobs that are compared. Each starts when first needed and serves every later part, until all are ended. */
final class Jobs implements AutoCloseable {
    private final Map<String, Ranks> running = new LinkedHashMap<>();
    private final @Nullable OpenMpi openMpi;
    private final int size;

    /** Takes the number of ranks in each job. */
    Jobs(@Nullable OpenMpi openMpi, int size) {
        this.openMpi = openMpi;
        this.size = size;
    }

    Side yonder(Route route, Workload workload) throws IOException, InterruptedException {
        return yonder(route, workload, Mode.TARGET_WAITS);
    }

    /** Returns a side whose ranks have only ever had the route's transport. */
    Side yonder(Route route, Workload workload, Mode mode) throws IOException, InterruptedException {
        Ranks ranks = shared("Yonder over " + route, launch(route).transport(route.transport()), size);
        return new Side(ranks, workload, mode, route.transport());
    }

    /** As {@link #yonder}, in JVMs that have none of the launcher's options. */
    Side plainYonder(Route route, Workload workload) throws IOException, InterruptedException {
        Launch launch = launch(route).transport(route.transport()).plainJava();
        Ranks ranks = shared("Yonder under plain java over " + route, launch, size);
        return new Side(ranks, workload, Mode.TARGET_WAITS, route.transport());
    }

    /** As {@link #yonder} over TCP, with TLS on every connection. */
    Side encrypted(Workload workload) throws IOException, InterruptedException {
        Launch launch = launch(Route.TCP).transport(Route.TCP.transport()).set(Settings.CORE_ENCRYPT, "all");
        return new Side(shared("Yonder over TLS", launch, size), workload, Mode.TARGET_WAITS, Route.TCP.transport());
    }

    Side floor(Workload workload, Mode mode) throws IOException, InterruptedException {
        Launch launch = Launch.of(TrialRunner.class).arguments(List.of("floor"));
        return new Side(shared("the floors' program", launch, 1), workload, mode, "");
    }

    boolean hasOpenMpi() {
        return openMpi != null;
    }

    Side openMpi(String transport, Workload workload) throws IOException, InterruptedException {
        Ranks ranks = running.get("Open MPI " + transport);
        if (ranks == null) {
            ranks = Objects.requireNonNull(openMpi).start(transport, size);
            running.put("Open MPI " + transport, ranks);
        }
        return new Side(ranks, workload, Mode.TARGET_WAITS, "");
    }

    private Ranks shared(String name, Launch launch, int count) throws IOException, InterruptedException {
        Ranks ranks = running.get(name);
        if (ranks == null) {
            ranks = Ranks.launch(name, launch, count);
            running.put(name, ranks);
        }
        return ranks;
    }

    /** Returns a launch with every transport, and the route's direct lane. */
    static Launch launch(Route route) {
        return Launch.of(TrialRunner.class).set(Settings.CORE_DIRECT, "" + (route != Route.SHM_RING));
    }

    @Override
    public void close() throws IOException {
        endAll();
    }

    void endAll() throws IOException {
        for (Ranks ranks : running.values()) {
            ranks.close();
        }
        running.clear();
    }
}
