package dev.yonder.services.offload.worker;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.spi.offload.Plugin;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A plugin and its thread. The thread runs progress cycles while it waits, so a command needs no hand-off between threads. */
final class PluginThread {
    private static final Logger LOG = LoggerFactory.getLogger(PluginThread.class);

    final Plugin plugin;
    private final PluginQueue queue;
    private final Progress progress;
    private final Thread thread;

    /** The lifecycle calls, which run before the queued commands. */
    private final Queue<PluginTask> calls = new ConcurrentLinkedQueue<>();

    private volatile boolean serving;
    private volatile boolean ended;
    private volatile @Nullable PluginTask current;

    /** The task that has run for longer than {@code offload.timeout}. */
    private volatile @Nullable PluginTask overdue;

    // Guarded by the progress lock.
    private @Nullable PluginTask taskAtLastTick;
    private long runningNs;

    PluginThread(PluginQueue queue, Plugin plugin) {
        this.queue = queue;
        this.plugin = plugin;
        progress = queue.worker.progress;
        thread =
                Thread.ofPlatform().daemon().name("yonder-plugin-" + queue.name).unstarted(this::run);
        thread.start();
    }

    private void run() {
        BooleanSupplier hasWork = () -> ended || !calls.isEmpty() || (serving && queue.hasWaiting());
        try {
            while (!ended) {
                progress.await(hasWork);
                PluginTask task = calls.poll();
                if (task == null && serving) {
                    task = queue.next();
                }
                if (task != null) {
                    perform(task);
                }
            }
        } catch (YonderException _) {
            // The worker has stopped.
        }
    }

    private void perform(PluginTask task) {
        // A pending interrupt was meant for an earlier task.
        Thread.interrupted();
        current = task;
        try {
            task.run(plugin);
        } catch (YonderException e) {
            task.fail(Fault.of(e));
        } catch (Throwable thrown) {
            Fault fault = new Fault(ErrorCode.HANDLER_FAILED, queue.label + " threw " + Fault.describe(thrown));
            if (serving && task instanceof PluginTask.Call) {
                warnInBackground(fault);
            }
            task.fail(fault);
        } finally {
            current = null;
            if (task == overdue) {
                clearInterrupt();
            }
        }
    }

    /** Logs on another thread, because a log that blocks must not stall progress or the plugin. */
    private static void warnInBackground(Fault fault) {
        WorkerRuntime.startThread("plugin-log", () -> LOG.warn("{}", fault.text()));
    }

    /** Caller must not hold the progress lock: if the plugin is blocked on a channel, the interrupting thread closes it. */
    private synchronized void interruptIfRunning(PluginTask task) {
        if (task == current) {
            thread.interrupt();
        }
    }

    /** Clears the interrupt. The monitor keeps {@link #interruptIfRunning} from interrupting a later task. */
    private synchronized void clearInterrupt() {
        Thread.interrupted();
    }

    /** Interrupts a task that has run too long, and returns whether the plugin hangs. Caller holds the progress lock. */
    boolean tick(long elapsedNs) {
        PluginTask task = current;
        runningNs = task == taskAtLastTick && !queue.worker.waitsForPausedPeer() ? runningNs + elapsedNs : 0;
        taskAtLastTick = task;
        if (task != null && task != overdue && runningNs >= queue.worker.timeout.toNanos()) {
            overdue = task;
            task.fail(queue.hung());
            WorkerRuntime.startThread("interrupt", () -> interruptIfRunning(task));
            warnInBackground(queue.hung());
            // The plugin has one tick to react to the interrupt before its other commands fail too.
            return false;
        }
        return isHung();
    }

    boolean isHung() {
        PluginTask task = current;
        return task != null && task == overdue;
    }

    void resume() {
        serving = true;
        progress.signal();
    }

    /** Waits until the plugin is between two commands, and starts no more. Returns false if it hangs. */
    boolean pause() {
        serving = false;
        Promise<Boolean> boundary = queue.post(calls, _ -> {});
        progress.await(() -> boundary.hasEnded() || isHung(), Progress.FOREVER, true);
        return boundary.hasEnded();
    }

    /** Makes a call on the plugin's thread, and throws if it threw or took too long. */
    void call(String method, PluginTask.Body body) {
        Promise<Boolean> call = queue.post(calls, body);
        if (!progress.await(call::hasEnded, queue.worker.timeout.toNanos(), true)) {
            call.fail(queue.hung());
        }
        try {
            call.await();
        } catch (YonderException e) {
            throw new YonderException(e.code(), "in " + method + ", " + e.getMessage());
        }
    }

    /** Closes the plugin, unless it hangs, and ends the thread. */
    void close() {
        serving = false;
        try {
            if (!isHung()) {
                call("close", Plugin::close);
            }
        } catch (YonderException e) {
            LOG.warn("{}", e.getMessage());
        } finally {
            end();
        }
    }

    void end() {
        ended = true;
        if (current != null) {
            thread.interrupt();
        }
        progress.signal();
    }
}
