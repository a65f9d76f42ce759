package dev.yonder.core.wire;

import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.MeshMemory;
import dev.yonder.core.memory.PinnableArena;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * The outgoing stream, from the last byte that the peer has acknowledged. Most bytes lie in one buffer, so small frames
 * leave in one write. A long body stays where it is, pinned, as an extent between them.
 */
public final class Outbox implements MeshMemory.Reader {
    private static final int INITIAL_BYTES = 16 << 10;
    /** The most that a new buffer has beyond what is needed. */
    private static final int MAX_SPARE_BYTES = 8 << 20;

    private final List<Extent> extents = new ArrayList<>();
    private final Deque<Extent> spare = new ArrayDeque<>();
    /** Held from the first frame until {@link #clear()}. */
    private StagingBuffer staging = StagingBuffer.EMPTY;

    private MemorySegment buffer = staging.memory();
    private long address;
    private long capacity;
    /** The buffer holds unacknowledged bytes from {@code start} to {@code end}, and unsent ones from {@code cursor}. */
    private long start;

    private long cursor;
    private long end;
    /** The first extent that is not wholly sent. */
    private int nextExtent;

    // Positions in the stream.
    private long acknowledged;
    private long sent;
    private long written;

    /** What to run at the next frame, while the route is parked. */
    private @Nullable Runnable onWork;

    private static final class Extent {
        long position;
        MemorySegment memory = MemorySegment.NULL;
        long offset;
        long length;

        /** Pinned while the bytes lie in it. */
        @Nullable
        PinnableArena arena;

        /** Freed with this extent, which is the last one that lies in it. */
        StagingBuffer copy = StagingBuffer.EMPTY;

        void free() {
            if (arena != null) {
                arena.unpin();
                arena = null;
            }
            copy.free();
            copy = StagingBuffer.EMPTY;
            memory = MemorySegment.NULL;
        }
    }

    /** Returns the bytes that the peer has not acknowledged. */
    public long backlog() {
        return written - acknowledged;
    }

    /** Returns those of them that are copies. */
    public long buffered() {
        return end - start;
    }

    /** Says whether any body lies outside the buffer. */
    public boolean hasExtents() {
        return !extents.isEmpty();
    }

    /** Returns the stream's length so far. */
    public long written() {
        return written;
    }

    /** Returns how much of the stream a link has taken. */
    public long sent() {
        return sent;
    }

    public boolean hasUnsent() {
        return sent < written;
    }

    /**
     * Makes room for a frame, and returns where its body goes in {@link #buffer()}, which may be a new one. Nothing is sent
     * until {@link #commit}. An {@link OutOfMemoryError} leaves the stream as it was.
     */
    public long reserve(long bodyBytes) {
        long needed = Frame.HEADER_BYTES + bodyBytes;
        if (end + needed > capacity) {
            makeRoom(buffered() + needed, bodyBytes > Frame.MAX_BULK_BYTES);
        }
        return end + Frame.HEADER_BYTES;
    }

    /** Only a long message is refused at a memory limit. The stream needs its other frames, and their total is bounded. */
    private void makeRoom(long wanted, boolean isLongMessage) {
        if (wanted + Math.min(wanted, MAX_SPARE_BYTES / 2) <= buffer.byteSize()) {
            moveToStartOf(buffer);
        } else {
            long byteSize = Math.max(INITIAL_BYTES, wanted + Math.min(wanted * 3, MAX_SPARE_BYTES));
            replace(isLongMessage ? StagingBuffer.allocateWithinLimits(byteSize) : StagingBuffer.allocate(byteSize));
        }
    }

    private void replace(StagingBuffer next) {
        moveToStartOf(next.memory());
        staging.free();
        staging = next;
        buffer = next.memory();
        address = buffer.address();
        capacity = buffer.byteSize();
    }

    private void moveToStartOf(MemorySegment next) {
        MemorySegment.copy(buffer, start, next, 0, buffered());
        cursor -= start;
        end -= start;
        start = 0;
    }

    public MemorySegment buffer() {
        return buffer;
    }

    /** Returns the address of the {@link #buffer()}. */
    public long address() {
        return address;
    }

    /** Adds the reserved frame, whose body has been filled in. */
    public void commit(long head, long a, long b, long c, long bodyBytes) {
        Objects.checkFromIndexSize(end, Frame.HEADER_BYTES + bodyBytes, capacity);
        long at = address + end;
        UnsafeApi.putLong(at, head);
        UnsafeApi.putLong(at + 8, a);
        UnsafeApi.putLong(at + 16, b);
        UnsafeApi.putLong(at + 24, c);
        end += Frame.HEADER_BYTES + bodyBytes;
        written += Frame.HEADER_BYTES + bodyBytes;
        noteWork();
    }

    /** Runs an action once, when the stream next has something to send. */
    public void onWork(Runnable action) {
        onWork = action;
    }

    void noteWork() {
        Runnable action = onWork;
        if (action != null) {
            onWork = null;
            action.run();
        }
    }

    /** Adds a frame with no body. */
    public void add(long head, long a, long b, long c) {
        reserve(0);
        commit(head, a, b, c, 0);
    }

    /** Adds a frame with a copy of its body. If the copy throws, nothing is added. */
    public void addCopy(long head, long a, long b, long c, MemorySegment body, long offset, long length) {
        long at = reserve(length);
        Copies.copy(body, offset, buffer, at, length);
        commit(head, a, b, c, length);
    }

    public void addBytes(FrameKind kind, boolean last, long a, long b, byte[] body) {
        addCopy(Frame.head(kind, last, body.length), a, b, 0, MemorySegment.ofArray(body), 0, body.length);
    }

    /** Adds a frame whose body is sent from where it lies. Its arena stays pinned until the peer has it. */
    public void addInPlace(
            long head, long a, long b, MemorySegment body, long offset, long length, PinnableArena arena) {
        add(head, a, b, 0);
        Extent extent = spare.isEmpty() ? new Extent() : spare.pop();
        extent.position = written;
        extent.memory = body;
        extent.offset = offset;
        extent.length = length;
        extent.arena = arena;
        arena.pin();
        extents.add(extent);
        written += length;
    }

    /** Copies the bodies that are being sent from this very segment, so that its owner may change or free it. */
    @Override
    @SuppressWarnings("ReferenceEquality")
    public boolean stopReading(MemorySegment memory) {
        List<Extent> inPlace =
                extents.stream().filter(extent -> extent.memory == memory).toList();
        if (inPlace.isEmpty()) {
            return hasExtents();
        }
        StagingBuffer copy = StagingBuffer.allocate(
                inPlace.stream().mapToLong(extent -> extent.length).sum());
        long at = 0;
        for (Extent extent : inPlace) {
            Copies.copy(memory, extent.offset, copy.memory(), at, extent.length);
            extent.free();
            extent.memory = copy.memory();
            extent.offset = at;
            at += extent.length;
        }
        inPlace.getLast().copy = copy;
        return true;
    }

    /** Writes until the link is full or all is sent, and says whether anything left. */
    public boolean writeTo(Link link) throws IOException {
        long before = sent;
        while (sent < written) {
            Extent extent = nextExtent < extents.size() ? extents.get(nextExtent) : null;
            long wanted;
            long count;
            if (extent != null && sent >= extent.position) {
                long done = sent - extent.position;
                wanted = extent.length - done;
                count = link.write(extent.memory, extent.offset + done, wanted, false);
            } else {
                wanted = (extent == null ? written : extent.position) - sent;
                count = link.write(buffer, cursor, wanted, extent != null);
            }
            skip(count);
            if (count < wanted) {
                break;
            }
        }
        return sent != before;
    }

    /** Moves the send position on, over buffered bytes and extents. */
    private void skip(long count) {
        for (long target = sent + count; sent < target; ) {
            Extent extent = nextExtent < extents.size() ? extents.get(nextExtent) : null;
            if (extent != null && sent >= extent.position) {
                sent = Math.min(target, extent.position + extent.length);
                nextExtent += sent == extent.position + extent.length ? 1 : 0;
            } else {
                long step = (extent == null ? target : Math.min(target, extent.position)) - sent;
                cursor += step;
                sent += step;
            }
        }
    }

    /** Frees everything before a position. Old positions come again after a resumption, and do nothing. */
    public void acknowledge(long position) throws ProtocolException {
        if (position > sent) {
            throw new ProtocolException("an acknowledgement of " + position + " bytes, where " + sent + " were sent");
        }
        release(position);
    }

    private void release(long position) {
        while (acknowledged < position) {
            Extent extent = extents.isEmpty() ? null : extents.getFirst();
            if (extent != null && acknowledged >= extent.position) {
                acknowledged = Math.min(position, extent.position + extent.length);
                if (acknowledged == extent.position + extent.length) {
                    extent.free();
                    spare.push(extents.removeFirst());
                    nextExtent--;
                }
            } else {
                long step = (extent == null ? position : Math.min(position, extent.position)) - acknowledged;
                start += step;
                acknowledged += step;
            }
        }
        if (start == end) {
            start = 0;
            cursor = 0;
            end = 0;
        }
    }

    /** Goes on from what the peer has consumed, on a new link. */
    public void resumeAt(long position) throws ProtocolException {
        if (position < acknowledged || position > written) {
            throw new ProtocolException(
                    "a resumption at byte " + position + ", outside " + acknowledged + " to " + written);
        }
        sent = acknowledged;
        cursor = start;
        nextExtent = 0;
        skip(position - sent);
        release(position);
    }

    /** Drops everything, for a peer that will never have it, and frees the buffer. */
    public void clear() {
        skip(written - sent);
        release(written);
        replace(StagingBuffer.EMPTY);
    }

    /** Gives back what a burst made the buffer grow by, if it is nearly empty. */
    public void shrink() {
        if (buffer.byteSize() > 16 * INITIAL_BYTES && buffered() < INITIAL_BYTES / 2) {
            replace(StagingBuffer.allocate(INITIAL_BYTES));
        }
    }
}
