package dev.yonder.storage;

import dev.yonder.YonderException;
import dev.yonder.internal.EntryList;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Reads and writes to be submitted together. Nothing is checked until then. {@link Batch#submit} copies the list, so it can be
 * cleared and filled again, which allocates nothing. A cookie is any number by which the program knows an entry. Not thread-safe.
 */
@ProviderType
public interface Entries {
    /** Makes an empty list. */
    static Entries create() {
        return new EntryList();
    }

    /** Adds a read that fills a segment. */
    Entries read(StorageFile file, long fileOffset, MemorySegment destination, long cookie);

    /** Adds a read into part of a registered buffer. */
    Entries read(
            StorageFile file, long fileOffset, StorageBuffer destination, long bufferOffset, long length, long cookie);

    /** Adds a write of a whole segment. */
    Entries write(StorageFile file, long fileOffset, MemorySegment source, long cookie);

    /** Adds a write of part of a registered buffer. */
    Entries write(StorageFile file, long fileOffset, StorageBuffer source, long bufferOffset, long length, long cookie);

    /**
     * Gives the entry added last a deadline, counted from its submission. Past it, the entry is given up as {@link Batch#cancel}
     * would, with the status {@code TIMEOUT}.
     *
     * @throws YonderException {@code WRONG_STATE} if the list is empty
     */
    Entries within(Duration timeout);

    /** Returns how many entries it has. */
    int size();

    /** Empties it. */
    Entries clear();
}
