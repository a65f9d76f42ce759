package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.rma.FloorProgram;
import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.RmaProgram;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.Launch;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The jobs that race. Each starts when first needed and serves every later part, until this is closed. */
final class Jobs implements AutoCloseable {
    private final Map<String, Ranks> running = new LinkedHashMap<>();
    private final @Nullable OpenMpi openMpi;
    private final int size;

    /** A job of Yonder's, and the means to swap its transports. */
    record Controlled(Ranks ranks, Job job) implements AutoCloseable {
        @Override
        public void close() throws IOException {
            ranks.close();
        }
    }

    private interface Start {
        Ranks run() throws IOException, InterruptedException;
    }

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
        String name = "Yonder over " + route;
        Ranks ranks = shared(name, () -> start(name, launch(route).transport(route.transport), size).ranks);
        return new Side(ranks, workload, mode, route.transport);
    }

    /** As {@link #yonder}, in JVMs that have none of the launcher's options. */
    Side plainYonder(Route route, Workload workload) throws IOException, InterruptedException {
        String name = "Yonder under plain java over " + route;
        Map<String, String> settings =
                Map.of(Settings.CORE_DIRECT, "" + route.isDirect(), LaunchSettings.TRANSPORT_ONLY, route.transport);
        Ranks ranks = shared(
                name,
                () -> new Ranks(
                        name, size, socket -> PlainJob.start(RmaProgram.class, socket.toString(), settings, size)));
        return new Side(ranks, workload, Mode.TARGET_WAITS, route.transport);
    }

    Side floor(Workload workload, Mode mode) throws IOException, InterruptedException {
        String name = "the floors' program";
        Ranks ranks = shared(name, () -> start(name, Launch.of(FloorProgram.class), 1).ranks);
        return new Side(ranks, workload, mode, "");
    }

    boolean hasOpenMpi() {
        return openMpi != null;
    }

    Side openMpi(String transport, Workload workload) throws IOException, InterruptedException {
        Ranks ranks = shared(
                "Open MPI " + transport, () -> Objects.requireNonNull(openMpi).start(transport, size));
        return new Side(ranks, workload, Mode.TARGET_WAITS, "");
    }

    private Ranks shared(String key, Start start) throws IOException, InterruptedException {
        Ranks ranks = running.get(key);
        if (ranks == null) {
            ranks = start.run();
            running.put(key, ranks);
        }
        return ranks;
    }

    /** Returns a launch with every transport, and the route's direct lane. */
    static Launch launch(Route route) {
        return Launch.of(RmaProgram.class).set(Settings.CORE_DIRECT, "" + route.isDirect());
    }

    /** Starts a job that the caller closes. What its JVMs print goes to standard error. */
    static Controlled start(String name, Launch launch, int size) throws IOException, InterruptedException {
        List<Job> started = new ArrayList<>();
        Ranks ranks = new Ranks(name, size, socket -> {
            Job job = launch.arguments(List.of(socket.toString()))
                    .onLine(System.err::println)
                    .failFast()
                    .start(size);
            started.add(job);
            return new Ranks.Processes(job::isRunning, job::close);
        });
        return new Controlled(ranks, started.getFirst());
    }

    @Override
    public void close() throws IOException {
        for (Ranks ranks : running.values()) {
            ranks.close();
        }
        running.clear();
    }
}
