package dev.yonder.storage;

import dev.yonder.internal.EventList;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A reusable list of events, for loops that must not allocate. Each {@code awaitEvents}
 * replaces its content. The accessors are those of {@link Event}. Not thread-safe.
 */
@ProviderType
public interface Events {
    /** {@return a new, empty list} */
    static Events create() {
        return new EventList();
    }

    /** {@return how many it holds} */
    int size();

    /**
     * {@return one's cookie}
     *
     * @param index from 0 to below {@link #size()}
     */
    long cookie(int index);

    /**
     * {@return one's status}
     *
     * @param index from 0 to below {@link #size()}
     */
    Status status(int index);

    /**
     * {@return how many bytes one moved}
     *
     * @param index from 0 to below {@link #size()}
     */
    long bytes(int index);

    /**
     * {@return one's Linux error number, or 0}
     *
     * @param index from 0 to below {@link #size()}
     */
    int errno(int index);

    /**
     * {@return why one is not complete, or an empty text}
     *
     * @param index from 0 to below {@link #size()}
     */
    String reason(int index);

    /**
     * {@return a copy of one}
     *
     * @param index from 0 to below {@link #size()}
     */
    default Event get(int index) {
        return new Event(cookie(index), status(index), bytes(index), errno(index), reason(index));
    }
}
