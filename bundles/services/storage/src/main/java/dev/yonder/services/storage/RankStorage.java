package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.settings.Settings;
import dev.yonder.settings.Spelling;
import dev.yonder.spi.Backend;
import dev.yonder.spi.storage.GpuBackend;
import dev.yonder.spi.storage.StorageJob;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** What a rank's files, buffers and batches share: the routes, the staging memory and the watch on deadlines. Thread-safe. */
final class RankStorage implements Progress.Task {
    private static final String BACKEND_SETTING = "storage.backend";
    private static final Fault GIVEN_UP = new Fault(ErrorCode.CLOSED, "the entry was given up");
    private static final long MAX_PATIENCE_SECONDS = 10;
    /** How often a close looks for entries that have stalled. */
    static final long LOOK_EVERY_NS = 50_000_000;

    final Progress engine;
    final Mesh.Memory memory;
    final JobRoute<StorageJob> hostRoute;
    final Stages stages = new Stages();
    /** How long a close waits for a stream that takes nothing. */
    final Duration patience;
    /** Entries under way on streams. */
    final AtomicInteger onStreams = new AtomicInteger();
    /** Entries under way that have a deadline. */
    private final AtomicInteger deadlines = new AtomicInteger();

    private final JobRoute.Backends backends;
    private final Map<String, GpuRoute> gpuRoutes = new ConcurrentHashMap<>();
    private final AtomicBoolean abandoned = new AtomicBoolean();

    RankStorage(Lease lease) {
        Settings settings = lease.settings();
        engine = lease.progress();
        memory = lease.mesh().memory();
        backends = lease.backends();
        patience = Collections.min(List.of(settings.timeout(), Duration.ofSeconds(MAX_PATIENCE_SECONDS)));
        hostRoute = settings.get(BACKEND_SETTING)
                .filter(name -> !name.equals("auto"))
                .map(this::routePreferring)
                .orElseGet(() -> backends.routeFor(StorageJob.class));
        engine.add(this);
    }

    /** The chosen backend must serve at first. If it is stopped later, the next takes over. */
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
                .orElseThrow(() -> new YonderException(
                        ErrorCode.UNSUPPORTED,
                        "no active storage backend serves GPU memory"
                                + backends.problems(StorageJob.class).entrySet().stream()
                                        .map(problem -> "; " + problem.getKey() + ": " + problem.getValue())
                                        .collect(Collectors.joining())));
        JobRoute<StorageJob> route = backends.routeFor(StorageJob.class, name);
        return gpuRoutes.computeIfAbsent(name, _ -> new GpuRoute(engine, name, route));
    }

    Optional<String> heldOn(String backend) {
        return Optional.ofNullable(gpuRoutes.get(backend))
                .map(route -> route.buffers.get())
                .filter(count -> count > 0)
                .map(count -> count + (count == 1 ? " GPU buffer" : " GPU buffers"));
    }

    /** Ends, or asks the backends to end, the chosen transfers. The test runs under the role, and must stop those that it chooses. */
    void giveUp(Predicate<Transfer> which) {
        Predicate<StorageJob> chosen = job -> job instanceof Transfer transfer && which.test(transfer);
        hostRoute.cancel(chosen, GIVEN_UP);
        gpuRoutes.values().forEach(gpu -> gpu.jobs.cancel(chosen, GIVEN_UP));
    }

    /** For the close of a file or buffer: waits through interrupts for its entries, and gives up those that might never end. */
    void finish(Object closing, Users users) {
        while (true) {
            // An entry that has only a buffer's segment is none of its users, so streams are looked for on the routes.
            AtomicBoolean streaming = new AtomicBoolean();
            giveUp(transfer -> {
                if (transfer.entry.stream() == null || !transfer.entry.uses(closing)) {
                    return false;
                }
                streaming.compareAndSet(false, !transfer.stopIfEndless());
                return transfer.isStopped();
            });
            if (engine.await(() -> !streaming.get() && users.haveLeft(), LOOK_EVERY_NS, false)) {
                return;
            }
        }
    }

    /** Stops every transfer of the member, now and later, so that no close waits for a pipe. */
    void abandon() {
        if (abandoned.compareAndSet(false, true)) {
            giveUp(Transfer::isGivenUp);
        }
        engine.signal();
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
            giveUp(transfer -> transfer.stopIfOverdue(nowNs));
        }
    }
}
