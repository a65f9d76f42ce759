package dev.yonder.internal;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.storage.Entries;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Entries, in rows that are kept for the next use. */
public final class EntryList implements Entries {
    private final List<Entry> entries = new ArrayList<>();
    private int size;

    /** One entry. The storage service reads it; only this list writes it. */
    public static final class Entry {
        public boolean write;
        public @Nullable StorageFile file;
        public long fileOffset;
        /** A segment or a {@link StorageBuffer}. Like the file, it is null once the list has been cleared. */
        public @Nullable Object memory;

        public long memoryOffset;
        public long length;
        public long cookie;
        /** {@code Long.MAX_VALUE} if it has no deadline. */
        public long timeoutNs;
    }

    @Override
    public Entries read(StorageFile file, long fileOffset, MemorySegment destination, long cookie) {
        return add(false, file, fileOffset, destination, 0, destination.byteSize(), cookie);
    }

    @Override
    public Entries read(
            StorageFile file, long fileOffset, StorageBuffer destination, long bufferOffset, long length, long cookie) {
        return add(false, file, fileOffset, destination, bufferOffset, length, cookie);
    }

    @Override
    public Entries write(StorageFile file, long fileOffset, MemorySegment source, long cookie) {
        return add(true, file, fileOffset, source, 0, source.byteSize(), cookie);
    }

    @Override
    public Entries write(
            StorageFile file, long fileOffset, StorageBuffer source, long bufferOffset, long length, long cookie) {
        return add(true, file, fileOffset, source, bufferOffset, length, cookie);
    }

    @Override
    public Entries within(Duration timeout) {
        if (size == 0) {
            throw new YonderException(ErrorCode.WRONG_STATE, "a deadline follows its entry, but the list is empty");
        }
        entries.get(size - 1).timeoutNs = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
        return this;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public Entries clear() {
        while (size > 0) {
            Entry entry = entries.get(--size);
            entry.file = null;
            entry.memory = null;
        }
        return this;
    }

    /** Returns a row, which is valid until the list is cleared. */
    public Entry get(int index) {
        return entries.get(Objects.checkIndex(index, size));
    }

    private Entries add(
            boolean write,
            StorageFile file,
            long fileOffset,
            Object memory,
            long memoryOffset,
            long length,
            long cookie) {
        Objects.requireNonNull(file, "file");
        Objects.requireNonNull(memory, "buffer");
        if (size == entries.size()) {
            entries.add(new Entry());
        }
        Entry entry = entries.get(size++);
        entry.write = write;
        entry.file = file;
        entry.fileOffset = fileOffset;
        entry.memory = memory;
        entry.memoryOffset = memoryOffset;
        entry.length = length;
        entry.cookie = cookie;
        entry.timeoutNs = Long.MAX_VALUE;
        return this;
    }
}
