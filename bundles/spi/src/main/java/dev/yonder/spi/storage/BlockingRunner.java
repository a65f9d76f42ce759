package dev.yonder.spi.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.spi.JobBackend;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * The runner of a backend whose calls block. Its threads start as the load needs them, and last until it closes. After each step
 * an entry goes to the back of the queue, so a long one holds up no other.
 */
public final class BlockingRunner implements JobBackend.Runner<StorageJob> {
    private static final int EIO = 5;

    private final String name;
    private final int maxThreads;
    private final int width;
    private final Supplier<Worker> newWorker;
    private final Runnable afterWorkers;
    private final Object lock = new Object();
    // Guarded by the lock.
    private final Deque<Task> queue = new ArrayDeque<>();
    private final Deque<Task> taskPool = new ArrayDeque<>();
    private final IdentityHashMap<StorageJob, Task> started = new IdentityHashMap<>();
    private final List<Thread> threads = new ArrayList<>();
    private int idleThreads;
    private @Nullable Thread closer;

    /**
     * Makes the blocking calls of one of the runner's threads. That thread creates it, calls it and closes it, and
     * never holds the progress lock.
     */
    @ConsumerType
    public interface Worker extends AutoCloseable {
        /**
         * Performs each job's prepared step, and passes the result to the job.
         *
         * @param steps each gets its result through {@link FileJob#done}; the runner owns the list, so do not keep it
         */
        void perform(List<FileJob> steps);

        /**
         * {@return the call's result, or throws {@link YonderException}}
         *
         * @param job complete when this returns
         */
        default long perform(GpuJob job) {
            throw new YonderException(ErrorCode.UNSUPPORTED, "this backend has no GPU memory");
        }

        /** Releases what the thread has made. No step follows. */
        @Override
        default void close() {}
    }

    private static final class Task {
        @Nullable
        StorageJob job;

        JobBackend.@Nullable Completion completion;

        /** Whether it is to leave this backend after the step under way. */
        volatile boolean recalled;

        JobBackend.Completion completion() {
            return Objects.requireNonNull(completion);
        }
    }

    /**
     * Makes a runner with no thread yet.
     *
     * @param name starts the threads' names
     * @param maxThreads the most workers at once
     * @param width the most steps that a worker is given at once
     * @param newWorker called on each thread as it starts
     * @param afterWorkers runs on a thread of its own, once the runner and all its workers have closed
     */
    public BlockingRunner(String name, int maxThreads, int width, Supplier<Worker> newWorker, Runnable afterWorkers) {
        this.name = name;
        this.maxThreads = maxThreads;
        this.width = width;
        this.newWorker = newWorker;
        this.afterWorkers = afterWorkers;
    }

    @Override
    public boolean start(StorageJob job, JobBackend.Completion completion) {
        synchronized (lock) {
            if (threads.isEmpty()) {
                addThread();
            }
            Task task = taskPool.isEmpty() ? new Task() : taskPool.pop();
            task.job = job;
            task.completion = completion;
            task.recalled = false;
            started.put(job, task);
            queue.add(task);
        }
        return true;
    }

    @Override
    public void flush() {
        synchronized (lock) {
            wakeOrAddThread();
        }
    }

    /** Gets one more thread to take from the queue. That thread then does the same. */
    private void wakeOrAddThread() {
        if (queue.isEmpty()) {
            return;
        }
        if (idleThreads > 0) {
            lock.notify();
        } else if (threads.size() < maxThreads && closer == null) {
            try {
                addThread();
            } catch (OutOfMemoryError _) {
                // The machine has no more threads, so the existing ones do the work.
            }
        }
    }

    private void addThread() {
        threads.add(Thread.ofPlatform()
                .daemon()
                .inheritInheritableThreadLocals(false)
                .name(name + "-" + threads.size())
                .start(this::serve));
    }

    @Override
    public void cancel(StorageJob job) {
        recall(job);
    }

    @Override
    public void recall(StorageJob job) {
        synchronized (lock) {
            Task task = started.get(job);
            if (task != null && !task.recalled) {
                task.recalled = true;
                if (queue.remove(task) && continuesHere(task)) {
                    queue.add(task);
                }
            }
        }
    }

    @Override
    public boolean arm() {
        return true;
    }

    private void serve() {
        List<Task> tasks = new ArrayList<>();
        List<FileJob> steps = new ArrayList<>();
        try (Worker worker = newWorker.get()) {
            while (requeueAndTake(tasks)) {
                perform(worker, tasks, steps);
            }
        }
    }

    /** Puts unfinished tasks back, and waits for the next. False once there will be none. */
    private boolean requeueAndTake(List<Task> tasks) {
        synchronized (lock) {
            while (!tasks.isEmpty()) {
                Task task = tasks.removeFirst();
                if (!task.recalled || continuesHere(task)) {
                    queue.add(task);
                }
            }
            while (queue.isEmpty() && closer == null) {
                idleThreads++;
                try {
                    lock.wait();
                } catch (InterruptedException _) {
                    // Only closing ends a worker.
                } finally {
                    idleThreads--;
                }
            }
            while (tasks.size() < width && !queue.isEmpty()) {
                tasks.add(queue.remove());
            }
            wakeOrAddThread();
            return !tasks.isEmpty();
        }
    }

    /** Takes one step of each task, and leaves in the list those that have more. */
    private void perform(Worker worker, List<Task> tasks, List<FileJob> steps) {
        for (int i = 0; i < tasks.size(); i++) {
            Task task = tasks.get(i);
            if (task.job instanceof GpuJob call) {
                perform(worker, task, call);
                tasks.remove(i--);
            } else if (continuesHere(task)) {
                steps.add((FileJob) Objects.requireNonNull(task.job));
            } else {
                tasks.remove(i--);
            }
        }
        try {
            worker.perform(steps);
        } catch (RuntimeException | Error e) {
            steps.forEach(BlockingRunner::finish);
            tasks.forEach(task -> end(task).fail(ErrorCode.HANDLER_FAILED, name + " threw " + e));
            tasks.clear();
        }
        steps.clear();
        for (int i = tasks.size() - 1; i >= 0; i--) {
            if (!continuesHere(tasks.get(i))) {
                tasks.remove(i);
            }
        }
    }

    /**
     * Runs a job to its end. A job that the core has abandoned ignores {@code fail}, and ends only when {@link
     * FileJob#next()} returns false.
     */
    private static void finish(FileJob job) {
        while (job.next()) {
            job.done(-EIO);
        }
    }

    private void perform(Worker worker, Task task, GpuJob call) {
        JobBackend.Completion completion = end(task);
        try {
            completion.succeed(worker.perform(call));
        } catch (YonderException e) {
            completion.fail(e.code(), String.valueOf(e.getMessage()));
        } catch (RuntimeException | Error e) {
            completion.fail(ErrorCode.HANDLER_FAILED, name + " threw " + e);
        }
    }

    /** Returns true if the task has another step to run here. Otherwise completes it or hands it back. */
    private boolean continuesHere(Task task) {
        if (task.job instanceof FileJob job && !job.next()) {
            end(task).succeed(0);
            return false;
        }
        if (task.recalled) {
            synchronized (lock) {
                // Under the lock, because the job may be started here again at once.
                if (task.completion().handBack()) {
                    end(task);
                    return false;
                }
            }
        }
        return true;
    }

    private JobBackend.Completion end(Task task) {
        synchronized (lock) {
            JobBackend.Completion completion = task.completion();
            started.remove(task.job);
            task.job = null;
            task.completion = null;
            taskPool.push(task);
            return completion;
        }
    }

    /** Does not wait: a thread may be in a call that takes long. */
    @Override
    public void close() {
        synchronized (lock) {
            List.copyOf(started.keySet()).forEach(this::recall);
            List<Thread> workers = List.copyOf(threads);
            closer = Thread.ofPlatform().daemon().name(name + "-closer").start(() -> {
                if (workers.stream().allMatch(worker -> join(worker, Duration.ofNanos(Long.MAX_VALUE)))) {
                    afterWorkers.run();
                }
            });
            lock.notifyAll();
        }
    }

    /**
     * If the core has closed this runner, waits up to 10 seconds for its threads to exit. Call it when the backend is
     * deactivated, without the progress lock.
     */
    public void awaitClosed() {
        Thread last;
        synchronized (lock) {
            last = closer;
        }
        if (last != null) {
            join(last, Duration.ofSeconds(10));
        }
    }

    private static boolean join(Thread thread, Duration limit) {
        try {
            return thread.join(limit);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
