package dev.yonder.services.offload.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.offload.PluginClient;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The message that carries a command. An instance encodes the commands for one plugin; the static methods decode.
 *
 * <pre>
 * byte    length of the plugin's name
 * bytes   the name, in UTF-8
 * int     the plugin version that the sender expects
 * long    the command's number; 0 if a worker sent it
 * bytes   the command
 * </pre>
 */
public final class CommandEnvelope {
    private final byte[] header;

    public CommandEnvelope(String plugin, int version) {
        byte[] name = plugin.getBytes(UTF_8);
        header = ByteBuffer.allocate(1 + name.length + Integer.BYTES + Long.BYTES)
                .put((byte) name.length)
                .put(name)
                .putInt(version)
                .array();
    }

    /** Copies a command into a new message, whose number is 0. */
    public byte[] encode(byte[] command) {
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

    /** Returns the length of the command in a message. */
    public static int lengthOf(byte[] message) {
        return message.length - (1 + message[0] + Integer.BYTES + Long.BYTES);
    }

    public static byte[] commandOf(byte[] message) {
        return Arrays.copyOfRange(message, message.length - lengthOf(message), message.length);
    }

    public static Fault versionMismatch(String worker, String plugin, int has, int wanted) {
        return new Fault(
                ErrorCode.UNSUPPORTED,
                "%s has version %d of the plugin %s, but the client is for version %d"
                        .formatted(worker, has, plugin, wanted));
    }
}
