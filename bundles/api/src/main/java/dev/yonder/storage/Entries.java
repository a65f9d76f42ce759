package dev.yonder.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Reads and writes to be submitted together. Nothing is checked until then. {@link Batch#submit} copies the list, so it can be
 * cleared and filled again, which allocates nothing. A cookie is any number by which the program knows an entry. Not thread-safe.
 */
public final class Entries {
    private final List<Entry> entries = new ArrayList<>();
    private int size;

    private static final class Entry {
        boolean write;

        @Nullable
        StorageFile file;

        long fileOffset;

        @Nullable
        Object memory;

        long memoryOffset;
        long length;
        long cookie;
        long timeoutNs;
    }

    /** Makes an empty list. */
    public Entries() {}

    /** Adds a read that fills a segment. */
    public Entries read(StorageFile file, long fileOffset, MemorySegment destination, long cookie) {
        return add(false, file, fileOffset, destination, 0, destination.byteSize(), cookie);
    }

    /** Adds a read into part of a registered buffer. */
    public Entries read(
            StorageFile file, long fileOffset, StorageBuffer destination, long bufferOffset, long length, long cookie) {
        return add(false, file, fileOffset, destination, bufferOffset, length, cookie);
    }

    /** Adds a write of a whole segment. */
    public Entries write(StorageFile file, long fileOffset, MemorySegment source, long cookie) {
        return add(true, file, fileOffset, source, 0, source.byteSize(), cookie);
    }

    /** Adds a write of part of a registered buffer. */
    public Entries write(
            StorageFile file, long fileOffset, StorageBuffer source, long bufferOffset, long length, long cookie) {
        return add(true, file, fileOffset, source, bufferOffset, length, cookie);
    }

    /**
     * Gives the entry added last a deadline, counted from its submission. Past it, the entry is given up as {@link Batch#cancel}
     * would, with the status {@code TIMEOUT}.
     *
     * @throws YonderException {@code WRONG_STATE} if the list is empty
     */
    public Entries within(Duration timeout) {
        if (size == 0) {
            throw new YonderException(ErrorCode.WRONG_STATE, "a deadline follows its entry, but the list is empty");
        }
        entries.get(size - 1).timeoutNs = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
        return this;
    }

    /** Returns how many entries it has. */
    public int size() {
        return size;
    }

    /** Empties it. */
    public Entries clear() {
        while (size > 0) {
            Entry entry = entries.get(--size);
            entry.file = null;
            entry.memory = null;
        }
        return this;
    }

    /** Shows one entry to a reader. */
    public void show(int index, Reader reader) {
        Entry entry = entries.get(Objects.checkIndex(index, size));
        reader.take(
                entry.write,
                Objects.requireNonNull(entry.file),
                entry.fileOffset,
                Objects.requireNonNull(entry.memory),
                entry.memoryOffset,
                entry.length,
                entry.cookie,
                entry.timeoutNs);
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

    /** Implemented by the storage service. Programs do not use it. */
    @ProviderType
    public interface Reader {
        /** Takes an entry. The memory is a segment or a {@link StorageBuffer}, and no deadline is {@code Long.MAX_VALUE}. */
        void take(
                boolean write,
                StorageFile file,
                long fileOffset,
                Object memory,
                long memoryOffset,
                long length,
                long cookie,
                long timeoutNs);
    }
}
