package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.control.Settings;
import dev.yonder.core.progress.Duty;
import dev.yonder.core.progress.Ending;
import dev.yonder.core.progress.Engine;
import dev.yonder.core.progress.Fault;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The route to the backends of one job type. Jobs start in order on the best backend, and end in any order. A change of
 * backend holds new jobs until the started ones have ended.
 *
 * @param <J> the job type
 */
public final class JobRoute<J> extends Route implements Duty {
    private final Class<J> jobType;
    private final OperationRing ring;
    private final long graceNs;
    private final long drainNs;
    private final Queue<Ticket> ended = new ConcurrentLinkedQueue<>();

    // Under the role.
    private final Deque<Ticket> waiting = new ArrayDeque<>();
    private final Deque<Ticket> spare = new ArrayDeque<>();
    private final Set<Ticket> running = new HashSet<>();
    private final List<Opened<J>> opened = new ArrayList<>();
    private volatile @Nullable Opened<J> current;
    private long unservedNs;

    private static final class Opened<J> {
        final JobBackend<J> backend;
        final int priority;
        final JobBackend.Runner<J> runner;

        Opened(JobBackend<J> backend, BackendContext context) throws IOException {
            this.backend = backend;
            priority = backend.priority();
            runner = backend.open(context);
        }
    }

    private final class Ticket implements JobBackend.Completion {
        Operation operation = new Operation();
        final AtomicBoolean open = new AtomicBoolean();

        @Override
        public void succeed(long result) {
            close(result, null);
        }

        @Override
        public void fail(ErrorCode code, String text) {
            close(0, new Fault(code, text));
        }

        boolean close(long result, @Nullable Fault fault) {
            if (!open.compareAndSet(true, false)) {
                return false;
            }
            operation.result = result;
            operation.fault = fault;
            ended.add(this);
            engine.wake();
            return true;
        }
    }

    public JobRoute(Engine engine, OperationRing ring, Class<J> jobType, Settings settings) {
        super(engine);
        this.ring = ring;
        this.jobType = jobType;
        this.graceNs = settings.grace().toNanos();
        this.drainNs = settings.timeout().toNanos();
    }

    /** Off the role: sends a job through the ring. */
    public void submit(J job, Ending ending) {
        long sequence = ring.claim(this);
        try {
            Operation operation = ring.at(sequence);
            operation.kind = Operation.Kind.JOB;
            operation.payload = job;
            operation.ending = ending;
        } finally {
            ring.publish(sequence);
        }
    }

    /** Off the role: opens a backend, which takes over if it is the best. */
    public void add(JobBackend<J> backend, BackendContext context) throws IOException {
        Opened<J> next = new Opened<>(backend, context);
        engine.run(() -> {
            try {
                if (next.runner.descriptor() >= 0) {
                    engine.watch(next.runner.descriptor());
                }
            } catch (IOException e) {
                next.runner.close();
                throw new UncheckedIOException(e);
            }
            opened.add(next);
        });
    }

    /** Off the role: waits a bounded time for a backend's jobs to end, and closes it. */
    public void remove(JobBackend<?> backend) {
        List<Opened<J>> leaving = engine.call(() -> {
            List<Opened<J>> found =
                    opened.stream().filter(entry -> entry.backend == backend).toList();
            opened.removeAll(found);
            return found;
        });
        for (Opened<J> entry : leaving) {
            try {
                engine.await(() -> current != entry, drainNs, false);
            } finally {
                engine.run(() -> close(entry));
            }
        }
    }

    /** Off the role: ends the jobs that are left once every backend has been removed, for a rank that leaves its job. */
    public void close() {
        engine.run(() -> {
            work(false);
            failWaiting(new Fault(ErrorCode.CLOSED, "this rank has left its job"));
        });
    }

    private void failWaiting(Fault fault) {
        while (!waiting.isEmpty()) {
            Operation operation = waiting.removeFirst().operation;
            operation.fail(fault);
            end(operation);
        }
    }

    private void close(Opened<J> entry) {
        if (entry.runner.descriptor() >= 0) {
            engine.unwatch(entry.runner.descriptor());
        }
        if (current == entry) {
            current = null;
            running.forEach(
                    ticket -> ticket.fail(ErrorCode.OUTCOME_UNKNOWN, "its backend was removed before the job ended"));
            // The backend may still hold these tickets, so they are never used again.
            running.clear();
        }
        entry.runner.close();
    }

    @Override
    Operation accept(Operation operation) {
        Ticket ticket = spare.isEmpty() ? new Ticket() : spare.pop();
        Operation empty = ticket.operation;
        ticket.operation = operation;
        waiting.add(ticket);
        return empty;
    }

    @Override
    public int work(boolean thorough) {
        Opened<J> serving = current;
        if (serving != null) {
            serving.runner.poll(thorough);
        }
        int work = 0;
        for (Ticket ticket; (ticket = ended.poll()) != null; work++) {
            end(ticket.operation);
            if (running.remove(ticket)) {
                spare.push(ticket);
            }
        }
        Opened<J> best = best();
        if (best != serving && running.isEmpty()) {
            current = best;
            work++;
        }
        while (best != null && best == current && !waiting.isEmpty() && start(best, waiting.getFirst())) {
            running.add(waiting.removeFirst());
            work++;
        }
        return work;
    }

    private @Nullable Opened<J> best() {
        Opened<J> best = null;
        for (int i = 0; i < opened.size(); i++) {
            best = best == null || opened.get(i).priority >= best.priority ? opened.get(i) : best;
        }
        return best;
    }

    private boolean start(Opened<J> backend, Ticket ticket) {
        ticket.open.set(true);
        try {
            return backend.runner.start(jobType.cast(Objects.requireNonNull(ticket.operation.payload)), ticket);
        } catch (RuntimeException | Error e) {
            ticket.fail(ErrorCode.HANDLER_FAILED, "backend " + backend.backend.name() + " threw " + e);
            return true;
        }
    }

    @Override
    public boolean arm() {
        Opened<J> serving = current;
        return (serving == null || (running.isEmpty() && waiting.isEmpty()) || serving.runner.arm()) && ended.isEmpty();
    }

    @Override
    public void disarm() {
        Opened<J> serving = current;
        if (serving != null) {
            serving.runner.disarm();
        }
    }

    @Override
    public void tick(long elapsedNs) {
        unservedNs = opened.isEmpty() && !waiting.isEmpty() ? unservedNs + elapsedNs : 0;
        if (unservedNs > graceNs) {
            failWaiting(new Fault(
                    ErrorCode.NO_BACKEND,
                    "no backend for %s came within core.grace (%s)"
                            .formatted(jobType.getSimpleName(), Duration.ofNanos(graceNs))));
        }
    }
}
