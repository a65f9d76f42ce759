package dev.yonder.core;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Arrays;

/**
 * A failure as a value. The exception is built on the thread that reports it, so it has that thread's stack.
 *
 * @param peer the world rank of the member at fault, or -1
 * @param serial that member's serial if it is known, which tells the holders of one rank apart; or -1
 */
public record Fault(ErrorCode code, String text, int peer, int serial) {
    private static final int MAX_TEXT = 2000;
    private static final int MAX_CAUSES = 4;

    public Fault(ErrorCode code, String text) {
        this(code, text, -1);
    }

    public Fault(ErrorCode code, String text, int peer) {
        this(code, text, peer, -1);
    }

    public static Fault of(YonderException failure) {
        return new Fault(
                failure.code(),
                String.valueOf(failure.getMessage()),
                failure.peer().orElse(-1));
    }

    /** Reads what a peer's {@link #encode()} wrote: the code's name, a space and the text, in UTF-8. */
    public static Fault decode(byte[] bytes, int peer) {
        String[] parts = new String(bytes, UTF_8).split(" ", 2);
        ErrorCode code = Arrays.stream(ErrorCode.values())
                .filter(known -> known.name().equals(parts[0]))
                .findAny()
                .orElse(ErrorCode.PROTOCOL_ERROR);
        return new Fault(code, parts[parts.length - 1], peer);
    }

    /** Says what user code threw, where, and why. It is text only, so it keeps no class of that code reachable. */
    public static String describe(Throwable thrown) {
        StringBuilder text = new StringBuilder().append(thrown);
        StackTraceElement[] stack = thrown.getStackTrace();
        if (stack.length > 0) {
            text.append(" (at ").append(stack[0]).append(')');
        }
        Throwable cause = thrown.getCause();
        for (int i = 0; cause != null && i < MAX_CAUSES; i++, cause = cause.getCause()) {
            text.append(", caused by ").append(cause);
        }
        return text.toString();
    }

    /** Returns another fault about the same member. */
    public Fault with(ErrorCode newCode, String newText) {
        return new Fault(newCode, newText, peer, serial);
    }

    public byte[] encode() {
        return (code + " " + text.substring(0, Math.min(text.length(), MAX_TEXT))).getBytes(UTF_8);
    }

    public YonderException exception() {
        return new YonderException(code, text, peer);
    }
}
