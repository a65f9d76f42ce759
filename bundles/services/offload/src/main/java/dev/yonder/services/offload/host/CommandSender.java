package dev.yonder.services.offload.host;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.internal.HeldClient;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.PluginInfo;
import dev.yonder.services.offload.protocol.CommandEnvelope;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.services.offload.protocol.PluginList;
import dev.yonder.services.offload.protocol.WorkerPorts;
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
    private final Target target;
    private final String label;
    private final int limit;
    private final Supplier<@Nullable Fault> refusal;
    private final LostCommands losses;
    private final AtomicInteger inFlight = new AtomicInteger();

    /** How many commands each plugin has been sent. */
    private final Map<String, AtomicLong> counts = new ConcurrentHashMap<>();

    /** The clients that keep requests back, each with its way to finish them. */
    private final Map<Client, Runnable> held = new ConcurrentHashMap<>();

    private final class Client implements PluginClient, HeldClient {
        final CommandEnvelope envelope;
        final AtomicLong count;
        final String addressee;

        Client(String name, int version) {
            envelope = new CommandEnvelope(name, version);
            count = counts.computeIfAbsent(name, _ -> new AtomicLong());
            addressee = "the plugin " + name + " of " + label;
        }

        @Override
        public Request<byte[]> submit(byte[] command) {
            return send(this, envelope.encode(command));
        }

        @Override
        public int maxTasks() {
            return limit;
        }

        /** It is listed before the owner's state is read, so a stop either finishes it or refuses it. */
        @Override
        public void hold(Runnable finish) {
            held.put(this, finish);
            Fault fault = refusal.get();
            if (fault != null) {
                release();
                throw fault.exception();
            }
        }

        @Override
        public void release() {
            held.remove(this);
        }
    }

    /**
     * Starts to connect to the worker.
     *
     * @param refusal returns why the owning worker or domain accepts no more commands, or null
     * @param losses records the commands that the owner's close or stop loses
     */
    CommandSender(
            Progress progress,
            Mesh mesh,
            Layout.MemberInfo worker,
            Supplier<@Nullable Fault> refusal,
            LostCommands losses) {
        this.progress = progress;
        this.refusal = refusal;
        this.losses = losses;
        target = mesh.target(worker.serial());
        label = mesh.name(worker.serial());
        limit = worker.entry().maxTasks();
    }

    boolean isIdle() {
        return inFlight.get() == 0;
    }

    /** Off the role, once commands are refused: has the clients send what they have kept back, and waits for that. */
    void finishClients() {
        held.forEach((client, finish) -> {
            try {
                finish.run();
            } catch (YonderException e) {
                losses.clientFailed(client.addressee, Fault.of(e));
            }
        });
    }

    /**
     * Off the role, once commands are refused: waits while those in flight are getting on. That is over when none has ended
     * for {@code core.grace}, and then none while the plugins went through what they had.
     */
    static void finish(Lease lease, Collection<CommandSender> all, BooleanSupplier givenUp) {
        Progress progress = lease.progress();
        IntSupplier open =
                () -> all.stream().mapToInt(tasks -> tasks.inFlight.get()).sum();
        BooleanSupplier over = () -> open.getAsInt() == 0 || givenUp.getAsBoolean();
        for (int before = Integer.MAX_VALUE; open.getAsInt() < before && !over.getAsBoolean(); ) {
            before = open.getAsInt();
            if (!progress.await(over, lease.settings().grace().toNanos(), false) && open.getAsInt() >= before) {
                List<Promise<byte[]>> settled = all.stream()
                        .filter(tasks -> !tasks.isIdle())
                        .map(tasks -> tasks.call(WorkerPorts.AWAIT_COMMANDS, new byte[0], _ -> {}))
                        .toList();
                progress.await(() -> over.getAsBoolean() || settled.stream().allMatch(Promise::hasEnded));
            }
        }
    }

    String transport() {
        try {
            return target.transport();
        } catch (YonderException e) {
            throw forProgram(Fault.of(e)).exception();
        }
    }

    /** Returns the plugins that the worker has or has had. */
    List<PluginList.Entry> plugins() {
        checkOpen();
        return PluginList.decode(call(WorkerPorts.PLUGINS, new byte[0], _ -> {}).await());
    }

    PluginClient client(String name, int version) {
        List<PluginInfo> known = plugins().stream().map(PluginList.Entry::info).toList();
        List<String> names = known.stream().map(PluginInfo::name).toList();
        PluginInfo plugin = known.stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new YonderException(
                        ErrorCode.NOT_FOUND,
                        label + " has no plugin '" + name + "'" + Spelling.hint(name, names) + "; it has " + names));
        if (plugin.version() != version) {
            throw CommandEnvelope.versionMismatch(label, name, plugin.version(), version)
                    .exception();
        }
        return new Client(name, version);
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
        // The last batches of a stop pass whatever is in flight.
        if (fault == null ? full : !held.containsKey(client)) {
            inFlight.decrementAndGet();
            progress.signal();
            throw fault != null
                    ? fault.exception()
                    : new YonderException(
                            ErrorCode.LIMIT_EXCEEDED,
                            limit + " commands to " + label + " are in flight, which is its limit");
        }
        CommandEnvelope.setNumber(message, client.count.incrementAndGet());
        return call(WorkerPorts.COMMANDS, message, failure -> {
            if (failure != null) {
                losses.commandFailed(client.addressee, failure);
            }
            inFlight.decrementAndGet();
        });
    }

    private Promise<byte[]> call(long port, byte[] message, Consumer<@Nullable Fault> onEnd) {
        Promise<byte[]> request = new Promise<>(progress);
        target.call(port, message).onEnd((answer, fault) -> {
            onEnd.accept(fault);
            if (fault == null) {
                request.complete(Objects.requireNonNull(answer));
            } else {
                request.fail(forProgram(fault));
            }
        });
        return request;
    }

    /** Drops the peer's serial, which a program would take for a rank of its job. */
    private static Fault forProgram(Fault fault) {
        return new Fault(fault.code(), fault.text());
    }
}
