package dev.yonder.core.progress;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Arrays;

/**
 * A failure as a value. The exception is built on the thread that reports it, so it has that thread's stack.
 *
 * @param peer a world rank, or -1
 */
public record Fault(ErrorCode code, String text, int peer) {
    private static final int MAX_TEXT = 2000;

    public Fault(ErrorCode code, String text) {
        this(code, text, -1);
    }

    public static Fault of(YonderException failure) {
        return new Fault(
                failure.code(),
                String.valueOf(failure.getMessage()),
                failure.peer().orElse(-1));
    }

    /** Reads what a peer's {@link #encode()} wrote. */
    public static Fault decode(byte[] bytes, int peer) {
        String[] parts = new String(bytes, UTF_8).split(" ", 2);
        ErrorCode code = Arrays.stream(ErrorCode.values())
                .filter(known -> known.name().equals(parts[0]))
                .findAny()
                .orElse(ErrorCode.PROTOCOL_ERROR);
        return new Fault(code, parts[parts.length - 1], peer);
    }

    public byte[] encode() {
        return (code + " " + text.substring(0, Math.min(text.length(), MAX_TEXT))).getBytes(UTF_8);
    }

    public YonderException exception() {
        return new YonderException(code, text, peer);
    }
}
