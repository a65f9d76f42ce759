package dev.yonder.plugin.messaging;

import dev.yonder.offload.BufferRange;
import dev.yonder.offload.internal.MessagingCommand;
import dev.yonder.offload.plugins.Messaging;
import dev.yonder.spi.offload.Command;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;

/** A message or a receive, read from its command. */
record Half(Command command) {
    private ByteBuffer fields() {
        return ByteBuffer.wrap(command.bytes());
    }

    int kind() {
        return command.bytes()[0] & ~MessagingCommand.IN_BUFFER;
    }

    long addressee() {
        return fields().getLong(1);
    }

    long tag() {
        return fields().getLong(kind() == MessagingCommand.RECEIVE ? 1 : 1 + Long.BYTES);
    }

    /** For a receive. */
    boolean matches(Half message) {
        return ((tag() ^ message.tag()) & fields().getLong(1 + Long.BYTES)) == 0;
    }

    /** Returns where its data is, if that is in a buffer of the domain. */
    Optional<BufferRange> range() {
        return (command.bytes()[0] & MessagingCommand.IN_BUFFER) == 0
                ? Optional.empty()
                : Optional.of(BufferRange.read(fields().position(MessagingCommand.HEADER_BYTES)));
    }

    /** For a message: whether its send has failed, so that the sender may have reused the range. */
    boolean isWithdrawn() {
        return command.isDone() && range().isPresent();
    }

    /** For a message: its bytes, unless it has a range. */
    MemorySegment inline() {
        return MemorySegment.ofArray(command.bytes()).asSlice(MessagingCommand.HEADER_BYTES);
    }

    /** Returns a message's length, or the most that a receive takes. */
    long length() {
        return range().map(BufferRange::byteSize)
                .orElse(kind() == MessagingCommand.RECEIVE ? Messaging.MAX_INLINE_BYTES : inline().byteSize());
    }
}
