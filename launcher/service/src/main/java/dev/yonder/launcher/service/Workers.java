package dev.yonder.launcher.service;

import dev.yonder.ErrorCode;
import dev.yonder.control.JobKey;
import dev.yonder.control.offload.Refusal;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.control.offload.WorkerSpec;
import dev.yonder.launcher.embed.Scratch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** A service's workers and their clients. One that has lost its last client is stopped, unless it is kept. Thread-safe. */
public final class Workers {
    final int limit;
    final SortedSet<Integer> cpus;
    private final JobKey key;
    private final Path keyFile;
    private final SortedMap<Long, WorkerProcess> running = new TreeMap<>();
    private final Map<WorkerProcess, Integer> clients = new HashMap<>();
    private final Set<WorkerProcess> alive = ConcurrentHashMap.newKeySet();
    private long nextId;
    private boolean stopped;

    public Workers(int limit, SortedSet<Integer> cpus, long firstId, JobKey key) throws IOException {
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
        running.values().removeIf(worker -> !worker.process.isAlive());
        return running;
    }

    /** Starts or finds the worker, and counts a client until {@link #detach}. */
    synchronized WorkerProcess attach(WorkerSpec spec) throws IOException {
        if (stopped) {
            throw new Refusal(ErrorCode.CLOSED, "the service is stopping");
        }
        WorkerProcess worker = live().get(spec.id());
        if (worker == null) {
            worker = start(spec);
        }
        clients.merge(worker, 1, Integer::sum);
        return worker;
    }

    private WorkerProcess start(WorkerSpec spec) throws IOException {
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
                new WorkerSpec(
                        id, spec.group(), spec.kept(), spec.plugins(), chosen, spec.environment(), spec.settings()),
                !chosen.containsAll(CpuList.allowed()),
                key,
                keyFile);
        running.put(id, worker);
        alive.add(worker);
        var _ = worker.process.onExit().thenRun(() -> alive.remove(worker));
        return worker;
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
                && !(worker.ready && worker.spec.kept())) {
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
        }
        worker.stop().join();
    }

    /** Returns once all have ended. */
    void stopAll() {
        synchronized (this) {
            stopped = true;
            running.clear();
        }
        alive.stream().map(WorkerProcess::stop).toList().forEach(CompletableFuture::join);
    }
}
