package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.counters.ModelCounters;
import dev.yonder.counters.ModelKind;
import dev.yonder.linux.SparseMemory;
import dev.yonder.settings.Settings;
import dev.yonder.settings.Spelling;
import dev.yonder.spi.Backend;
import dev.yonder.spi.storage.GpuBackend;
import dev.yonder.spi.storage.StorageJob;
import dev.yonder.storage.Status;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/** The routes, staging buffers and deadline checks that a rank's files, buffers and batches share. Thread-safe. */
final class RankStorage implements Progress.Task {
    private static final String BACKEND_SETTING = "storage.backend";
    private static final Fault CANCELED = new Fault(ErrorCode.CLOSED, "the entry was given up");
    private static final long MAX_STALL_SECONDS = 10;
    /** How often a close looks for entries that have stalled. */
    static final long CHECK_INTERVAL_NS = 50_000_000;

    final Progress engine;
    final ModelCounters counts;
    final Mesh.Memory memory;
    final JobRoute<StorageJob> hostRoute;
    final StagingPool stagingPool = new StagingPool();
    /** How long a close waits for a pipe that accepts no data. */
    final Duration stallTimeout;
    /** The number of entries in flight on pipes. */
    final AtomicInteger onPipes = new AtomicInteger();
    /** The number of entries in flight that have a deadline. */
    private final AtomicInteger deadlines = new AtomicInteger();

    private final JobRoute.Backends backends;
    private final Map<String, GpuRoute> gpuRoutes = new ConcurrentHashMap<>();
    private final AtomicBoolean abandoned = new AtomicBoolean();

    /** A resource whose close needs the ring. The lease closes it early, since the ring may be gone at release. */
    interface Resource extends Lease.LocalResource {
        @Override
        default void drain() {
            close();
        }
    }

    RankStorage(Lease lease) {
        Settings settings = lease.settings();
        engine = lease.progress();
        counts = engine.counters().of(ModelKind.STORAGE);
        memory = lease.mesh().memory();
        backends = lease.backends();
        stallTimeout = Collections.min(List.of(settings.timeout(), Duration.ofSeconds(MAX_STALL_SECONDS)));
        hostRoute = settings.get(BACKEND_SETTING)
                .filter(name -> !name.equals("auto"))
                .map(this::routePreferring)
                .orElseGet(() -> backends.routeFor(StorageJob.class));
        engine.add(this);
    }

    /** The named backend must be active now. If it stops later, the next best one takes over. */
    private JobRoute<StorageJob> routePreferring(String name) {
        JobRoute<StorageJob> route = backends.routePreferring(StorageJob.class, name);
        if (route.backend().filter(backend -> backend.name().equals(name)).isPresent()) {
            return route;
        }
        String problem = backends.problems(StorageJob.class).get(name);
        if (problem != null) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    "%s is '%s', which cannot run here: %s".formatted(BACKEND_SETTING, name, problem));
        }
        List<String> names =
                backends.available(StorageJob.class).stream().map(Backend::name).toList();
        throw new YonderException(
                ErrorCode.INVALID_ARGUMENT,
                "%s is '%s'%s, but must be auto or an active backend: %s"
                        .formatted(BACKEND_SETTING, name, Spelling.hint(name, names), names));
    }

    /** Returns the route for new GPU buffers. */
    GpuRoute gpuRoute() {
        String name = backends.available(StorageJob.class).stream()
                .filter(GpuBackend.class::isInstance)
                .map(Backend::name)
                .findFirst()
                .orElse(null);
        if (name == null) {
            StringBuilder text = new StringBuilder("no active storage backend serves GPU memory");
            backends.problems(StorageJob.class).forEach((backend, why) -> text.append("; " + backend + ": " + why));
            throw new YonderException(ErrorCode.UNSUPPORTED, text.toString());
        }
        JobRoute<StorageJob> route = backends.routeFor(StorageJob.class, name);
        return gpuRoutes.computeIfAbsent(name, _ -> new GpuRoute(engine, name, route));
    }

    Optional<String> heldOn(String backend) {
        return Optional.ofNullable(gpuRoutes.get(backend))
                .map(route -> route.buffers.get())
                .filter(count -> count > 0)
                .map(count -> count + (count == 1 ? " GPU buffer" : " GPU buffers"));
    }

    /**
     * Cancels the transfers that the test chooses. The test holds the progress lock, and must stop those it chooses.
     */
    void cancelIf(Predicate<Transfer> which) {
        Predicate<StorageJob> chosen = job -> job instanceof Transfer transfer && which.test(transfer);
        hostRoute.cancel(chosen, CANCELED);
        gpuRoutes.values().forEach(gpu -> gpu.jobs.cancel(chosen, CANCELED));
    }

    /** Waits for the entries of a closing file or buffer, ignoring interrupts. It stops those that a pipe may block. */
    void finish(Object closing, UseCount uses) {
        while (true) {
            // An entry that was given only a buffer's segment is not in its count, so this searches the routes.
            AtomicBoolean pipeBusy = new AtomicBoolean();
            cancelIf(transfer -> {
                if (transfer.entry.pipe() == null || !transfer.entry.refersTo(closing)) {
                    return false;
                }
                pipeBusy.compareAndSet(false, !transfer.stopForClose());
                return transfer.isStopped();
            });
            if (engine.await(() -> !pipeBusy.get() && uses.isDrained(), CHECK_INTERVAL_NS, false)) {
                return;
            }
        }
    }

    /** Stops every transfer of the member, now and later, so that no close waits for a pipe. */
    void abandon() {
        if (abandoned.compareAndSet(false, true)) {
            cancelIf(Transfer::checkStopped);
        }
        engine.signal();
    }

    /** Counts the end of a queued entry. One that the program has canceled is no error. */
    void countEnd(Outcome outcome, long bytes) {
        counts.end(bytes);
        if (outcome.status() != Status.COMPLETE && !outcome.equals(Outcome.CANCELED)) {
            counts.fail(outcome.fault().code(), outcome.fault().text());
        }
    }

    boolean isAbandoned() {
        return abandoned.get();
    }

    void watchDeadline() {
        if (deadlines.getAndIncrement() == 0) {
            engine.tickSoon();
        }
    }

    void forgetDeadline() {
        deadlines.decrementAndGet();
    }

    @Override
    public void tick(long elapsedNs) {
        if (deadlines.get() > 0) {
            engine.tickSoon();
            long nowNs = System.nanoTime();
            cancelIf(transfer -> transfer.stopIfOverdue(nowNs));
        }
    }

    /**
     * Native staging buffers, for memory whose address cannot be given to the kernel. They are mapped, so they do not
     * count against the JVM's limit on direct memory. Thread-safe.
     */
    static final class StagingPool {
        static final int BYTES = 128 << 10;
        /** The pool keeps one for each job that a route can have in flight. The garbage collector frees the rest. */
        private static final int KEPT = 1024;

        private final Deque<MemorySegment> free = new ArrayDeque<>();

        /** Returns a page-aligned buffer. */
        synchronized MemorySegment take() throws IOException {
            return free.isEmpty() ? SparseMemory.map(BYTES, Arena.ofAuto()) : free.pop();
        }

        synchronized void give(MemorySegment staged) {
            if (free.size() < KEPT) {
                free.push(staged);
            }
        }
    }
}
