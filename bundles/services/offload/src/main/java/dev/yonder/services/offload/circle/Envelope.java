package dev.yonder.services.offload.circle;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Port;
import dev.yonder.offload.PluginClient;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** What goes before a command: the length of the plugin's name, the name, the version that the sender speaks, and the command's number. */
public final class Envelope {

    /** A worker's port for commands. */
    public static final long COMMANDS = Port.FIRST_FIXED;

    /** A worker's port that answers with its plugins, a line each: the manifest header, a tab, and whether it serves. */
    public static final long PLUGINS = COMMANDS + 1;

    /** A worker's port that answers once the caller's commands have ended, or only wait for others, or have taken too long. */
    public static final long SETTLE = COMMANDS + 2;

    private final byte[] header;

    public Envelope(String plugin, int version) {
        byte[] name = plugin.getBytes(UTF_8);
        header = ByteBuffer.allocate(1 + name.length + Integer.BYTES + Long.BYTES)
                .put((byte) name.length)
                .put(name)
                .putInt(version)
                .array();
    }

    /** Copies a command into a message. */
    public byte[] wrap(byte[] command) {
        checkSize("a command", command);
        byte[] message = Arrays.copyOf(header, header.length + command.length);
        System.arraycopy(command, 0, message, header.length, command.length);
        return message;
    }

    public static void setNumber(byte[] message, long number) {
        ByteBuffer.wrap(message).putLong(1 + message[0] + Integer.BYTES, number);
    }

    public static long numberOf(byte[] message) {
        return ByteBuffer.wrap(message).getLong(1 + message[0] + Integer.BYTES);
    }

    public static void checkSize(String what, byte[] bytes) {
        if (bytes.length > PluginClient.MAX_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    what + " of " + bytes.length + " bytes is past the limit of " + PluginClient.MAX_BYTES);
        }
    }

    public static String pluginOf(byte[] message) {
        return new String(message, 1, message[0], UTF_8);
    }

    public static int versionOf(byte[] message) {
        return ByteBuffer.wrap(message).getInt(1 + message[0]);
    }

    public static byte[] commandOf(byte[] message) {
        return Arrays.copyOfRange(message, 1 + message[0] + Integer.BYTES + Long.BYTES, message.length);
    }

    public static Fault mismatch(String worker, String plugin, int has, int wanted) {
        return new Fault(
                ErrorCode.UNSUPPORTED,
                "%s has version %d of the plugin %s, but the client is for version %d"
                        .formatted(worker, has, plugin, wanted));
    }
}
