package dev.yonder.services.offload.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.core.Lease;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.route.Messenger;
import dev.yonder.internal.HeldClient;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.PluginInfo;
import dev.yonder.services.offload.circle.Circle;
import dev.yonder.services.offload.circle.Envelope;
import dev.yonder.settings.Spelling;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** This host's commands to one worker in one circle. Thread-safe. */
final class Tasks {
    private final Circle.Seated circle;
    private final int seat;
    private final String label;
    private final int limit;
    private final Supplier<@Nullable Fault> refusal;
    private final Losses losses;
    private final AtomicInteger inFlight = new AtomicInteger();

    /** How many commands each plugin has been sent. */
    private final Map<String, AtomicLong> counts = new ConcurrentHashMap<>();

    /** The clients that keep requests back, each with its way to finish them. */
    private final Map<Client, Runnable> held = new ConcurrentHashMap<>();

    private final class Client implements PluginClient, HeldClient {
        final Envelope envelope;
        final AtomicLong count;
        final String addressee;

        Client(String name, int version) {
            envelope = new Envelope(name, version);
            count = counts.computeIfAbsent(name, _ -> new AtomicLong());
            addressee = "the plugin " + name + " of " + label;
        }

        @Override
        public Request<byte[]> submit(byte[] command) {
            return send(this, envelope.wrap(command));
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

    /** Takes the way to ask why its owner takes no more commands, and the owner's record of what its end loses. */
    Tasks(Circle.Seated circle, int seat, String label, Supplier<@Nullable Fault> refusal, Losses losses) {
        this.circle = circle;
        this.seat = seat;
        this.label = label;
        this.refusal = refusal;
        this.losses = losses;
        limit = circle.layout().seat(seat).entry().maxTasks();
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
    static void finish(Lease lease, Collection<Tasks> all, BooleanSupplier givenUp) {
        Progress engine = lease.parts().engine();
        IntSupplier open =
                () -> all.stream().mapToInt(tasks -> tasks.inFlight.get()).sum();
        BooleanSupplier over = () -> open.getAsInt() == 0 || givenUp.getAsBoolean();
        for (int before = Integer.MAX_VALUE; open.getAsInt() < before && !over.getAsBoolean(); ) {
            before = open.getAsInt();
            if (!engine.await(over, lease.settings().grace().toNanos(), false) && open.getAsInt() >= before) {
                List<Promise<byte[]>> settled = all.stream()
                        .filter(tasks -> !tasks.isIdle())
                        .map(tasks -> tasks.call(Envelope.SETTLE, Messenger.empty(), _ -> {}))
                        .toList();
                engine.await(() -> over.getAsBoolean() || settled.stream().allMatch(Promise::hasEnded));
            }
        }
    }

    String transport() {
        try {
            return circle.routes().target(seat).transport();
        } catch (YonderException e) {
            throw forProgram(Fault.of(e)).exception();
        }
    }

    /** Returns the plugins that the worker has had, and whether each serves now. */
    Map<PluginInfo, Boolean> plugins() {
        checkOpen();
        Map<PluginInfo, Boolean> plugins = new TreeMap<>(Comparator.comparing(PluginInfo::name));
        new String(call(Envelope.PLUGINS, Messenger.empty(), _ -> {}).await(), UTF_8)
                .lines()
                .forEach(line -> {
                    String[] fields = line.split("\t", -1);
                    PluginHeader header = PluginHeader.parse(fields[0]);
                    plugins.put(new PluginInfo(header.name(), header.version()), Boolean.valueOf(fields[1]));
                });
        return plugins;
    }

    PluginClient client(String name, int version) {
        Set<PluginInfo> known = plugins().keySet();
        List<String> names = known.stream().map(PluginInfo::name).toList();
        PluginInfo plugin = known.stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new YonderException(
                        ErrorCode.NOT_FOUND,
                        label + " has no plugin '" + name + "'" + Spelling.hint(name, names) + "; it has " + names));
        if (plugin.version() != version) {
            throw Envelope.mismatch(label, name, plugin.version(), version).exception();
        }
        return new Client(name, version);
    }

    private void checkOpen() {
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
            circle.engine().signal();
            throw fault != null
                    ? fault.exception()
                    : new YonderException(
                            ErrorCode.LIMIT_EXCEEDED,
                            limit + " commands to " + label + " are in flight, which is its limit");
        }
        Envelope.setNumber(message, client.count.incrementAndGet());
        return call(Envelope.COMMANDS, message, failure -> {
            if (failure != null) {
                losses.commandFailed(client.addressee, failure);
            }
            inFlight.decrementAndGet();
        });
    }

    private Promise<byte[]> call(long port, byte[] message, Consumer<@Nullable Fault> onEnd) {
        Promise<byte[]> request = new Promise<>(circle.engine());
        circle.messenger().call(seat, port, message).onEnd((answer, fault) -> {
            onEnd.accept(fault);
            if (fault == null) {
                request.complete(Objects.requireNonNull(answer));
            } else {
                request.fail(forProgram(fault));
            }
        });
        return request;
    }

    /** A seat is no rank of the program's job. */
    private static Fault forProgram(Fault fault) {
        return new Fault(fault.code(), fault.text());
    }
}
