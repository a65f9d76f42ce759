package dev.yonder.services.offload.worker;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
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
import org.slf4j.LoggerFactory;

/**
 * The commands for one plugin name, which outlast the plugins that serve them. One {@link PluginThread} at a time takes them in
 * order. Changes of plugin hold this object's monitor, off the role.
 */
final class PluginQueue {
    private static final int MAX_WAITING = 1 << 18;
    private static final long MAX_WAITING_BYTES = 256 << 20;

    final WorkerRuntime worker;
    final String name;
    /** The version of the newest plugin, or -1 before the first. Only {@link #replace} writes it and the bundle's name. */
    volatile int version = -1;

    volatile String bundleName = "";

    /** Commands that the plugin has taken and not ended. */
    final Set<ReceivedCommand> unfinished = ConcurrentHashMap.newKeySet();

    private final Progress progress;
    private final Queue<PluginTask> waiting = new ConcurrentLinkedQueue<>();
    private final AtomicInteger waitingCount = new AtomicInteger();
    private final AtomicLong waitingBytes = new AtomicLong();

    /** Plugins that have a successor, until their bundles stop. Guarded by this. */
    private final List<PluginThread> replaced = new ArrayList<>();

    private volatile @Nullable PluginThread shift;

    // Under the role.
    private boolean changing;
    private long vacantNs;

    /** What the last plugin handed over, while it has no successor. */
    private @Nullable Object state;

    PluginQueue(WorkerRuntime worker, String name) {
        this.worker = worker;
        this.name = name;
        progress = worker.progress;
    }

    boolean hasServed() {
        return version >= 0;
    }

    boolean isStaffed() {
        return shift != null;
    }

    String label() {
        return "the plugin " + name + " of " + worker.label();
    }

    /** Under the role: queues a command, or throws why not. */
    void offer(ReceivedCommand command) {
        PluginThread serving = shift;
        if (serving != null && serving.isHung() && !changing) {
            throw hung().exception();
        }
        if (waitingCount.get() >= MAX_WAITING || waitingBytes.get() >= MAX_WAITING_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "%s has %d commands of %d bytes waiting; the limits are %d and %d"
                            .formatted(
                                    label(), waitingCount.get(), waitingBytes.get(), MAX_WAITING, MAX_WAITING_BYTES));
        }
        count(command, 1);
        waiting.add(command);
    }

    private void count(@Nullable PluginTask work, int sign) {
        if (work instanceof ReceivedCommand command) {
            waitingCount.addAndGet(sign);
            waitingBytes.addAndGet((long) sign * command.bytes().length);
        }
    }

    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    @Nullable
    PluginTask next() {
        PluginTask work = waiting.poll();
        count(work, -1);
        return work;
    }

    /** Queues a call of the plugin behind the commands that have arrived. Any thread may call this. */
    Promise<Boolean> announce(PluginTask.Body body) {
        return post(waiting, body);
    }

    Promise<Boolean> post(Queue<PluginTask> tasks, PluginTask.Body body) {
        Promise<Boolean> result = new Promise<>(progress);
        tasks.add(new PluginTask.Call(body, result));
        progress.signal();
        return result;
    }

    /** Off the role. It waits only while a plugin is getting on with its commands. */
    void announceAndWait(PluginTask.Body body) {
        Promise<Boolean> call = announce(body);
        progress.await(() -> {
            PluginThread serving = shift;
            return call.hasEnded() || serving == null || serving.isHung();
        });
    }

    /** Off the role: waits for the commands that have arrived to be run, and for the chosen running ones, as an update does. */
    void awaitRunning(Predicate<ReceivedCommand> chosen) {
        announceAndWait(_ -> {});
        progress.await(
                () -> unfinished.stream().filter(chosen).noneMatch(ReceivedCommand::isRunning),
                worker.timeout.toNanos(),
                false);
    }

    /** Any thread: fails each waiting or unfinished command for which there is a fault. */
    void failAll(Function<ReceivedCommand, @Nullable Fault> faultOf) {
        for (PluginTask work : waiting.toArray(PluginTask[]::new)) {
            Fault fault = work instanceof ReceivedCommand command ? faultOf.apply(command) : null;
            if (fault != null && waiting.remove(work)) {
                count(work, -1);
                work.fail(fault);
            }
        }
        unfinished.forEach(
                command -> Optional.ofNullable(faultOf.apply(command)).ifPresent(command::fail));
    }

    /** Makes a plugin the one that serves, or throws why it cannot and leaves its predecessor and the state as they were. */
    synchronized void replace(Plugin plugin, int newVersion, String newBundleName) {
        PluginThread old = shift;
        if (old != null && !newBundleName.equals(bundleName)) {
            throw new YonderException(
                    ErrorCode.IN_USE, "the bundle " + bundleName + " has the plugin " + name + " already");
        }
        Optional<Object> left = progress.call(() -> {
            changing = true;
            return Optional.ofNullable(state);
        });
        PluginThread next = new PluginThread(this, plugin);
        StateSnapshot before = null;
        try {
            Object handed = old == null ? left.orElse(null) : windDown(old);
            before = StateSnapshot.of(handed);
            next.call("open", opening -> opening.open(worker, handed));
            if (handed == null) {
                failKept();
            }
            version = newVersion;
            bundleName = newBundleName;
            shift = next;
        } catch (YonderException e) {
            next.end();
            if (before != null) {
                before.restore();
            }
            throw e;
        } finally {
            progress.run(() -> {
                changing = false;
                state = shift == null ? state : null;
            });
            Optional.ofNullable(shift).ifPresent(PluginThread::resume);
        }
        if (old != null) {
            replaced.add(old);
        }
    }

    /** Closes a plugin. If it is the one that serves, its state and commands wait {@code core.grace} for a successor. */
    synchronized void retire(Plugin plugin) {
        replaced.stream().filter(former -> former.plugin == plugin).forEach(PluginThread::close);
        replaced.removeIf(former -> former.plugin == plugin);
        PluginThread old = shift;
        if (old == null || old.plugin != plugin) {
            return;
        }
        Object handed = null;
        try {
            handed = windDown(old);
        } catch (YonderException e) {
            LoggerFactory.getLogger(PluginQueue.class).warn("no state is kept: {}", e.getMessage());
        }
        if (handed == null) {
            failKept();
        }
        Object last = handed;
        progress.run(() -> {
            state = last;
            vacantNs = 0;
            shift = null;
        });
        old.close();
    }

    /** For a worker that is stopping. */
    synchronized void close() {
        PluginThread old = shift;
        shift = null;
        if (old != null) {
            old.close();
        }
    }

    /** Stops a plugin between two commands, lets its running ones end, and returns its state. */
    private @Nullable Object windDown(PluginThread old) {
        if (!old.pause()) {
            return null;
        }
        if (!progress.await(
                () -> unfinished.stream().noneMatch(ReceivedCommand::isRunning), worker.timeout.toNanos(), true)) {
            Fault late = new Fault(
                    ErrorCode.TIMEOUT,
                    label() + " was replaced, and had not ended the command within offload.timeout (" + worker.timeout
                            + ")");
            unfinished.stream().filter(ReceivedCommand::isRunning).forEach(command -> command.fail(late));
        }
        AtomicReference<@Nullable Object> handed = new AtomicReference<>();
        old.call("handOver", plugin -> handed.set(plugin.handOver()));
        return handed.get();
    }

    private void failKept() {
        Fault fault =
                new Fault(ErrorCode.BACKEND_GONE, label() + " was removed, and handed the command to no successor");
        unfinished.stream().filter(command -> !command.forwarded).forEach(command -> command.fail(fault));
    }

    Fault hung() {
        return new Fault(
                ErrorCode.TIMEOUT,
                label() + " hangs: a call has not returned within offload.timeout (" + worker.timeout + ")");
    }

    /** Under the role. */
    void tick(long elapsedNs) {
        PluginThread serving = shift;
        if (serving != null) {
            if (serving.tick(elapsedNs) && !changing) {
                failAll(command -> command.forwarded ? null : hung());
            }
            return;
        }
        vacantNs += elapsedNs;
        if (!changing && vacantNs > worker.settings.grace().toNanos()) {
            state = null;
            failKept();
            for (PluginTask work; (work = next()) != null; ) {
                work.fail(new Fault(
                        ErrorCode.NO_BACKEND,
                        label() + " was removed, and no successor came within core.grace (" + worker.settings.grace()
                                + ")"));
            }
        }
    }
}
