package dev.yonder.plugin.rdmo;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.BufferRange;
import dev.yonder.spi.offload.Member;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The ranges that a host has exposed in one domain, and the cursors read from them since the last flush. */
final class HostMemory {
    private static final int MAX_RANGES = 1 << 16;

    final Map<Long, BufferRange> ranges = new HashMap<>();
    private final Member self;
    private final Map<BufferRange, Cursor> cursors = new HashMap<>();

    /** Why writes were lost. They may have been any initiator's, so every later flush reports it. */
    private @Nullable YonderException writeFailure;

    /** This worker's copy of the number of bytes that a log has used. */
    static final class Cursor {
        long value;
    }

    HostMemory(Member self) {
        this.self = self;
    }

    long expose(BufferRange range) {
        long size = self.buffer(range.buffer()).byteSize();
        if (range.offset() < 0 || range.byteSize() < 0 || range.offset() > size - range.byteSize()) {
            throw new YonderException(ErrorCode.OUT_OF_BOUNDS, range + " exceeds its buffer of " + size + " bytes");
        }
        if (ranges.size() == MAX_RANGES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED, self + " exposes " + MAX_RANGES + " ranges, which is the limit");
        }
        long key;
        do {
            key = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
        } while (ranges.putIfAbsent(key, range) != null);
        return key;
    }

    void withdraw(long key) {
        BufferRange _ = range(key);
        flushQuietly();
        ranges.remove(key);
    }

    BufferRange range(long key) {
        BufferRange range = ranges.get(key);
        if (range == null) {
            throw new YonderException(ErrorCode.NOT_FOUND, self + " exposes no range with the key " + key);
        }
        return range;
    }

    /** Returns part of an exposed range. */
    BufferRange part(String what, long key, long offset, long length) {
        BufferRange range = range(key);
        if (offset < 0 || offset > range.byteSize() - length) {
            throw new YonderException(
                    ErrorCode.OUT_OF_BOUNDS,
                    "%s of %d bytes at offset %d exceeds the range of %d bytes with the key %d"
                            .formatted(what, length, offset, range.byteSize(), key));
        }
        return new BufferRange(range.buffer(), range.offset() + offset, length);
    }

    Cursor cursorAt(BufferRange location) {
        return cursors.computeIfAbsent(location, _ -> {
            long[] stored = new long[1];
            complete();
            self.buffer(location.buffer()).get(MemorySegment.ofArray(stored), location.offset());
            complete();
            Cursor cursor = new Cursor();
            cursor.value = stored[0];
            return cursor;
        });
    }

    /** The caller must not change the data afterwards. */
    void write(int buffer, long offset, MemorySegment data) {
        self.buffer(buffer).put(data, offset);
    }

    /** Makes the writes visible, then writes the cursors back, and clears the cached ones. */
    void flush() {
        try {
            complete();
            cursors.forEach((location, cursor) ->
                    write(location.buffer(), location.offset(), MemorySegment.ofArray(new long[] {cursor.value})));
            complete();
        } finally {
            cursors.clear();
        }
    }

    private void complete() {
        try {
            self.flush();
        } catch (YonderException e) {
            writeFailure = writeFailure == null ? e : writeFailure;
        }
        if (writeFailure != null) {
            throw writeFailure;
        }
    }

    /** If true, the next version of the plugin does not get the keys, so an update cannot hide the loss. */
    boolean hasLostWrites() {
        return writeFailure != null;
    }

    /** Flushes when there is no command to fail. */
    void flushQuietly() {
        try {
            flush();
        } catch (YonderException _) {
            // The next flush reports it.
        }
    }
}
