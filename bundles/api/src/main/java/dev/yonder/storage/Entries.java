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
    /** {@return a new, empty list} */
    static Entries create() {
        return new EntryList();
    }

    /**
     * Adds a read that fills a segment.
     *
     * @param file open for that
     * @param fileOffset bytes from the start of the file
     * @param destination not to be read until the entry's event
     * @param cookie comes back in the event
     * @return this list
     */
    Entries read(StorageFile file, long fileOffset, MemorySegment destination, long cookie);

    /**
     * Adds a read into part of a registered buffer.
     *
     * @param file open for that
     * @param fileOffset bytes from the start of the file
     * @param destination not to be read until the entry's event
     * @param bufferOffset bytes from the start of the buffer
     * @param length in bytes
     * @param cookie comes back in the event
     * @return this list
     */
    Entries read(
            StorageFile file, long fileOffset, StorageBuffer destination, long bufferOffset, long length, long cookie);

    /**
     * Adds a write of a whole segment.
     *
     * @param file open for that
     * @param fileOffset bytes from the start of the file
     * @param source to be left alone until the entry's event
     * @param cookie comes back in the event
     * @return this list
     */
    Entries write(StorageFile file, long fileOffset, MemorySegment source, long cookie);

    /**
     * Adds a write of part of a registered buffer.
     *
     * @param file open for that
     * @param fileOffset bytes from the start of the file
     * @param source to be left alone until the entry's event
     * @param bufferOffset bytes from the start of the buffer
     * @param length in bytes
     * @param cookie comes back in the event
     * @return this list
     */
    Entries write(StorageFile file, long fileOffset, StorageBuffer source, long bufferOffset, long length, long cookie);

    /**
     * Gives the entry added last a deadline, counted from its submission. Past it, the entry is canceled as {@link
     * Batch#cancel} would, with the status {@code TIMEOUT}.
     *
     * @param timeout zero or less is past at once
     * @return this list
     * @throws YonderException {@code WRONG_STATE} if the list is empty
     */
    Entries within(Duration timeout);

    /** {@return how many entries it has} */
    int size();

    /**
     * Empties it.
     *
     * @return this list
     */
    Entries clear();
}
