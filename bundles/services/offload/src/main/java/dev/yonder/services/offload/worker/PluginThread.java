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

/** One plugin and its thread, which makes the worker's progress while it waits, so that a command crosses no other. */
final class PluginThread {
    private static final Logger LOG = LoggerFactory.getLogger(PluginThread.class);

    final Plugin plugin;
    private final PluginQueue lane;
    private final Progress progress;
    private final Thread thread;

    /** Calls that go before the lane's work. */
    private final Queue<PluginTask> calls = new ConcurrentLinkedQueue<>();

    private volatile boolean serving;
    private volatile boolean ended;
    private volatile @Nullable PluginTask current;

    /** The work that has run too long. */
    private volatile @Nullable PluginTask overdue;

    // Under the role.
    private @Nullable PluginTask seen;
    private long seenForNs;

    PluginThread(PluginQueue lane, Plugin plugin) {
        this.lane = lane;
        this.plugin = plugin;
        progress = lane.worker.progress;
        thread = Thread.ofPlatform().daemon().name("yonder-plugin-" + lane.name).unstarted(this::run);
        thread.start();
    }

    private void run() {
        BooleanSupplier hasWork = () -> ended || !calls.isEmpty() || (serving && lane.hasWaiting());
        try {
            while (!ended) {
                progress.await(hasWork);
                PluginTask work = calls.poll();
                if (work == null && serving) {
                    work = lane.next();
                }
                if (work != null) {
                    perform(work);
                }
            }
        } catch (YonderException _) {
            // The worker has stopped.
        }
    }

    private void perform(PluginTask work) {
        // An interrupt was meant for earlier work.
        Thread.interrupted();
        current = work;
        try {
            work.run(plugin);
        } catch (YonderException e) {
            work.fail(Fault.of(e));
        } catch (Throwable thrown) {
            Fault fault = new Fault(ErrorCode.HANDLER_FAILED, lane.label() + " threw " + Fault.describe(thrown));
            if (serving && work instanceof PluginTask.Call) {
                warnInBackground(fault);
            }
            work.fail(fault);
        } finally {
            current = null;
            if (work == overdue) {
                forgetInterrupt();
            }
        }
    }

    /** A log that blocks must stall neither progress nor the plugin's commands. */
    private static void warnInBackground(Fault fault) {
        WorkerRuntime.startThread("plugin-log", () -> LOG.warn("{}", fault.text()));
    }

    /** Off the role, since an interrupt closes the channel that the plugin is blocked in, on the interrupting thread. */
    private synchronized void interruptIfAt(PluginTask work) {
        if (work == current) {
            thread.interrupt();
        }
    }

    /** Waits for {@link #interruptIfAt}, so that it cannot hit later work. */
    private synchronized void forgetInterrupt() {
        Thread.interrupted();
    }

    /** Under the role: interrupts a call that has run too long, and says whether the plugin hangs. */
    boolean tick(long elapsedNs) {
        PluginTask work = current;
        seenForNs = work == seen ? seenForNs + elapsedNs : 0;
        seen = work;
        if (work != null && work != overdue && seenForNs >= lane.worker.timeout.toNanos()) {
            overdue = work;
            work.fail(lane.hung());
            WorkerRuntime.startThread("interrupt", () -> interruptIfAt(work));
            warnInBackground(lane.hung());
            // The interrupt gets one tick to work before other commands fail too.
            return false;
        }
        return isHung();
    }

    boolean isHung() {
        PluginTask work = current;
        return work != null && work == overdue;
    }

    void resume() {
        serving = true;
        progress.signal();
    }

    /** Waits until the plugin is between two commands, and keeps it there; false if it hangs. */
    boolean pause() {
        serving = false;
        Promise<Boolean> boundary = lane.post(calls, _ -> {});
        progress.await(() -> boundary.hasEnded() || isHung(), Progress.FOREVER, true);
        return boundary.hasEnded();
    }

    /** Makes a call on the plugin's thread, and throws if it threw or took too long. */
    void call(String method, PluginTask.Body body) {
        Promise<Boolean> call = lane.post(calls, body);
        if (!progress.await(call::hasEnded, lane.worker.timeout.toNanos(), true)) {
            call.fail(lane.hung());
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
