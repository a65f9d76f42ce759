package dev.yonder.core.backend;

import dev.yonder.ErrorCode;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Progress;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.ring.OperationRing;
import dev.yonder.core.ring.Route;
import dev.yonder.spi.JobBackend;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;
import org.jspecify.annotations.Nullable;

/** The one implementation of a job route. Its own methods are called with the progress lock held. */
final class JobQueue<J> extends Route implements JobRoute<J> {

    final JobRunners.Choice choice;

    /** Any thread: why the backends that suit the choice cannot run, for the text of {@code NO_BACKEND}. */
    volatile String problems = "";

    private final JobRunners<J> runners;
    private final long graceNs;
    /** Each entry holds a credit, so there is always room. */
    private final ManyToOneConcurrentArrayQueue<Entry> finished = new ManyToOneConcurrentArrayQueue<>(CREDITS);
    /** Where new jobs go. Written with the progress lock held. */
    private volatile @Nullable JobRunner<J> wanted;
    // Guarded by the progress lock.
    private final Deque<Entry> waiting = new ArrayDeque<>();
    private final Deque<Entry> spare = new ArrayDeque<>();
    private final List<Entry> running = new ArrayList<>();
    /** Where the running jobs are, while there are any. */
    private @Nullable JobRunner<J> serving;

    /** Counts from the first tick at which jobs wait with no backend, and is -1 until then. */
    private long unservedNs = -1;

    private final class Entry implements JobBackend.Completion {
        Operation operation = new Operation();
        final AtomicBoolean open = new AtomicBoolean();
        /** Its place among the running; -1 once abandoned. */
        int index;

        boolean handedBack;

        J job() {
            return runners.jobType.cast(Objects.requireNonNull(operation.payload));
        }

        @Override
        public void succeed(long result) {
            close(result, null, false);
        }

        @Override
        public void fail(ErrorCode code, String text) {
            close(0, new Fault(code, text), false);
        }

        @Override
        public boolean handBack() {
            return close(0, null, true);
        }

        boolean close(long result, @Nullable Fault fault, boolean unfinished) {
            if (!open.compareAndSet(true, false)) {
                return false;
            }
            operation.result = result;
            operation.fault = fault;
            handedBack = unfinished;
            finished.add(this);
            engine.wake();
            return true;
        }
    }

    JobQueue(JobRunners<J> runners, JobRunners.Choice choice) {
        super(runners.engine);
        this.runners = runners;
        this.choice = choice;
        this.graceNs = runners.settings.grace().toNanos();
    }

    @Override
    public void submit(J job, Completion completion) {
        publish(runners.ring.claim(this), job, completion);
    }

    @Override
    public boolean trySubmit(J job, Completion completion) {
        long sequence = runners.ring.tryClaim(this);
        if (sequence >= 0) {
            publish(sequence, job, completion);
        }
        return sequence >= 0;
    }

    @Override
    public boolean hasRoom() {
        return submitted - completed < CREDITS;
    }

    private void publish(long sequence, J job, Completion completion) {
        OperationRing ring = runners.ring;
        try {
            Operation operation = ring.at(sequence);
            operation.kind = Operation.Kind.JOB;
            operation.target = null;
            operation.payload = job;
            operation.completion = completion;
        } finally {
            ring.publish(sequence);
        }
    }

    @Override
    public Optional<JobBackend<J>> backend() {
        return Optional.ofNullable(wanted).map(runner -> runner.backend);
    }

    @Override
    public void cancel(Predicate<? super J> which, Fault fault) {
        engine.run(() -> {
            runners.ring.work(false);
            failWaiting(which, fault);
            forEachRunning(which, JobBackend.Runner::cancel);
        });
    }

    @Override
    public Progress.Blocker blocker() {
        return new Progress.Blocker("room in the queue", "the backend of " + runners.jobType.getSimpleName());
    }

    void offer(@Nullable JobRunner<J> best) {
        wanted = best;
        if (serving != best) {
            forEachRunning(_ -> true, JobBackend.Runner::recall);
        }
    }

    private void forEachRunning(Predicate<? super J> which, BiConsumer<JobBackend.Runner<J>, J> call) {
        JobRunner<J> runner = serving;
        if (runner != null) {
            for (Entry entry : running) {
                if (entry.open.get() && which.test(entry.job())) {
                    call.accept(runner.runner, entry.job());
                }
            }
            runner.runner.flush();
        }
    }

    void close() {
        endFinished();
        failWaiting(_ -> true, new Fault(ErrorCode.CLOSED, "this rank has left its job"));
    }

    /** Fails the jobs that a closed backend has left running. */
    void abandon(JobRunner<J> closed) {
        endFinished();
        if (serving == closed) {
            serving = null;
            for (Entry entry : running) {
                // The backend may still hold it, so it is never used again.
                entry.index = -1;
                entry.fail(ErrorCode.OUTCOME_UNKNOWN, "backend " + closed.name + " was removed before the job ended");
            }
            running.clear();
            endFinished();
        }
    }

    private void failWaiting(Predicate<? super J> which, Fault fault) {
        for (int left = waiting.size(); left > 0; left--) {
            Entry entry = waiting.removeFirst();
            if (which.test(entry.job())) {
                entry.operation.fail(fault);
                spare.push(entry);
                runners.jobs--;
                end(entry.operation);
                entry.operation.forget();
            } else {
                waiting.addLast(entry);
            }
        }
    }

    @Override
    protected Operation accept(Operation operation) {
        Entry entry = spare.isEmpty() ? new Entry() : spare.pop();
        Operation empty = entry.operation;
        entry.operation = operation;
        waiting.add(entry);
        runners.jobs++;
        return empty;
    }

    boolean hasFinished() {
        return !finished.isEmpty();
    }

    int endFinished() {
        int ended = 0;
        int before = running.size();
        try {
            for (Entry entry; (entry = finished.poll()) != null; ended++) {
                if (entry.index >= 0) {
                    Entry last = running.removeLast();
                    if (last != entry) {
                        last.index = entry.index;
                        running.set(last.index, last);
                    }
                }
                if (entry.handedBack) {
                    waiting.addFirst(entry);
                } else {
                    if (entry.index >= 0) {
                        spare.push(entry);
                    }
                    runners.jobs--;
                    end(entry.operation);
                    entry.operation.forget();
                }
            }
        } finally {
            if (serving != null && running.size() != before) {
                serving.count(running.size() - before);
                serving = running.isEmpty() ? null : serving;
            }
        }
        return ended;
    }

    int startWaiting() {
        JobRunner<J> runner = wanted;
        if (runner == null || (serving != null && serving != runner)) {
            return 0;
        }
        int started = 0;
        for (; !waiting.isEmpty() && start(runner, waiting.getFirst()); started++) {
            Entry entry = waiting.removeFirst();
            entry.index = running.size();
            running.add(entry);
        }
        if (started > 0) {
            serving = runner;
            runner.count(started);
            runner.unflushed = true;
        }
        runner.refused |= !waiting.isEmpty();
        return started;
    }

    private boolean start(JobRunner<J> runner, Entry entry) {
        entry.open.setRelease(true);
        try {
            return runner.runner.start(entry.job(), entry);
        } catch (RuntimeException | Error e) {
            entry.fail(ErrorCode.HANDLER_FAILED, "backend " + runner.name + " threw " + e);
            return true;
        }
    }

    void tick(long elapsedNs) {
        if (wanted != null || waiting.isEmpty()) {
            unservedNs = -1;
            return;
        }
        unservedNs = unservedNs < 0 ? 0 : unservedNs + elapsedNs;
        if (unservedNs > graceNs) {
            String text = "no backend %sfor %s came within core.grace (%s)"
                    .formatted(
                            choice.only() ? "named " + choice.name() + " " : "",
                            runners.jobType.getSimpleName(),
                            runners.settings.grace());
            failWaiting(_ -> true, new Fault(ErrorCode.NO_BACKEND, text + problems));
        }
    }
}
