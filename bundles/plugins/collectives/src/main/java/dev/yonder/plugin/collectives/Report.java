package dev.yonder.plugin.collectives;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.offload.internal.CollectiveCall;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import java.nio.ByteBuffer;

/**
 * A command from one member to all about a collective: its step, the collective's number, the oldest number that the sender
 * has open, and then the call or a failure.
 */
record Report(Command command) {
    static final byte ENTERED = 1;
    static final byte MOVED = 2;
    private static final int HEADER_BYTES = 1 + 2 * Long.BYTES;

    static byte[] encode(byte step, long number, long oldestOpen, byte[] rest) {
        return ByteBuffer.allocate(HEADER_BYTES + rest.length)
                .put(step)
                .putLong(number)
                .putLong(oldestOpen)
                .put(rest)
                .array();
    }

    boolean isEntry() {
        return command.bytes()[0] == ENTERED;
    }

    Member sender() {
        return command.sender().orElseThrow();
    }

    long number() {
        return ByteBuffer.wrap(command.bytes()).getLong(1);
    }

    long oldestOpen() {
        return ByteBuffer.wrap(command.bytes()).getLong(1 + Long.BYTES);
    }

    CollectiveCall call() {
        return CollectiveCall.read(ByteBuffer.wrap(command.bytes()).position(HEADER_BYTES));
    }

    /** Returns a code, a space and a text; or nothing. */
    String failure() {
        return new String(command.bytes(), HEADER_BYTES, command.bytes().length - HEADER_BYTES, UTF_8);
    }
}
