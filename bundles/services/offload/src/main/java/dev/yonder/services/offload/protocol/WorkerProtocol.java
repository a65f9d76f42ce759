package dev.yonder.services.offload.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.core.Port;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The requests by which a host puts a worker into a mesh, and the ports that the worker opens there. The requests cross one
 * control connection in this order, and the worker leaves the mesh if that connection closes.
 *
 * <pre>
 * offload KEY ADDRESS SETTING=VALUE...      opens the mesh; the answer is the worker's contact
 * domain|worker PARTICIPANT...              adds the members and starts; each {@link Participant} is in Base64
 * leave                                     is answered once the worker has left
 * </pre>
 */
public final class WorkerProtocol {
    /** The name of the worker's control command. */
    public static final String OPEN = "offload";

    public static final String LEAVE = "leave";
    /** The port that takes a {@link CommandEnvelope}, and replies with the plugin's answer. */
    public static final long COMMANDS_PORT = Port.FIRST_FIXED;
    /** The port that takes the plugin header that a new client wants, or nothing, and replies with a list of {@link PluginState}s. */
    public static final long PLUGINS_PORT = Port.FIRST_FIXED + 1;
    /** The port that takes an empty body, and replies when none of the caller's commands is running, or after a timeout. */
    public static final long AWAIT_PORT = Port.FIRST_FIXED + 2;

    /** The mesh's key, the address at which the worker listens, and the host's settings that hold for the whole mesh. */
    public record Open(JobKey key, InetAddress address, Map<String, String> settings) {
        public Open(JobKey key, InetAddress address, Settings host) {
            this(
                    key,
                    address,
                    Map.of(
                            Settings.CORE_ENCRYPT,
                            Settings.textOf(host.encryption()),
                            Settings.CORE_GRACE,
                            host.grace().toMillis() + "ms",
                            Settings.CORE_ON_SILENCE,
                            Settings.textOf(host.onSilence()),
                            Settings.CORE_TIMEOUT,
                            host.timeout().toMillis() + "ms"));
        }

        public List<String> encode() {
            return Stream.concat(
                            Stream.of(OPEN, key.text(), address.getHostAddress()),
                            settings.entrySet().stream().map(entry -> entry.getKey() + "=" + entry.getValue()))
                    .toList();
        }

        /** Takes the words that follow the command's name. */
        public static Open decode(List<String> words) {
            return new Open(
                    JobKey.ofText(words.get(0)),
                    InetAddress.ofLiteral(words.get(1)),
                    words.stream()
                            .skip(2)
                            .map(word -> word.split("=", 2))
                            .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1])));
        }
    }

    /** A plugin that a worker has or has had. It is a line of UTF-8: name, version and state, between tabs. */
    public record PluginState(String name, int version, boolean serving) {
        private static final String SERVING = "serving";
        private static final String REMOVED = "removed";

        public static byte[] encode(List<PluginState> plugins) {
            return plugins.stream()
                    .map(plugin -> plugin.name + "\t" + plugin.version + "\t" + (plugin.serving ? SERVING : REMOVED))
                    .collect(Collectors.joining("\n"))
                    .getBytes(UTF_8);
        }

        /** Returns the plugins, sorted by name. */
        public static List<PluginState> decode(byte[] message) {
            return new String(message, UTF_8)
                    .lines()
                    .map(PluginState::decodeLine)
                    .sorted(Comparator.comparing(PluginState::name))
                    .toList();
        }

        private static PluginState decodeLine(String line) {
            String[] fields = line.split("\t", -1);
            if (!fields[2].equals(SERVING) && !fields[2].equals(REMOVED)) {
                throw new YonderException(ErrorCode.PROTOCOL_ERROR, "unknown plugin state '" + fields[2] + "'");
            }
            return new PluginState(fields[0], Integer.parseInt(fields[1]), fields[2].equals(SERVING));
        }
    }

    private WorkerProtocol() {}

    /** Closes a control connection, which ends any read on it. The caller may hold the progress lock. */
    public static void disconnect(ControlChannel channel) {
        try {
            channel.close();
        } catch (IOException _) {
            // The socket is released either way.
        }
    }

    /** Refuses a request that does not start with one of the expected codes. */
    public static void checkCode(List<String> words, String... expected) throws ProtocolException {
        String code = words.isEmpty() ? "" : words.getFirst();
        if (!List.of(expected).contains(code)) {
            throw new ProtocolException("the host's request is '" + code + "', and not one of " + List.of(expected));
        }
    }
}
