package dev.yonder.launcher.service;

import dev.yonder.ErrorCode;
import dev.yonder.control.JobKey;
import dev.yonder.control.offload.Refusal;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.control.offload.WorkerSpec;
import dev.yonder.control.process.ProcessId;
import dev.yonder.launcher.embed.Scratch;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A service's workers and their clients. One that has lost its last client is stopped, unless it is kept. Thread-safe. */
public final class Workers {
    final int limit;
    final SortedSet<Integer> cpus;
    final PluginCatalogue catalogue;

    private final List<String> jvmOptions;
    private final JobKey key;
    private final Path keyFile;
    private final SortedMap<Long, WorkerProcess> running = new TreeMap<>();
    private final Map<WorkerProcess, Integer> clients = new HashMap<>();
    private final Set<WorkerProcess> alive = ConcurrentHashMap.newKeySet();

    /** The kept workers that have died most recently and were not started again, by id. */
    private final SequencedMap<Long, WorkerSpec> dead = new LinkedHashMap<>();

    private long nextId;
    private boolean stopped;

    /** Its workers may have the shipped plugins and those in the folders, and all get the JVM options. */
    public Workers(
            int limit,
            SortedSet<Integer> cpus,
            long firstId,
            JobKey key,
            List<Path> pluginFolders,
            List<String> jvmOptions)
            throws IOException {
        catalogue = new PluginCatalogue(pluginFolders);
        this.jvmOptions = jvmOptions;
        this.limit = limit;
        this.cpus = cpus;
        this.key = key;
        nextId = firstId;
        keyFile = Scratch.newFolder().resolve(ServiceRuntime.KEY_FILE);
        key.write(keyFile);
    }

    synchronized List<ServiceClient.Row> rows() {
        return live().values().stream().map(worker -> worker.row).toList();
    }

    private SortedMap<Long, WorkerProcess> live() {
        alive.stream().filter(worker -> !worker.process.isAlive()).toList().forEach(this::onEnded);
        return running;
    }

    /** Starts or finds the worker, and counts a client until {@link #detach}. A kept one that has died needs only its id. */
    synchronized WorkerProcess attach(WorkerSpec spec) throws IOException {
        if (stopped) {
            throw new Refusal(ErrorCode.CLOSED, "the service is stopping");
        }
        WorkerProcess worker = live().get(spec.id());
        if (worker == null) {
            WorkerSpec before = spec.kept() && spec.isBare() ? dead.get(spec.id()) : null;
            worker = start(before == null ? spec : before.with(spec.id(), before.cpus(), spec.restarts()), false);
        }
        clients.merge(worker, 1, Integer::sum);
        return worker;
    }

    private WorkerProcess start(WorkerSpec spec, boolean isRestart) throws IOException {
        if (running.size() >= limit) {
            throw new Refusal(ErrorCode.LIMIT_EXCEEDED, "the service runs " + limit + " workers, which is its limit");
        }
        if (!cpus.containsAll(spec.cpus())) {
            throw new Refusal(
                    ErrorCode.INVALID_ARGUMENT,
                    "the CPUs " + CpuList.format(spec.cpus()) + " are not all among the service's, "
                            + CpuList.format(cpus));
        }
        long id = spec.id();
        while (id == WorkerSpec.ANY_ID || running.containsKey(id)) {
            id = nextId++;
        }
        List<Integer> chosen = spec.cpus().isEmpty() ? List.copyOf(cpus) : spec.cpus();
        WorkerProcess worker = new WorkerProcess(
                spec.with(id, chosen, spec.restarts()),
                isRestart,
                !chosen.containsAll(CpuList.allowed()),
                jvmOptions,
                key,
                keyFile);
        running.put(id, worker);
        alive.add(worker);
        if (spec.kept()) {
            dead.remove(id);
        }
        var _ = worker.process.onExit().thenRunAsync(() -> onEnded(worker));
        return worker;
    }

    /** Gives a worker the plugins that it was started with, and these. It may block for long, and does not hold the monitor. */
    void prepare(WorkerProcess worker, List<PluginCatalogue.Entry> more) throws IOException {
        List<PluginCatalogue.Entry> plugins = worker.ready
                ? more
                : catalogue.find(Stream.concat(
                                worker.spec.plugins().stream(),
                                more.stream().map(plugin -> plugin.header().name()))
                        .toList());
        if (!plugins.isEmpty()) {
            worker.provide(plugins);
        }
        worker.ready = true;
    }

    /** Logs a death, and starts a kept worker again if it has restarts left. A second call does nothing. */
    private synchronized void onEnded(WorkerProcess worker) {
        if (!alive.remove(worker)) {
            return;
        }
        WorkerSpec spec = worker.spec;
        running.remove(spec.id(), worker);
        int status = worker.process.exitValue();
        // A worker that is killed loses its clients, and so may be told to stop before its end is seen.
        if (status == 0 && (worker.stopping || !worker.ready)) {
            return;
        }
        boolean isKept = spec.kept() && !stopped && !worker.stopping && (worker.ready || worker.isRestart);
        boolean restarts = isKept && spec.restarts() > 0;
        Service.LOG.log(
                Level.WARNING,
                "worker " + spec.id() + " (process " + worker.row.pid() + ") " + ProcessId.describeExit(status)
                        + (restarts ? ", and is started again" : ""));
        if (isKept) {
            dead.putLast(spec.id(), spec);
            if (dead.size() > limit) {
                dead.pollFirstEntry();
            }
        }
        if (restarts) {
            restart(spec.with(spec.id(), spec.cpus(), spec.restarts() - 1));
        }
    }

    private void restart(WorkerSpec spec) {
        try {
            WorkerProcess worker = start(spec, true);
            Thread.ofPlatform().daemon().name("yonder-restart").start(() -> {
                try {
                    worker.connect().close();
                    prepare(worker, List.of());
                } catch (IOException e) {
                    logFailedRestart(spec, e);
                    worker.process.destroyForcibly();
                }
            });
        } catch (IOException e) {
            logFailedRestart(spec, e);
        }
    }

    private static void logFailedRestart(WorkerSpec spec, IOException cause) {
        Service.LOG.log(Level.WARNING, "worker " + spec.id() + " cannot be started again: " + cause.getMessage());
    }

    /** Counts a client of a running worker until {@link #detach}. */
    synchronized WorkerProcess reach(long id, long pid) throws Refusal {
        WorkerProcess worker = live().get(id);
        if (worker == null || worker.process.pid() != pid) {
            throw new Refusal(ErrorCode.PEER_FAILED, "worker " + id + " has ended");
        }
        clients.merge(worker, 1, Integer::sum);
        return worker;
    }

    synchronized void detach(WorkerProcess worker) {
        if (clients.computeIfPresent(worker, (_, count) -> count == 1 ? null : count - 1) == null
                && !((worker.ready || worker.isRestart) && worker.spec.kept())) {
            running.remove(worker.spec.id(), worker);
            var _ = worker.stop();
        }
    }

    /** Returns once the process has ended. */
    void stop(long id) throws Refusal {
        WorkerProcess worker;
        synchronized (this) {
            worker = live().remove(id);
            if (worker == null) {
                throw new Refusal(
                        ErrorCode.NOT_FOUND, "the service has no worker " + id + "; it has " + running.keySet());
            }
            worker.stopping = true;
        }
        worker.stop().join();
    }

    /** Returns once all have ended. */
    void stopAll() {
        synchronized (this) {
            stopped = true;
            running.clear();
        }
        List<WorkerProcess> ending = List.copyOf(alive);
        ending.stream().map(WorkerProcess::stop).toList().forEach(CompletableFuture::join);
        ending.forEach(this::onEnded);
    }
}
