package dev.yonder.plugin.messaging;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.internal.MessagingCommand;
import dev.yonder.offload.plugins.Messaging;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.Optional;
import java.util.stream.Stream;

/** One member's receives and messages that are still unmatched, oldest first. */
final class MatchQueues {
    private static final int MAX_EARLY_MESSAGES = 1 << 16;
    private static final long MAX_EARLY_BYTES = 64 << 20;
    private static final int CHUNK_BYTES = 1 << 20;

    private final Deque<Command> receives = new ArrayDeque<>();
    private final Deque<Command> messages = new ArrayDeque<>();
    private long heldBytes;

    Stream<Command> commands() {
        return Stream.concat(receives.stream(), messages.stream());
    }

    void enqueue(Command command) {
        if (fields(command).kind() == MessagingCommand.RECEIVE) {
            receives.add(command);
        } else {
            messages.add(command);
            heldBytes += command.bytes().length;
        }
    }

    void post(Command receive) {
        for (Iterator<Command> iterator = messages.iterator(); iterator.hasNext() && !receive.isDone(); ) {
            Command message = iterator.next();
            // If a send has failed, its sender may have reused the range.
            boolean withdrawn = message.isDone() && fields(message).range().isPresent();
            if (withdrawn || (matches(receive, message) && consume(message, receive))) {
                iterator.remove();
                heldBytes -= message.bytes().length;
            }
        }
        if (!receive.isDone()) {
            receive.keep();
            enqueue(receive);
        }
    }

    void deliver(Command message) {
        for (Iterator<Command> iterator = receives.iterator(); iterator.hasNext(); ) {
            Command receive = iterator.next();
            boolean consumed = !receive.isDone() && matches(receive, message) && consume(message, receive);
            if (receive.isDone()) {
                iterator.remove();
            }
            if (consumed) {
                return;
            }
        }
        enqueue(message);
        // Past the limits the sender waits, and its own limit on tasks bounds what is held.
        if (fields(message).range().isEmpty()
                && messages.size() <= MAX_EARLY_MESSAGES
                && heldBytes <= MAX_EARLY_BYTES) {
            message.complete();
        } else {
            message.keep();
        }
    }

    private static MessagingCommand fields(Command command) {
        return new MessagingCommand(command.bytes());
    }

    private static boolean matches(Command receive, Command message) {
        MessagingCommand wanted = fields(receive);
        return ((wanted.tag() ^ fields(message).tag()) & wanted.mask()) == 0;
    }

    /** Completes or fails at least one of the two commands. Returns whether the message has left the queue. */
    private static boolean consume(Command message, Command receive) {
        MessagingCommand sent = fields(message);
        Optional<BufferRange> destination = fields(receive).range();
        long length =
                sent.range().map(BufferRange::byteSize).orElse(sent.inlineData().byteSize());
        long capacity = destination.map(BufferRange::byteSize).orElse((long) Messaging.MAX_INLINE_BYTES);
        if (length > capacity) {
            receive.fail(
                    ErrorCode.OUT_OF_BOUNDS,
                    "the message with the tag %d has %d bytes, but the receive takes %d; it stays for a later one"
                            .formatted(sent.tag(), length, capacity));
            return false;
        }
        Member sender = message.sender().orElseThrow();
        byte[] answer = new MessagingCommand.Answer(sender.id(), sent.tag(), length).encode(destination.isEmpty());
        for (long done = 0; done < length; done += CHUNK_BYTES) {
            MemorySegment chunk;
            try {
                chunk = read(sent, sender, done, (int) Math.min(CHUNK_BYTES, length - done));
            } catch (YonderException e) {
                message.fail(e.code(), String.valueOf(e.getMessage()));
                return true;
            }
            try {
                write(receive, chunk, done, answer);
            } catch (YonderException e) {
                receive.fail(e.code(), String.valueOf(e.getMessage()));
                return false;
            }
        }
        message.complete();
        receive.complete(answer);
        return true;
    }

    private static MemorySegment read(MessagingCommand message, Member sender, long at, int length) {
        if (message.range().isEmpty()) {
            return message.inlineData().asSlice(at, length);
        }
        BufferRange range = message.range().get();
        MemorySegment chunk = MemorySegment.ofArray(new byte[length]);
        sender.buffer(range.buffer()).get(chunk, range.offset() + at);
        sender.flush();
        return chunk;
    }

    private static void write(Command receive, MemorySegment chunk, long at, byte[] answer) {
        BufferRange range = fields(receive).range().orElse(null);
        if (range == null) {
            MessagingCommand.Answer.inlineData(answer).asSlice(at).copyFrom(chunk);
            return;
        }
        Member self = receive.domain().self();
        self.buffer(range.buffer()).put(chunk, range.offset() + at);
        self.flush();
    }
}
