package dev.yonder.plugin.messaging;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.internal.MessagingCommand;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.stream.Stream;

/** One member's receives and messages that have found no match, oldest first. */
final class Mailbox {
    private static final int MAX_EARLY_MESSAGES = 1 << 16;
    private static final long MAX_EARLY_BYTES = 64 << 20;
    private static final int CHUNK_BYTES = 1 << 20;

    private final Deque<Half> receives = new ArrayDeque<>();
    private final Deque<Half> messages = new ArrayDeque<>();
    private long heldBytes;

    Stream<Command> commands() {
        return Stream.concat(receives.stream(), messages.stream()).map(Half::command);
    }

    void restore(Half half) {
        if (half.kind() == MessagingCommand.RECEIVE) {
            receives.add(half);
        } else {
            messages.add(half);
            heldBytes += half.command().bytes().length;
        }
    }

    void post(Half receive) {
        for (Iterator<Half> each = messages.iterator();
                each.hasNext() && !receive.command().isDone(); ) {
            Half message = each.next();
            if (message.isWithdrawn() || (receive.matches(message) && consume(message, receive))) {
                each.remove();
                heldBytes -= message.command().bytes().length;
            }
        }
        if (!receive.command().isDone()) {
            receive.command().keep();
            restore(receive);
        }
    }

    void deliver(Half message) {
        for (Iterator<Half> each = receives.iterator(); each.hasNext(); ) {
            Half receive = each.next();
            boolean consumed = !receive.command().isDone() && receive.matches(message) && consume(message, receive);
            if (receive.command().isDone()) {
                each.remove();
            }
            if (consumed) {
                return;
            }
        }
        restore(message);
        // Past the limits the sender waits, and its own limit on tasks bounds what is held.
        if (message.range().isEmpty() && messages.size() <= MAX_EARLY_MESSAGES && heldBytes <= MAX_EARLY_BYTES) {
            message.command().complete();
        } else {
            message.command().keep();
        }
    }

    /** Ends at least one of the two, and says whether the message is used up. */
    private static boolean consume(Half message, Half receive) {
        long length = message.length();
        if (length > receive.length()) {
            receive.command()
                    .fail(
                            ErrorCode.OUT_OF_BOUNDS,
                            "the message with the tag %d has %d bytes, but the receive takes %d; it stays for a later one"
                                    .formatted(message.tag(), length, receive.length()));
            return false;
        }
        Member sender = message.command().sender().orElseThrow();
        byte[] answer =
                new byte[MessagingCommand.ANSWER_BYTES + (receive.range().isPresent() ? 0 : (int) length)];
        ByteBuffer.wrap(answer).putLong(sender.id()).putLong(message.tag()).putLong(length);
        for (long done = 0; done < length; done += CHUNK_BYTES) {
            MemorySegment chunk;
            try {
                chunk = read(message, sender, done, (int) Math.min(CHUNK_BYTES, length - done));
            } catch (YonderException e) {
                message.command().fail(e.code(), String.valueOf(e.getMessage()));
                return true;
            }
            try {
                write(receive, chunk, done, answer);
            } catch (YonderException e) {
                receive.command().fail(e.code(), String.valueOf(e.getMessage()));
                return false;
            }
        }
        message.command().complete();
        receive.command().complete(answer);
        return true;
    }

    private static MemorySegment read(Half message, Member sender, long at, int length) {
        if (message.range().isEmpty()) {
            return message.inline().asSlice(at, length);
        }
        BufferRange range = message.range().get();
        MemorySegment chunk = MemorySegment.ofArray(new byte[length]);
        sender.buffer(range.buffer()).get(chunk, range.offset() + at);
        sender.flush();
        return chunk;
    }

    private static void write(Half receive, MemorySegment chunk, long at, byte[] answer) {
        if (receive.range().isEmpty()) {
            MemorySegment.ofArray(answer)
                    .asSlice(MessagingCommand.ANSWER_BYTES + at)
                    .copyFrom(chunk);
            return;
        }
        BufferRange range = receive.range().get();
        Member self = receive.command().domain().self();
        self.buffer(range.buffer()).put(chunk, range.offset() + at);
        self.flush();
    }
}
