package dev.yonder.storage;

import dev.yonder.internal.EventList;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A reusable list of events, for loops that must not allocate. Each {@code awaitEvents}
 * replaces its content. The accessors are those of {@link Event}. Not thread-safe.
 */
@ProviderType
public interface Events {
    /** Makes an empty list. */
    static Events create() {
        return new EventList();
    }

    /** Returns how many it holds. */
    int size();

    /** Returns one's cookie. */
    long cookie(int index);

    /** Returns one's status. */
    Status status(int index);

    /** Returns how many bytes one moved. */
    long bytes(int index);

    /** Returns one's Linux error number, or 0. */
    int errno(int index);

    /** Returns why one is not complete, or an empty text. */
    String reason(int index);

    /** Returns a copy of one. */
    default Event get(int index) {
        return new Event(cookie(index), status(index), bytes(index), errno(index), reason(index));
    }
}
