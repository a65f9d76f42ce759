package dev.yonder.core.backend;

import dev.yonder.YonderException;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.JobRoute;
import dev.yonder.core.backend.JobRunners.Choice;
import dev.yonder.core.link.Transports;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.ring.OperationRing;
import dev.yonder.settings.Settings;
import dev.yonder.spi.Backend;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The backend services that are registered, and why any of them is not in use. A transport is opened for every mesh when it comes. A job
 * backend is left alone until a route needs it or somebody asks about it, so that a rank pays only for what it uses. Thread-safe; the caller does not hold the progress lock.
 */
public final class BackendRegistry implements JobRoute.Backends {
    private static final Logger LOG = LoggerFactory.getLogger(BackendRegistry.class);

    private final ProgressEngine engine;
    /** Those of the job's mesh, and of the other meshes. */
    private final Transports transports;

    private final Set<Transports> followers = ConcurrentHashMap.newKeySet();
    /** Its monitor orders a transport's arrival and removal with a mesh's opening. */
    private final List<Transport> registeredTransports = new ArrayList<>();

    private final BackendContext context;
    private final Settings settings;
    /** In order of arrival. */
    private final List<Entry> entries = new ArrayList<>();

    private final Map<Class<?>, JobRunners<?>> runners = new HashMap<>();
    private final Map<Wanted, JobQueue<?>> routes = new HashMap<>();
    private final List<Monitor.BackendState> listed = new CopyOnWriteArrayList<>();
    private @Nullable OperationRing ring;
    private volatile boolean closed;

    /** A route that a service has asked for. */
    private record Wanted(Class<?> jobType, Choice choice) {}

    private static final class Entry {
        final Backend backend;
        final BackendOrigin origin;
        /** Null until it has been tried; then empty if it is open. */
        @Nullable
        String problem;

        Runnable close = () -> {};

        /** Why a transport that was opened does not run just now. */
        Supplier<String> failure = () -> "";

        Entry(Backend backend, BackendOrigin origin) {
            this.backend = backend;
            this.origin = origin;
        }

        boolean runs(Class<?> jobType) {
            return backend instanceof JobBackend<?> jobs && jobs.jobType() == jobType;
        }

        Monitor.BackendState state(Monitor.Role role) {
            return new Monitor.BackendState(
                    origin.bundleId(), kind(), backend.name(), backend.priority(), problem(), role);
        }

        String kind() {
            return backend instanceof JobBackend<?> jobs ? jobs.jobType().getSimpleName() : "transport";
        }

        String problem() {
            return problem == null || problem.isEmpty() ? failure.get() : problem;
        }

        boolean isVersionOf(Entry other) {
            return kind().equals(other.kind()) && backend.name().equals(other.backend.name());
        }

        @Override
        public String toString() {
            return "the " + state(Monitor.Role.READY).kindName() + " backend " + backend.name() + " (" + origin + ")";
        }
    }

    public BackendRegistry(ProgressEngine engine, Transports transports, BackendContext context, Settings settings) {
        this.engine = engine;
        this.transports = transports;
        this.context = context;
        this.settings = settings;
    }

    public synchronized void add(Backend backend, BackendOrigin origin) {
        if (closed) {
            return;
        }
        Entry entry = new Entry(backend, origin);
        entries.add(entry);
        if (ring != null) {
            LOG.info("{} has gained {}", settings.memberName(), entry);
        }
        openWanted();
    }

    private void openWanted() {
        for (Entry entry : entries) {
            if (entry.backend instanceof Transport) {
                tryToOpen(entry);
            }
        }
        routes.forEach(this::openFor);
    }

    private void offer(Entry entry, Transport transport) {
        entry.problem = transports.offer(transport);
        entry.close = () -> withdraw(transport);
        entry.failure = () -> transports.problemOf(transport);
        synchronized (registeredTransports) {
            registeredTransports.add(transport);
            followers.forEach(follower -> follower.offer(transport));
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void withdraw(Transport transport) {
        transports.withdraw(transport);
        synchronized (registeredTransports) {
            registeredTransports.removeIf(other -> other == transport);
            followers.forEach(follower -> follower.withdraw(transport));
        }
    }

    /** Gives another mesh the transports that are registered, now and until {@link #unfollow}. */
    public void follow(Transports follower) {
        synchronized (registeredTransports) {
            followers.add(follower);
            registeredTransports.forEach(follower::offer);
        }
    }

    public void unfollow(Transports follower) {
        followers.remove(follower);
    }

    /** Opens backends, the most suitable first, until one can serve a route, and tells the route of those that cannot. */
    private void openFor(Wanted wanted, JobQueue<?> route) {
        Choice choice = wanted.choice;
        List<Entry> candidates = entries.stream()
                .filter(entry -> entry.runs(wanted.jobType))
                .filter(entry -> !choice.only() || entry.backend.name().equals(choice.name()))
                .toList();
        List<String> names = candidates.stream()
                .map(entry -> entry.backend)
                .sorted(Comparator.comparing((Backend backend) -> backend.name().equals(choice.name()))
                        .thenComparing(Backend::priority))
                .map(Backend::name)
                .toList();
        for (String name : names.reversed()) {
            boolean served = false;
            for (Entry entry : candidates) {
                served |= entry.backend.name().equals(name) && tryToOpen(entry);
            }
            if (served) {
                break;
            }
        }
        route.problems = candidates.stream()
                .filter(entry -> !entry.problem().isEmpty())
                .map(entry -> "; " + entry.backend.name() + " cannot run: " + entry.problem())
                .collect(Collectors.joining());
    }

    /** Tries once, unless a higher version is open, and says whether it is open. Before the rank has joined, a job backend is only checked. */
    private boolean tryToOpen(Entry entry) {
        Backend backend = entry.backend;
        if (entry.problem != null || closed || hasHigherVersion(entry)) {
            return "".equals(entry.problem);
        }
        if (backend instanceof Transport transport) {
            offer(entry, transport);
        } else if (backend instanceof JobBackend<?> jobs) {
            try {
                entry.problem = jobs.unavailableReason(context).orElse(null);
                if (entry.problem == null && ring != null) {
                    entry.close = open(jobs);
                    entry.problem = "";
                }
            } catch (IOException | RuntimeException | Error e) {
                entry.problem = e instanceof Error || e.getMessage() == null ? e.toString() : e.getMessage();
                LOG.warn("backend {} cannot start: {}", backend.name(), entry.problem);
            }
        }
        return "".equals(entry.problem);
    }

    private boolean hasHigherVersion(Entry entry) {
        for (Entry other : entries) {
            if (other.isVersionOf(entry) && entry.origin.yieldsTo(other.origin) && tryToOpen(other)) {
                return true;
            }
        }
        return false;
    }

    private <J> Runnable open(JobBackend<J> backend) throws IOException {
        JobRunners<J> ofType = runnersOf(backend.jobType());
        ofType.add(backend, context);
        return () -> ofType.remove(backend);
    }

    /** Job backends can be opened from now on. */
    public synchronized void start(OperationRing joinedRing) {
        ring = joinedRing;
    }

    /** Returns once the backend has drained and is closed. Its successors are opened first. */
    public void remove(Backend backend) {
        List<Entry> leaving;
        synchronized (this) {
            leaving = entries.stream().filter(entry -> entry.backend == backend).toList();
            boolean wasServing = !closed && leaving.stream().anyMatch(this::isServing);
            entries.removeAll(leaving);
            openWanted();
            leaving.forEach(entry -> logRemoval(entry, wasServing));
        }
        for (Entry entry : leaving) {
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

    private void logRemoval(Entry entry, boolean wasServing) {
        if (wasServing
                && entries.stream()
                        .noneMatch(other -> other.kind().equals(entry.kind())
                                && other.problem().isEmpty())) {
            LOG.warn(
                    "{} has lost {}, which was in use and the last of its kind. Operations wait core.grace ({}) for another",
                    settings.memberName(),
                    entry,
                    settings.grace());
        } else if (!closed) {
            LOG.info("{} has lost {}", settings.memberName(), entry);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private boolean isServing(Entry entry) {
        if (entry.backend instanceof Transport transport) {
            return transports.isCarrying(transport) || followers.stream().anyMatch(mesh -> mesh.isCarrying(transport));
        }
        return routes.values().stream().anyMatch(route -> route.backend().orElse(null) == entry.backend);
    }

    private Monitor.Role roleOf(Entry entry) {
        if (!entry.problem().isEmpty()) {
            return Monitor.Role.UNAVAILABLE;
        } else if (isServing(entry)) {
            return Monitor.Role.SERVING;
        }
        boolean hasSuccessor = entries.stream()
                .skip(entries.indexOf(entry) + 1L)
                .anyMatch(later -> later.isVersionOf(entry) && "".equals(later.problem));
        return hasSuccessor || hasHigherVersion(entry) ? Monitor.Role.SUPERSEDED : Monitor.Role.READY;
    }

    @SuppressWarnings("unchecked") // Each is kept under its own job type.
    private <J> JobRunners<J> runnersOf(Class<J> jobType) {
        return (JobRunners<J>) runners.computeIfAbsent(jobType, _ -> {
            JobRunners<J> made = new JobRunners<>(engine, Objects.requireNonNull(ring), jobType, settings);
            engine.add(made);
            return made;
        });
    }

    @SuppressWarnings("unchecked") // Each is kept under its own job type.
    private synchronized <J> JobQueue<J> route(Class<J> jobType, Choice choice) {
        Wanted wanted = new Wanted(jobType, choice);
        if (!routes.containsKey(wanted)) {
            JobQueue<J> route = runnersOf(jobType).newRoute(choice);
            routes.put(wanted, route);
            openFor(wanted, route);
        }
        return (JobQueue<J>) routes.get(wanted);
    }

    @Override
    public <J> JobRoute<J> routeFor(Class<J> jobType) {
        return route(jobType, Choice.BEST);
    }

    @Override
    public <J> JobRoute<J> routeFor(Class<J> jobType, String backendName) {
        return route(jobType, new Choice(backendName, true));
    }

    @Override
    public <J> JobRoute<J> routePreferring(Class<J> jobType, String backendName) {
        return route(jobType, new Choice(backendName, false));
    }

    @Override
    public synchronized <J> List<JobBackend<J>> available(Class<J> jobType) {
        entries.stream().filter(entry -> entry.runs(jobType)).forEach(this::tryToOpen);
        return runnersOf(jobType).available();
    }

    @Override
    public synchronized Map<String, String> problems(Class<?> jobType) {
        Map<String, String> problems = new TreeMap<>();
        for (Entry entry : entries) {
            if (entry.runs(jobType) && !tryToOpen(entry) && !hasHigherVersion(entry)) {
                problems.put(entry.backend.name(), entry.problem());
            }
        }
        return problems;
    }

    public synchronized List<Monitor.BackendState> states() {
        entries.forEach(this::tryToOpen);
        return Stream.concat(entries.stream().map(entry -> entry.state(roleOf(entry))), listed.stream())
                .toList();
    }

    /** Holds the lock, so that the backend's bundle does not stop meanwhile. */
    public synchronized List<String> details(Monitor.BackendState wanted) {
        return entries.stream()
                .filter(entry -> entry.origin.bundleId() == wanted.bundleId()
                        && entry.kind().equals(wanted.kind())
                        && entry.backend.name().equals(wanted.name())
                        && tryToOpen(entry))
                .flatMap(entry -> entry.backend.details(context).stream())
                .toList();
    }

    /** Holds the lock, so that the transport's bundle does not stop meanwhile. */
    public synchronized Optional<String> whyUnproved(Monitor.BackendState wanted) {
        for (Entry entry : entries) {
            if (entry.backend instanceof Transport transport
                    && entry.origin.bundleId() == wanted.bundleId()
                    && transport.name().equals(wanted.name())) {
                return transports.whyUnproved(transport);
            }
        }
        return Optional.of("it has been stopped");
    }

    @Override
    public Runnable list(Monitor.BackendState state) {
        listed.add(state);
        return () -> listed.remove(state);
    }

    public synchronized void close() {
        closed = true;

        List.copyOf(entries).forEach(entry -> remove(entry.backend));
        runners.values().forEach(JobRunners::close);
    }
}
