package dev.yonder.services.offload.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/** The plugins that a worker has or has had. Each is a line of UTF-8 with its name, version and state's code, between tabs. */
public final class PluginList {
    private static final String SERVING = "serving";
    private static final String REMOVED = "removed";

    public record Entry(String name, int version, boolean serving) {}

    private PluginList() {}

    public static byte[] encode(List<Entry> plugins) {
        return plugins.stream()
                .map(plugin -> plugin.name + "\t" + plugin.version + "\t" + (plugin.serving ? SERVING : REMOVED))
                .collect(Collectors.joining("\n"))
                .getBytes(UTF_8);
    }

    /** Returns the plugins, sorted by name. */
    public static List<Entry> decode(byte[] message) {
        return new String(message, UTF_8)
                .lines()
                .map(PluginList::decodeLine)
                .sorted(Comparator.comparing(Entry::name))
                .toList();
    }

    private static Entry decodeLine(String line) {
        String[] fields = line.split("\t", -1);
        if (!fields[2].equals(SERVING) && !fields[2].equals(REMOVED)) {
            throw new YonderException(ErrorCode.PROTOCOL_ERROR, "unknown plugin state '" + fields[2] + "'");
        }
        return new Entry(fields[0], Integer.parseInt(fields[1]), fields[2].equals(SERVING));
    }
}
