package dev.yonder.core.backend;

import dev.yonder.core.Progress;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.ring.OperationRing;
import dev.yonder.settings.Settings;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The open backends of one job type, and the routes that they serve. While no route has a job, only a thorough progress cycle calls them. */
final class JobRunners<J> implements Progress.Task {
    final ProgressEngine engine;
    final OperationRing ring;
    final Class<J> jobType;
    final Settings settings;
    /** The newest of each name, best first. */
    private volatile List<JobRunner<J>> ranked = List.of();
    // Guarded by the progress lock.
    /** In order of arrival, those that are draining included. */
    private final List<JobRunner<J>> open = new ArrayList<>();

    private final List<JobQueue<J>> routes = new ArrayList<>();
    /** Jobs accepted and not yet ended, on all routes. */
    int jobs;

    /**
     * Which backend serves a route.
     *
     * @param name the backend to take first; null for none
     * @param only whether no other will do
     */
    record Choice(@Nullable String name, boolean only) {
        static final Choice BEST = new Choice(null, false);
    }

    JobRunners(ProgressEngine engine, OperationRing ring, Class<J> jobType, Settings settings) {
        this.engine = engine;
        this.ring = ring;
        this.jobType = jobType;
        this.settings = settings;
    }

    /** Makes a route that the backends of a choice serve. */
    JobQueue<J> newRoute(Choice choice) {
        JobQueue<J> route = new JobQueue<>(this, choice);
        engine.run(() -> {
            route.offer(choose(choice));
            routes.add(route);
        });
        return route;
    }

    /** Any thread: returns the newest open backend of each name, best first. */
    List<JobBackend<J>> available() {
        return ranked.stream().map(runner -> runner.backend).toList();
    }

    /** Without the progress lock: opens a backend, which takes over each route that it suits best. */
    void add(JobBackend<J> backend, BackendContext context) throws IOException {
        JobRunner<J> next = new JobRunner<>(backend, context);
        engine.run(() -> {
            try {
                if (next.descriptor >= 0) {
                    engine.watch(next.descriptor);
                }
            } catch (IOException e) {
                next.runner.close();
                throw new UncheckedIOException(e);
            }
            open.add(next);
            rank();
        });
    }

    /** Without the progress lock: waits a bounded time for a backend's jobs to end on every route, and closes it. */
    void remove(JobBackend<?> backend) {
        List<JobRunner<J>> found = engine.call(() -> {
            List<JobRunner<J>> own = new ArrayList<>(open);
            own.removeIf(runner -> runner.backend != backend || runner.leaving);
            own.forEach(runner -> runner.leaving = true);
            rank();
            return own;
        });
        for (JobRunner<J> runner : found) {
            try {
                engine.await(() -> runner.running == 0, settings.timeout().toNanos(), false);
            } finally {
                engine.run(() -> close(runner));
            }
        }
    }

    /** Without the progress lock: ends the jobs that are left once every backend has been removed, for a rank that leaves its job. */
    void close() {
        engine.run(() -> routes.forEach(JobQueue::close));
    }

    private void close(JobRunner<J> runner) {
        if (runner.descriptor >= 0) {
            engine.unwatch(runner.descriptor);
        }
        open.remove(runner);
        try {
            // First, so that it can still end its jobs, and no longer uses their memory when they end.
            runner.runner.close();
        } finally {
            routes.forEach(route -> route.abandon(runner));
        }
    }

    private void rank() {
        Set<String> names = new HashSet<>();
        ranked = open.reversed().stream()
                .filter(runner -> !runner.leaving && names.add(runner.name))
                .sorted(Comparator.comparingInt((JobRunner<J> runner) -> runner.priority)
                        .reversed())
                .toList();
        routes.forEach(route -> route.offer(choose(route.choice)));
    }

    private @Nullable JobRunner<J> choose(Choice choice) {
        return ranked.stream()
                .filter(runner -> runner.name.equals(choice.name))
                .findFirst()
                .or(() -> choice.only ? Optional.empty() : ranked.stream().findFirst())
                .orElse(null);
    }

    @Override
    public int work(boolean thorough) {
        if (jobs == 0 && !thorough) {
            return 0;
        }
        for (int i = 0; i < open.size(); i++) {
            JobRunner<J> runner = open.get(i);
            if (thorough || runner.refused || runner.running > 0) {
                runner.refused = false;
                runner.runner.poll(thorough);
            }
        }
        int work = 0;
        for (int i = 0; i < routes.size(); i++) {
            work += routes.get(i).endFinished() + routes.get(i).startWaiting();
        }
        for (int i = 0; i < open.size(); i++) {
            JobRunner<J> runner = open.get(i);
            if (runner.unflushed) {
                runner.unflushed = false;
                runner.runner.flush();
            }
        }
        for (int i = 0; i < routes.size(); i++) {
            work += routes.get(i).endFinished();
        }
        return work;
    }

    @Override
    public boolean arm() {
        boolean quiet = true;
        for (int i = 0; jobs > 0 && i < open.size(); i++) {
            JobRunner<J> runner = open.get(i);
            runner.armed = runner.running > 0 || runner.refused;
            if (runner.armed && !runner.runner.arm()) {
                // One that takes nothing and has nothing to finish is asked again at the next tick, not in a loop.
                quiet &= runner.running == 0;
                engine.tickSoon();
            }
        }
        for (int i = 0; i < routes.size(); i++) {
            quiet &= !routes.get(i).hasFinished();
        }
        return quiet;
    }

    @Override
    public void disarm() {
        for (int i = 0; i < open.size(); i++) {
            JobRunner<J> runner = open.get(i);
            if (runner.armed) {
                runner.armed = false;
                runner.runner.disarm();
            }
        }
    }

    @Override
    public void tick(long elapsedNs) {
        for (int i = 0; i < routes.size(); i++) {
            routes.get(i).tick(elapsedNs);
        }
    }
}
