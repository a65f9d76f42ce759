package dev.yonder.storage;

import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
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
     * {@return a newly opened file; with no option, it is open for reading}
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param path in the default file system
     * @param options {@code READ}, {@code WRITE}, {@code CREATE}, {@code CREATE_NEW}, {@code TRUNCATE_EXISTING},
     *     {@code SPARSE}, {@code SYNC}, {@code DSYNC} and {@code NOFOLLOW_LINKS}, as a file channel takes them, and
     *     {@link FileOption#DIRECT}
     * @throws YonderException {@code IO_FAILED} with the system's reason; {@code UNSUPPORTED} for another
     *     option
     */
    static StorageFile open(Yonder yonder, Path path, OpenOption... options) {
        return Factories.of(yonder).factory(StorageFactory.class).open(yonder, path, List.of(options));
    }

    /** {@return the path that it was opened by} */
    Path path();

    /** {@return whether direct I/O was asked for, and the file has it} */
    boolean isDirect();

    /** {@return its size now; 0 for what has none, such as a pipe} */
    long byteSize();

    /**
     * Cuts it, or extends it with zeros.
     *
     * @param byteSize its new size
     * @throws YonderException {@code INVALID_ARGUMENT} for a negative size, or unless it is open for writing;
     *     {@code IO_FAILED}
     */
    void setByteSize(long byteSize);

    /**
     * Returns once the writes that have ended are on the device.
     *
     * @throws YonderException {@code IO_FAILED} with the system's reason. Writes may then have been lost, so every later
     *     {@code force} and the close throw too. It also throws the failure of a {@code writeAsync} that nobody has waited for.
     */
    void force();

    /**
     * Starts a read that fills a segment.
     *
     * @param fileOffset bytes from the start of the file
     * @param destination not to be read until the read has ended
     * @return the request for the number of bytes read
     */
    Request<Long> readAsync(long fileOffset, MemorySegment destination);

    /**
     * Starts a read into part of a registered buffer.
     *
     * @param fileOffset bytes from the start of the file
     * @param destination not to be read until the read has ended
     * @param bufferOffset bytes from the start of the buffer
     * @param length in bytes
     * @return the request for the number of bytes read
     */
    Request<Long> readAsync(long fileOffset, StorageBuffer destination, long bufferOffset, long length);

    /**
     * Starts a write of a whole segment.
     *
     * @param fileOffset bytes from the start of the file
     * @param source to be left alone until the write has ended
     * @return the request for the number of bytes written
     */
    Request<Long> writeAsync(long fileOffset, MemorySegment source);

    /**
     * Starts a write of part of a registered buffer.
     *
     * @param fileOffset bytes from the start of the file
     * @param source to be left alone until the write has ended
     * @param bufferOffset bytes from the start of the buffer
     * @param length in bytes
     * @return the request for the number of bytes written
     */
    Request<Long> writeAsync(long fileOffset, StorageBuffer source, long bufferOffset, long length);

    /**
     * Reads into a segment, and waits as {@link Request#await()} does.
     *
     * @param fileOffset bytes from the start of the file
     * @param destination not to be read until the read has ended
     * @return the number of bytes read
     */
    default long read(long fileOffset, MemorySegment destination) {
        return readAsync(fileOffset, destination).await();
    }

    /**
     * Reads into part of a registered buffer, and waits as {@link Request#await()} does.
     *
     * @param fileOffset bytes from the start of the file
     * @param destination not to be read until the read has ended
     * @param bufferOffset bytes from the start of the buffer
     * @param length in bytes
     * @return the number of bytes read
     */
    default long read(long fileOffset, StorageBuffer destination, long bufferOffset, long length) {
        return readAsync(fileOffset, destination, bufferOffset, length).await();
    }

    /**
     * Writes a whole segment, and waits as {@link Request#await()} does.
     *
     * @param fileOffset bytes from the start of the file
     * @param source to be left alone until the write has ended
     */
    default void write(long fileOffset, MemorySegment source) {
        writeAsync(fileOffset, source).await();
    }

    /**
     * Writes part of a registered buffer, and waits as {@link Request#await()} does.
     *
     * @param fileOffset bytes from the start of the file
     * @param source to be left alone until the write has ended
     * @param bufferOffset bytes from the start of the buffer
     * @param length in bytes
     */
    default void write(long fileOffset, StorageBuffer source, long bufferOffset, long length) {
        writeAsync(fileOffset, source, bufferOffset, length).await();
    }

    /**
     * Refuses new entries, waits for the accepted ones, and closes it. Those of a pipe are treated as by
     * {@link Batch#close()}. Only {@link #force()} makes sure that the writes are on the device. A call that overlaps this one
     * waits for it and ends as it does. A later call does nothing.
     *
     * @throws YonderException {@code IO_FAILED} if the system reports that writes were lost, as a network file system does when
     *     it is full; or the failure of a {@code writeAsync} that nobody has waited for or taken a future of. The file is closed
     *     all the same.
     */
    @Override
    void close();
}
