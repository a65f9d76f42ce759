package dev.yonder.services.offload.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.control.Spelling;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import dev.yonder.core.route.Messenger;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.PluginInfo;
import dev.yonder.services.offload.circle.Circle;
import dev.yonder.services.offload.circle.Envelope;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** This host's commands to one worker in one circle. Thread-safe. */
final class Tasks {
    private final Circle.Seated circle;
    private final int seat;
    private final String label;
    private final int limit;
    private final Supplier<@Nullable Fault> refusal;
    private final AtomicInteger inFlight = new AtomicInteger();

    /** How many commands each plugin has been sent. */
    private final Map<String, AtomicLong> counts = new ConcurrentHashMap<>();

    private record Client(Tasks tasks, Envelope envelope, AtomicLong count) implements PluginClient {
        @Override
        public Request<byte[]> submit(byte[] command) {
            return tasks.submit(envelope.wrap(command), count);
        }

        @Override
        public int maxTasks() {
            return tasks.limit;
        }
    }

    /** Takes the way to ask why its owner takes no more commands. */
    Tasks(Circle.Seated circle, int seat, String label, Supplier<@Nullable Fault> refusal) {
        this.circle = circle;
        this.seat = seat;
        this.label = label;
        this.refusal = refusal;
        limit = circle.layout().seat(seat).entry().maxTasks();
    }

    boolean isIdle() {
        return inFlight.get() == 0;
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
        new String(call(Envelope.PLUGINS, Messenger.empty(), () -> {}).await(), UTF_8)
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
        return new Client(this, new Envelope(name, version), counts.computeIfAbsent(name, _ -> new AtomicLong()));
    }

    private void checkOpen() {
        Fault fault = refusal.get();
        if (fault != null) {
            throw fault.exception();
        }
    }

    /** The command is counted before the owner's state is read, so a stop either waits for it or refuses it. */
    private Request<byte[]> submit(byte[] message, AtomicLong count) {
        try {
            if (inFlight.incrementAndGet() > limit) {
                throw new YonderException(
                        ErrorCode.LIMIT_EXCEEDED,
                        limit + " commands to " + label + " are in flight, which is its limit");
            }
            checkOpen();
        } catch (YonderException e) {
            inFlight.decrementAndGet();
            circle.engine().signal();
            throw e;
        }
        Envelope.setNumber(message, count.incrementAndGet());
        return call(Envelope.COMMANDS, message, inFlight::decrementAndGet);
    }

    private Promise<byte[]> call(long port, byte[] message, Runnable onEnd) {
        Promise<byte[]> request = new Promise<>(circle.engine());
        circle.messenger().call(seat, port, message).onEnd((answer, fault) -> {
            onEnd.run();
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
