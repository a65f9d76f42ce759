package dev.yonder.services.offload.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.offload.PluginInfo;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/** The plugins that a worker has or has had. Each is a line of UTF-8: its manifest header, a tab, and its state's code. */
public final class PluginList {
    private static final String SERVING = "serving";
    private static final String REMOVED = "removed";

    public record Entry(PluginInfo info, boolean serving) {}

    private PluginList() {}

    public static byte[] encode(List<Entry> plugins) {
        return plugins.stream()
                .map(plugin -> new PluginHeader(plugin.info.name(), plugin.info.version()) + "\t"
                        + (plugin.serving ? SERVING : REMOVED))
                .collect(Collectors.joining("\n"))
                .getBytes(UTF_8);
    }

    /** Returns the plugins, sorted by name. */
    public static List<Entry> decode(byte[] message) {
        return new String(message, UTF_8)
                .lines()
                .map(PluginList::decodeLine)
                .sorted(Comparator.comparing(plugin -> plugin.info.name()))
                .toList();
    }

    private static Entry decodeLine(String line) {
        String[] fields = line.split("\t", -1);
        if (!fields[1].equals(SERVING) && !fields[1].equals(REMOVED)) {
            throw new YonderException(ErrorCode.PROTOCOL_ERROR, "unknown plugin state '" + fields[1] + "'");
        }
        PluginHeader header = PluginHeader.parse(fields[0]);
        return new Entry(new PluginInfo(header.name(), header.version()), fields[1].equals(SERVING));
    }
}
