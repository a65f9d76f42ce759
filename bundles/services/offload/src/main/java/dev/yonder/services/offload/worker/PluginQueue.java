package dev.yonder.services.offload.worker;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.spi.offload.Plugin;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The queue of commands for one plugin name, which survives updates of the plugin. One {@link PluginThread} at a time takes
 * them in order. The methods that change the plugin are synchronized, and their caller must not hold the progress lock.
 */
final class PluginQueue {
    private static final Logger LOG = LoggerFactory.getLogger(PluginQueue.class);
    private static final int MAX_WAITING = 1 << 18;
    private static final long MAX_WAITING_BYTES = 256 << 20;

    final WorkerRuntime worker;
    final String name;
    final String label;
    /** The version of the newest plugin, or -1 before the first. Only {@link #replace} writes it and the bundle's name. */
    volatile int version = -1;

    volatile String bundleName = "";

    /** Commands that the plugin has taken and not ended. */
    final Set<ReceivedCommand> unfinished = ConcurrentHashMap.newKeySet();

    private final Progress progress;
    private final Queue<PluginTask> waiting = new ConcurrentLinkedQueue<>();
    private final AtomicInteger waitingCount = new AtomicInteger();
    private final AtomicLong waitingBytes = new AtomicLong();

    /** The plugins that have been replaced, until their bundles stop. Guarded by this. */
    private final List<PluginThread> replaced = new ArrayList<>();

    private volatile @Nullable PluginThread pluginThread;

    // Guarded by the progress lock.
    private boolean changing;
    /** Counts from the first tick after the plugin has gone, and is -1 until then. */
    private long withoutPluginNs = -1;

    /** The state that the last plugin handed over. It is kept until a successor takes it. */
    private @Nullable Object state;

    PluginQueue(WorkerRuntime worker, String name) {
        this.worker = worker;
        this.name = name;
        label = "the plugin " + name + " of " + worker.label;
        progress = worker.progress;
    }

    boolean hasServed() {
        return version >= 0;
    }

    /** Returns the manifest header of the newest plugin. */
    String header() {
        return new PluginHeader(name, version).toString();
    }

    boolean isServing() {
        return pluginThread != null;
    }

    /** Queues a command, or throws if the plugin hangs or the queue is full. Caller holds the progress lock. */
    void offer(ReceivedCommand command) {
        PluginThread serving = pluginThread;
        if (serving != null && serving.isHung() && !changing) {
            throw hung().exception();
        }
        if (waitingCount.get() >= MAX_WAITING || waitingBytes.get() >= MAX_WAITING_BYTES) {
            String problem = "%s has %d commands of %d bytes waiting; the limits are %d and %d"
                    .formatted(label, waitingCount.get(), waitingBytes.get(), MAX_WAITING, MAX_WAITING_BYTES);
            throw new YonderException(ErrorCode.LIMIT_EXCEEDED, problem);
        }
        count(command, 1);
        worker.counts.addQueued(1);
        waiting.add(command);
    }

    private void count(@Nullable PluginTask task, int sign) {
        if (task instanceof ReceivedCommand command) {
            waitingCount.addAndGet(sign);
            waitingBytes.addAndGet((long) sign * command.bytes().length);
        }
    }

    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    @Nullable
    PluginTask next() {
        PluginTask task = waiting.poll();
        count(task, -1);
        return task;
    }

    /** Queues a call of the plugin behind the commands that have arrived. Any thread may call this. */
    Promise<Boolean> enqueueCall(PluginTask.Body body) {
        return post(waiting, body);
    }

    Promise<Boolean> post(Queue<PluginTask> tasks, PluginTask.Body body) {
        Promise<Boolean> result = new Promise<>(progress);
        tasks.add(new PluginTask.Call(body, result));
        progress.signal();
        return result;
    }

    /** Queues a call and waits for it, unless the plugin hangs or is removed. Caller must not hold the progress lock. */
    void enqueueCallAndWait(PluginTask.Body body) {
        Promise<Boolean> call = enqueueCall(body);
        progress.await(() -> {
            PluginThread serving = pluginThread;
            return call.hasEnded() || serving == null || serving.isHung();
        });
    }

    /** Waits until the queued commands have run, and then at most {@code offload.timeout} for the chosen ones to end. */
    void awaitRunning(Predicate<ReceivedCommand> chosen) {
        enqueueCallAndWait(_ -> {});
        progress.await(
                () -> unfinished.stream().filter(chosen).noneMatch(ReceivedCommand::isRunning),
                worker.timeout.toNanos(),
                false);
    }

    /** Fails each queued or unfinished command for which the function returns a fault. Any thread may call this. */
    void failAll(Function<ReceivedCommand, @Nullable Fault> faultOf) {
        for (PluginTask task : waiting.toArray(PluginTask[]::new)) {
            Fault fault = task instanceof ReceivedCommand command ? faultOf.apply(command) : null;
            if (fault != null && waiting.remove(task)) {
                count(task, -1);
                task.fail(fault);
            }
        }
        unfinished.forEach(
                command -> Optional.ofNullable(faultOf.apply(command)).ifPresent(command::fail));
    }

    /** Makes the plugin the one that serves. If this throws, the previous plugin and its state are unchanged. */
    synchronized void replace(Plugin plugin, int newVersion, String newBundleName) {
        PluginThread old = pluginThread;
        if (old != null && !newBundleName.equals(bundleName)) {
            throw new YonderException(
                    ErrorCode.IN_USE, "the bundle " + bundleName + " has the plugin " + name + " already");
        }
        Optional<Object> saved = progress.call(() -> {
            changing = true;
            return Optional.ofNullable(state);
        });
        PluginThread next = new PluginThread(this, plugin);
        StateSnapshot before = null;
        try {
            Object handedOver = old == null ? saved.orElse(null) : takeState(old);
            before = StateSnapshot.of(handedOver);
            next.call("open", opening -> opening.open(worker, handedOver));
            if (handedOver == null) {
                failKept();
            }
            version = newVersion;
            bundleName = newBundleName;
            pluginThread = next;
        } catch (YonderException e) {
            next.end();
            if (before != null) {
                before.restore();
            }
            throw e;
        } finally {
            progress.run(() -> {
                changing = false;
                state = pluginThread == null ? state : null;
            });
            Optional.ofNullable(pluginThread).ifPresent(PluginThread::resume);
        }
        LOG.info("{} now serves the plugin {}", worker.label, header());
        if (old != null) {
            replaced.add(old);
        }
    }

    /** Closes a plugin. If it is the one that serves, its state and commands wait {@code core.grace} for a successor. */
    synchronized void remove(Plugin plugin) {
        replaced.stream().filter(former -> former.plugin == plugin).forEach(PluginThread::close);
        replaced.removeIf(former -> former.plugin == plugin);
        PluginThread old = pluginThread;
        if (old == null || old.plugin != plugin) {
            return;
        }
        Object handedOver = null;
        try {
            handedOver = takeState(old);
        } catch (YonderException e) {
            LOG.warn("no state is kept: {}", e.getMessage());
        }
        if (handedOver == null) {
            failKept();
        }
        Object last = handedOver;
        progress.run(() -> {
            state = last;
            withoutPluginNs = -1;
            pluginThread = null;
        });
        if (worker.countClients(this) > 0) {
            LOG.warn(
                    "{} has lost the plugin {}, which has clients. Commands wait core.grace ({}) for another",
                    worker.label,
                    name,
                    worker.settings.grace());
        }
        old.close();
    }

    /** Closes the plugin without keeping its state, because the worker is stopping. */
    synchronized void close() {
        PluginThread old = pluginThread;
        pluginThread = null;
        if (old != null) {
            old.close();
        }
    }

    /** Pauses a plugin between two commands, waits for its running commands, and returns the state that it hands over. */
    private @Nullable Object takeState(PluginThread old) {
        if (!old.pause()) {
            return null;
        }
        if (!progress.await(
                () -> unfinished.stream().noneMatch(ReceivedCommand::isRunning), worker.timeout.toNanos(), true)) {
            Fault late = new Fault(
                    ErrorCode.TIMEOUT,
                    label + " was replaced, and had not ended the command within offload.timeout (" + worker.timeout
                            + ")");
            unfinished.stream().filter(ReceivedCommand::isRunning).forEach(command -> command.fail(late));
        }
        AtomicReference<@Nullable Object> handedOver = new AtomicReference<>();
        old.call("handOver", plugin -> handedOver.set(plugin.handOver()));
        return handedOver.get();
    }

    private void failKept() {
        Fault fault = new Fault(ErrorCode.BACKEND_GONE, label + " was removed, and handed the command to no successor");
        unfinished.stream().filter(command -> !command.forwarded).forEach(command -> command.fail(fault));
    }

    Fault hung() {
        return new Fault(
                ErrorCode.TIMEOUT,
                label + " hangs: a call has not returned within offload.timeout (" + worker.timeout + ")");
    }

    /** Fails the commands if the plugin hangs, or if no successor came in time. Caller holds the progress lock. */
    void tick(long elapsedNs) {
        PluginThread serving = pluginThread;
        if (serving != null) {
            if (serving.tick(elapsedNs) && !changing) {
                failAll(command -> command.forwarded ? null : hung());
            }
            return;
        }
        withoutPluginNs = withoutPluginNs < 0 ? 0 : withoutPluginNs + elapsedNs;
        if (!changing && withoutPluginNs > worker.settings.grace().toNanos()) {
            state = null;
            failKept();
            for (PluginTask task; (task = next()) != null; ) {
                task.fail(new Fault(
                        ErrorCode.NO_BACKEND,
                        label + " was removed, and no successor came within core.grace (" + worker.settings.grace()
                                + ")"));
            }
        }
    }
}
