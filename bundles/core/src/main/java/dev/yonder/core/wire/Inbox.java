package dev.yonder.core.wire;

import dev.yonder.core.Buffers;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.RawMemory;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Cuts the incoming stream into frames. A long body goes from the link straight into Yonder's own memory. */
public final class Inbox {
    private static final int CAPACITY = 2 * (Frame.MAX_STAGED_BYTES + Frame.HEADER_BYTES);
    /** What is read after a long body, when another is likely to follow. */
    private static final int PEEK_BYTES = 512;

    private final Frame frame = new Frame();
    private final Predicate<MemorySegment> isOwned;
    /** Held from the first read of a link until {@link #dropUnconsumed()}. */
    private StagingBuffer staging = StagingBuffer.EMPTY;

    private MemorySegment buffer = staging.memory();
    private long address;
    private int position;
    private int limit;
    private long consumed;
    private boolean inBody;
    private boolean intact;
    private long bodyDone;
    private boolean peek;
    private boolean stalled;

    /** Takes the test for memory whose address may go to a link. */
    public Inbox(Predicate<MemorySegment> isOwned) {
        this.isOwned = isOwned;
    }

    /** Returns how many bytes of the stream have had their effect. The next link goes on from there. */
    public long consumed() {
        return consumed;
    }

    /** Says whether a frame waits for a lock or for its buffer's thread. */
    public boolean isStalled() {
        return stalled;
    }

    boolean isInBody() {
        return inBody;
    }

    /** Forgets the bytes that were read and not consumed, since the next link brings them again, and frees their buffer. */
    public void dropUnconsumed() {
        staging.free();
        staging = StagingBuffer.EMPTY;
        buffer = staging.memory();
        position = 0;
        limit = 0;
        stalled = false;
    }

    /** Reads once, hands over what is whole, and says whether anything moved. */
    public boolean readFrom(Link link, FrameHandler handler) throws IOException {
        long before = consumed;
        if (stalled) {
            parse(handler);
            return consumed != before;
        }
        if (inBody && frame.length - bodyDone > PEEK_BYTES && frame.length >= RemoteRegion.ZERO_COPY_BYTES) {
            MemorySegment destination = handler.destination(frame);
            if (destination != null && isOwned.test(destination)) {
                peek = true;
                advanceBody(link.read(destination, bodyOffset(), frame.length - bodyDone), handler);
                return consumed != before;
            }
        }
        if (buffer.byteSize() == 0) {
            staging = StagingBuffer.allocate(CAPACITY);
            buffer = staging.memory();
            address = buffer.address();
        } else if (position > 0) {
            RawMemory.copy(null, address + position, null, address, limit - position);
            limit -= position;
            position = 0;
        }
        int count = (int) link.read(buffer, limit, peek ? Math.min(PEEK_BYTES, CAPACITY - limit) : CAPACITY - limit);
        if (count == 0) {
            return false;
        }
        peek = false;
        limit += count;
        parse(handler);
        return true;
    }

    private void parse(FrameHandler handler) throws ProtocolException {
        stalled = false;
        while (inBody ? copyBody(handler) : startFrame(handler)) {
            // Each step consumes some of the buffer.
        }
    }

    private boolean startFrame(FrameHandler handler) throws ProtocolException {
        if (limit - position < Frame.HEADER_BYTES) {
            return false;
        }
        frame.decode(address + position);
        if (frame.kind.body == FrameKind.Body.STREAMED) {
            // Asked first, so that a frame which breaks the protocol is refused at its boundary.
            MemorySegment destination = handler.destination(frame);
            consume(Frame.HEADER_BYTES);
            inBody = true;
            intact = destination != null;
            bodyDone = 0;
            return copyBody(destination, handler);
        }
        int size = Frame.HEADER_BYTES + (frame.kind.body == FrameKind.Body.WHOLE ? frame.length : 0);
        if (limit - position < size) {
            return false;
        }
        stalled = !handler.onWhole(frame, buffer, (long) position + Frame.HEADER_BYTES);
        if (!stalled) {
            consume(size);
        }
        return !stalled;
    }

    private boolean copyBody(FrameHandler handler) throws ProtocolException {
        return position < limit && copyBody(handler.destination(frame), handler);
    }

    private boolean copyBody(@Nullable MemorySegment destination, FrameHandler handler) {
        int count = (int) Math.min(limit - position, frame.length - bodyDone);
        if (destination == null) {
            intact = false;
        } else if (!destination.isAccessibleBy(Thread.currentThread())) {
            stalled = position < limit;
            if (frame.length > 0) {
                return false;
            }
        } else {
            boolean interrupted = Thread.currentThread().isInterrupted();
            try {
                Copies.copy(buffer, position, destination, bodyOffset(), count);
            } catch (IllegalStateException | InternalError _) {
                // Its arena was closed, or its file was cut short.
                Buffers.restoreInterrupt(interrupted);
                intact = false;
            }
        }
        position += count;
        advanceBody(count, handler);
        return !inBody;
    }

    private long bodyOffset() {
        return frame.bodyOffset + bodyDone;
    }

    private void advanceBody(long count, FrameHandler handler) {
        consumed += count;
        bodyDone += count;
        if (bodyDone == frame.length) {
            inBody = false;
            stalled = false;
            handler.onStreamed(frame, intact);
        }
    }

    private void consume(int count) {
        position += count;
        consumed += count;
    }
}
