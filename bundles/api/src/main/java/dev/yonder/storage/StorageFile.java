package dev.yonder.storage;

import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.internal.Factories;
import dev.yonder.internal.StorageFactory;
import java.lang.foreign.MemorySegment;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/**
 * An open file, registered with whichever backend serves it. Local to a rank, and thread-safe. It may also be a device or a
 * pipe; a pipe ignores offsets, so it should have one read or write at a time.
 *
 * <p>A single read or write is an entry without a {@link Batch}, and treats memory as one does. A read gives its count, which
 * is short only at the end of the file. A write moves all its bytes. Bad arguments throw at the call ({@code
 * INVALID_ARGUMENT}, {@code OUT_OF_BOUNDS}, {@code CLOSED}); a later failure, such as {@code IO_FAILED}, goes to the request.
 */
@ProviderType
public interface StorageFile extends AutoCloseable {
    /**
     * Opens a file; with no option, for reading.
     *
     * @param options {@code READ}, {@code WRITE}, {@code CREATE}, {@code CREATE_NEW}, {@code TRUNCATE_EXISTING}, {@code SPARSE},
     *     {@code SYNC}, {@code DSYNC} and {@code NOFOLLOW_LINKS}, as a file channel takes them, and {@link FileOption#DIRECT}
     * @throws dev.yonder.YonderException {@code IO_FAILED} with the system's reason; {@code UNSUPPORTED} for another option
     */
    static StorageFile open(Yonder yonder, Path path, OpenOption... options) {
        return Factories.of(yonder).factory(StorageFactory.class).open(yonder, path, List.of(options));
    }

    /** Returns the path that it was opened by. */
    Path path();

    /** Says whether direct I/O was asked for, and the file has it. */
    boolean isDirect();

    /** Returns its size now; 0 for what has none, such as a pipe. */
    long byteSize();

    /** Cuts it, or extends it with zeros. */
    void setByteSize(long byteSize);

    /** Returns once the writes that have ended are on the device. */
    void force();

    /** Starts a read that fills a segment. */
    Request<Long> readAsync(long fileOffset, MemorySegment destination);

    /** Starts a read into part of a registered buffer. */
    Request<Long> readAsync(long fileOffset, StorageBuffer destination, long bufferOffset, long length);

    /** Starts a write of a whole segment. */
    Request<Long> writeAsync(long fileOffset, MemorySegment source);

    /** Starts a write of part of a registered buffer. */
    Request<Long> writeAsync(long fileOffset, StorageBuffer source, long bufferOffset, long length);

    /** Reads into a segment, and waits as {@link Request#await()} does. */
    default long read(long fileOffset, MemorySegment destination) {
        return readAsync(fileOffset, destination).await();
    }

    /** Reads into part of a registered buffer, and waits as {@link Request#await()} does. */
    default long read(long fileOffset, StorageBuffer destination, long bufferOffset, long length) {
        return readAsync(fileOffset, destination, bufferOffset, length).await();
    }

    /** Writes a whole segment, and waits as {@link Request#await()} does. */
    default void write(long fileOffset, MemorySegment source) {
        writeAsync(fileOffset, source).await();
    }

    /** Writes part of a registered buffer, and waits as {@link Request#await()} does. */
    default void write(long fileOffset, StorageBuffer source, long bufferOffset, long length) {
        writeAsync(fileOffset, source, bufferOffset, length).await();
    }

    /**
     * Refuses new entries, waits for the accepted ones, and closes it. Those of a pipe, which might never end, are canceled. A
     * second call does nothing.
     */
    @Override
    void close();
}
