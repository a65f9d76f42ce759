package dev.yonder.services.offload.host;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.control.offload.WorkerSpec;
import dev.yonder.offload.Worker;
import dev.yonder.settings.Settings;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Collects the options of a new worker. Not thread-safe. */
final class WorkerBuilder implements Worker.Builder {
    private static final int MAX_TASKS = 1 << 16;

    /** The host's settings that a new worker takes unless it is given its own. */
    private static final List<String> INHERITED = List.of(
            Settings.CORE_DIRECT,
            Settings.CORE_ENCRYPT,
            Settings.CORE_GRACE,
            Settings.CORE_TIMEOUT,
            "log.level",
            "offload.timeout",
            "transport.only",
            "transport.verbs.ackTimeout",
            "transport.verbs.partition",
            "transport.verbs.serviceLevel",
            "transport.verbs.trafficClass");

    private final HostService service;
    private final Set<String> plugins = new LinkedHashSet<>();
    private final Map<String, String> environment = new TreeMap<>();
    private final Map<String, String> settings = new TreeMap<>();
    private final List<String> jvmOptions = new ArrayList<>();
    private List<Integer> cpus = List.of();
    private long id = WorkerSpec.ANY_ID;
    private long group;
    private int maxTasks = 1024;

    WorkerBuilder(HostService service) {
        this.service = service;
        INHERITED.forEach(key -> service.lease.settings().get(key).ifPresent(value -> settings.put(key, value)));
    }

    @Override
    public Worker.Builder id(long chosen) {
        require(chosen >= 0, "a worker's id is 0 or more, not " + chosen);
        id = chosen;
        return this;
    }

    @Override
    public Worker.Builder group(long chosen) {
        group = chosen;
        return this;
    }

    @Override
    public Worker.Builder plugins(String... names) {
        plugins.addAll(List.of(names));
        return this;
    }

    @Override
    public Worker.Builder cpus(int... chosen) {
        require(chosen.length > 0, "a worker needs at least one CPU");
        cpus = IntStream.of(chosen).boxed().toList();
        return this;
    }

    @Override
    public Worker.Builder environment(String name, String value) {
        environment.put(name, Objects.requireNonNull(value, "value"));
        return this;
    }

    @Override
    public Worker.Builder jvmOption(String option) {
        require(!option.isBlank(), "a JVM option is not blank, and is a word such as -Xmx1g");
        jvmOptions.add(option);
        return this;
    }

    @Override
    public Worker.Builder set(String key, String value) {
        settings.put(key, Objects.requireNonNull(value, "value"));
        return this;
    }

    @Override
    public Worker.Builder maxTasks(int count) {
        require(count >= 1 && count <= MAX_TASKS, "the limit on tasks is from 1 to " + MAX_TASKS + ", not " + count);
        maxTasks = count;
        return this;
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, problem);
        }
    }

    private WorkerSpec spec() {
        return new WorkerSpec(
                id,
                group,
                false,
                List.copyOf(plugins),
                cpus,
                Map.copyOf(environment),
                Map.copyOf(settings),
                List.copyOf(jvmOptions),
                0);
    }

    @Override
    public Worker start() {
        return service.start(spec(), maxTasks);
    }

    @Override
    public Request<Worker> startAsync() {
        WorkerSpec spec = spec();
        int tasks = maxTasks;
        return OffloadHost.inBackground(service.lease, "worker-start", () -> service.start(spec, tasks));
    }
}
