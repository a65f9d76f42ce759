package dev.yonder.spi.storage;

import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * One entry, as a series of steps that are each one read or write call. A backend runs
 *
 * <pre>{@code
 * while (job.next()) {
 *     job.done(perform(job));
 * }
 * completion.succeed(0); }</pre>
 *
 * on any thread, one at a time. The job keeps its own outcome. Between two steps it may be handed back, and another
 * backend continues it. The accessors describe the step that {@link #next()} prepared; its file and memory belong to
 * the service, and stay valid until {@code next} is false. A job that cannot be handed back must be run until then,
 * even after its runner has closed or has failed it with {@code OUTCOME_UNKNOWN}: its event waits for that.
 */
@ProviderType
public non-sealed interface FileJob extends StorageJob {
    /**
     * {@return whether there is a step to perform} Prepares one, unless one is prepared. False if the entry has ended,
     * for whatever reason.
     */
    boolean next();

    /**
     * Takes a step's result: its bytes, which may be fewer than asked for, or minus its {@code errno}. After {@code
     * EAGAIN}, {@code EINTR} or {@code ECANCELED} the step comes again, unless the entry has been canceled or has timed
     * out.
     *
     * @param result the bytes moved, or minus the {@code errno}
     */
    void done(long result);

    /** {@return whether it writes the file} */
    boolean isWrite();

    /** {@return the file} Steps of one entry may use different descriptors of it. */
    OpenFile file();

    /** {@return where in the file it starts: never negative} */
    long fileOffset();

    /** {@return where in memory it starts} */
    long address();

    /** {@return its length: from 1 byte to 16 MiB} */
    int length();

    /** {@return the registered memory that the address lies in; null for other memory, which is the host's} */
    @Nullable
    RegisteredMemory memory();
}
