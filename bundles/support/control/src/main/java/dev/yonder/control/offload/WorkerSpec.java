package dev.yonder.control.offload;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The worker that a client asks a service for.
 *
 * @param id or {@link #ANY_ID}
 * @param kept whether it stays when it has no client
 * @param cpus none for all of the service's
 * @param restarts how often a kept worker is started again when it dies
 */
public record WorkerSpec(
        long id,
        long group,
        boolean kept,
        List<String> plugins,
        List<Integer> cpus,
        Map<String, String> environment,
        Map<String, String> settings,
        List<String> jvmOptions,
        int restarts) {
    public static final long ANY_ID = -1;

    /** Says whether it describes nothing of the worker but its id. */
    public boolean isBare() {
        return group == 0
                && plugins.isEmpty()
                && cpus.isEmpty()
                && environment.isEmpty()
                && settings.isEmpty()
                && jvmOptions.isEmpty();
    }

    public WorkerSpec with(long newId, List<Integer> newCpus, int newRestarts) {
        return new WorkerSpec(newId, group, kept, plugins, newCpus, environment, settings, jvmOptions, newRestarts);
    }

    public List<String> encode() {
        List<String> words = new ArrayList<>(List.of("" + id, "" + group, "" + kept, "" + restarts));
        plugins.forEach(name -> words.addAll(List.of("plugin", name, "")));
        cpus.forEach(cpu -> words.addAll(List.of("cpu", "" + cpu, "")));
        environment.forEach((name, value) -> words.addAll(List.of("variable", name, value)));
        settings.forEach((key, value) -> words.addAll(List.of("setting", key, value)));
        jvmOptions.forEach(option -> words.addAll(List.of("option", option, "")));
        return words;
    }

    public static WorkerSpec decode(List<String> words) {
        WorkerSpec spec = new WorkerSpec(
                Long.parseLong(words.get(0)),
                Long.parseLong(words.get(1)),
                Boolean.parseBoolean(words.get(2)),
                new ArrayList<>(),
                new ArrayList<>(),
                new TreeMap<>(),
                new TreeMap<>(),
                new ArrayList<>(),
                Integer.parseInt(words.get(3)));
        for (int at = 4; at < words.size(); at += 3) {
            String name = words.get(at + 1);
            switch (words.get(at)) {
                case "plugin" -> spec.plugins.add(name);
                case "cpu" -> spec.cpus.add(Integer.valueOf(name));
                case "variable" -> spec.environment.put(name, words.get(at + 2));
                case "setting" -> spec.settings.put(name, words.get(at + 2));
                case "option" -> spec.jvmOptions.add(name);
                default -> throw new IllegalArgumentException("a worker has no " + words.get(at));
            }
        }
        return spec;
    }
}
