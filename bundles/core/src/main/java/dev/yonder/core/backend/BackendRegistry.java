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
        final long bundleId;
        /** Null until it has been tried; then empty if it is open. */
        @Nullable
        String problem;

        Runnable close = () -> {};

        Entry(Backend backend, long bundleId) {
            this.backend = backend;
            this.bundleId = bundleId;
        }

        boolean runs(Class<?> jobType) {
            return backend instanceof JobBackend<?> jobs && jobs.jobType() == jobType;
        }

        Monitor.BackendState state() {
            String kind = backend instanceof JobBackend<?> jobs ? jobs.jobType().getSimpleName() : "transport";
            return new Monitor.BackendState(
                    bundleId, kind, backend.name(), backend.priority(), Objects.requireNonNullElse(problem, ""));
        }
    }

    public BackendRegistry(ProgressEngine engine, Transports transports, BackendContext context, Settings settings) {
        this.engine = engine;
        this.transports = transports;
        this.context = context;
        this.settings = settings;
    }

    public synchronized void add(Backend backend, long bundleId) {
        if (closed) {
            return;
        }
        Entry entry = new Entry(backend, bundleId);
        entries.add(entry);
        if (backend instanceof Transport transport) {
            entry.problem = transports.offer(transport);
            entry.close = () -> withdraw(transport);
            synchronized (registeredTransports) {
                registeredTransports.add(transport);
                followers.forEach(follower -> follower.offer(transport));
            }
        } else {
            routes.forEach(this::openFor);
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
                .map(Entry::state)
                .filter(state -> !state.problem().isEmpty())
                .map(state -> "; " + state.name() + " cannot run: " + state.problem())
                .collect(Collectors.joining());
    }

    /** Tries once, and says whether it is open. Before the rank has joined, a job backend is only checked. */
    private boolean tryToOpen(Entry entry) {
        Backend backend = entry.backend;
        if (entry.problem == null && !closed && backend instanceof JobBackend<?> jobs) {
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
            entries.removeAll(leaving);

            routes.forEach(this::openFor);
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
            if (entry.runs(jobType) && !tryToOpen(entry)) {
                problems.put(entry.backend.name(), entry.state().problem());
            }
        }
        return problems;
    }

    public synchronized List<Monitor.BackendState> states() {
        entries.forEach(this::tryToOpen);
        return Stream.concat(entries.stream().map(Entry::state), listed.stream())
                .toList();
    }

    /** Holds the lock, so that the transport's bundle does not stop meanwhile. */
    public synchronized Optional<String> whyUnproved(Monitor.BackendState wanted) {
        for (Entry entry : entries) {
            if (entry.backend instanceof Transport transport && entry.state().equals(wanted)) {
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
