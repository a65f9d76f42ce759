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
import org.osgi.annotation.versioning.ProviderType;

/** Entries, in rows that are kept for the next use. */
public final class EntryList implements Entries {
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

    /** The storage service's view of the entries. */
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
