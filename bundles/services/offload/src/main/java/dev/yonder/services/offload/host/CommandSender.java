package dev.yonder.services.offload.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.counters.ModelCounters;
import dev.yonder.counters.ModelKind;
import dev.yonder.internal.HeldClient;
import dev.yonder.offload.PluginClient;
import dev.yonder.services.offload.protocol.CommandEnvelope;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.services.offload.protocol.WorkerProtocol;
import dev.yonder.services.offload.protocol.WorkerProtocol.PluginState;
import dev.yonder.settings.Spelling;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Sends this host's commands to one worker in one mesh. Thread-safe; caller must not hold the progress lock. */
final class CommandSender {
    private final Progress progress;
    private final ModelCounters counts;
    private final Target target;
    private final String label;
    private final Progress.Blocker blocker;
    private final int limit;
    private final Supplier<@Nullable Fault> refusal;
    private final LostCommands losses;
    private final AtomicInteger inFlight = new AtomicInteger();

    /** How many commands each plugin has been sent. */
    private final Map<String, AtomicLong> numbers = new ConcurrentHashMap<>();

    /** The clients that buffer requests, each with the action that flushes them. */
    private final Map<Client, Runnable> bufferingClients = new ConcurrentHashMap<>();

    private final class Client implements PluginClient, HeldClient {
        final CommandEnvelope envelope;
        final AtomicLong count;
        final String recipient;

        Client(String name, int version) {
            envelope = new CommandEnvelope(name, version);
            count = numbers.computeIfAbsent(name, _ -> new AtomicLong());
            recipient = "the plugin " + name + " of " + label;
        }

        @Override
        public Request<byte[]> submit(byte[] command) {
            return send(this, envelope.encode(command));
        }

        @Override
        public int maxTasks() {
            return limit;
        }

        /** The client is registered before the owner's state is read, so a stop either flushes it or refuses it. */
        @Override
        public void hold(Runnable finish) {
            bufferingClients.put(this, finish);
            Fault fault = refusal.get();
            if (fault != null) {
                release();
                throw fault.exception();
            }
        }

        @Override
        public void release() {
            bufferingClients.remove(this);
        }
    }

    /**
     * Starts to connect to the worker.
     *
     * @param refusal returns why the owning worker or domain accepts no more commands, or null
     * @param losses records the commands that the owner's close or stop loses
     */
    CommandSender(
            Lease lease, Mesh mesh, Layout.MemberInfo worker, Supplier<@Nullable Fault> refusal, LostCommands losses) {
        progress = lease.progress();
        counts = progress.counters().of(ModelKind.OFFLOAD);
        this.refusal = refusal;
        this.losses = losses;
        target = mesh.target(worker.serial());
        label = mesh.members().name(worker.serial());
        limit = worker.entry().maxTasks();
        blocker = new Progress.Blocker("a command", label);
    }

    boolean isIdle() {
        return inFlight.get() == 0;
    }

    /** Flushes the clients' buffered requests, and waits for them. The owner must already refuse new commands. */
    void flushClients() {
        bufferingClients.forEach((client, finish) -> {
            try {
                finish.run();
            } catch (YonderException e) {
                losses.clientFailed(client.recipient, Fault.of(e));
            }
        });
    }

    /**
     * Waits for the commands in flight. The owner must already refuse new ones. The wait ends early if no command ends within
     * {@code core.grace}, and none ends while the plugins run what they have received.
     */
    static void finish(Lease lease, Collection<CommandSender> all, BooleanSupplier abandoned) {
        Progress progress = lease.progress();
        IntSupplier open =
                () -> all.stream().mapToInt(sender -> sender.inFlight.get()).sum();
        BooleanSupplier done = () -> open.getAsInt() == 0 || abandoned.getAsBoolean();
        for (int before = Integer.MAX_VALUE; open.getAsInt() < before && !done.getAsBoolean(); ) {
            before = open.getAsInt();
            if (!progress.await(done, lease.settings().grace().toNanos(), false) && open.getAsInt() >= before) {
                List<Promise<byte[]>> awaited = all.stream()
                        .filter(sender -> !sender.isIdle())
                        .map(sender -> sender.call(WorkerProtocol.AWAIT_PORT, new byte[0], _ -> {}))
                        .toList();
                progress.await(() -> done.getAsBoolean() || awaited.stream().allMatch(Promise::hasEnded));
            }
        }
    }

    String transport() {
        try {
            return target.transport();
        } catch (YonderException e) {
            throw withoutPeer(Fault.of(e)).exception();
        }
    }

    /** Returns the plugins that the worker has or has had. */
    List<PluginState> plugins() {
        return plugins("");
    }

    private List<PluginState> plugins(String wanted) {
        checkOpen();
        return PluginState.decode(call(WorkerProtocol.PLUGINS_PORT, wanted.getBytes(UTF_8), _ -> {})
                .await());
    }

    PluginClient client(String name, int version) {
        List<PluginState> known = plugins(new PluginHeader(name, version).toString());
        List<String> names = known.stream().map(PluginState::name).toList();
        if (!names.contains(name)) {
            throw new YonderException(
                    ErrorCode.NOT_FOUND,
                    label + " has no plugin '" + name + "'" + Spelling.hint(name, names) + "; it has " + names);
        }
        int found = known.get(names.indexOf(name)).version();
        if (found != version) {
            throw CommandEnvelope.versionMismatch(label, name, found, version).exception();
        }
        return new Client(name, version);
    }

    boolean hasWorkerFailed() {
        return target.hasFailed();
    }

    void checkOpen() {
        Fault fault = refusal.get();
        if (fault != null) {
            throw fault.exception();
        }
    }

    /** The command is counted before the owner's state is read, so a stop either waits for it or refuses it. */
    private Request<byte[]> send(Client client, byte[] message) {
        boolean full = inFlight.incrementAndGet() > limit;
        Fault fault = refusal.get();
        // A client that is flushed by a stop may exceed the limit.
        if (fault == null ? full : !bufferingClients.containsKey(client)) {
            inFlight.decrementAndGet();
            progress.signal();
            String problem = limit + " commands to " + label + " are in flight, which is its limit";
            throw fault != null ? fault.exception() : new YonderException(ErrorCode.LIMIT_EXCEEDED, problem);
        }
        CommandEnvelope.setNumber(message, client.count.incrementAndGet());
        counts.addQueued(1);
        int length = CommandEnvelope.lengthOf(message);
        return call(WorkerProtocol.COMMANDS_PORT, message, failure -> {
            counts.end(length);
            if (failure != null) {
                counts.fail(failure.code(), client.recipient + ": " + failure.text());
                losses.commandFailed(client.recipient, failure);
            }
            inFlight.decrementAndGet();
        });
    }

    private Promise<byte[]> call(long port, byte[] message, Consumer<@Nullable Fault> onEnd) {
        Promise<byte[]> request = new Promise<>(progress, blocker);
        target.call(port, message).onEnd((answer, fault) -> {
            onEnd.accept(fault);
            if (fault == null) {
                if (port == WorkerProtocol.COMMANDS_PORT) {
                    counts.addBytes(Objects.requireNonNull(answer).length);
                }
                request.complete(Objects.requireNonNull(answer));
            } else {
                request.fail(withoutPeer(fault));
            }
        });
        return request;
    }

    /** Drops the peer's serial, which a program would take for a rank of its job. */
    private static Fault withoutPeer(Fault fault) {
        return new Fault(fault.code(), fault.text());
    }
}
