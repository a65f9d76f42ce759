package dev.yonder.services.handle;

import dev.yonder.handle.Functions;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One direction's functions by tag. Thread-safe.
 *
 * @param <F> the kind of function
 */
final class FunctionTable<F> {
    /** The place of the any-tag function, which no tag can name. */
    static final long ANY_TAG = Long.MIN_VALUE;

    private final Map<Long, Entry> entries = new ConcurrentHashMap<>();

    /** Compared by identity, so that a stale binding leaves a later one of the same function alone. */
    private final class Entry implements Functions.Binding {
        final long place;
        final F function;

        Entry(long place, F function) {
            this.place = place;
            this.function = function;
        }

        @Override
        public void close() {
            entries.remove(place, this);
        }
    }

    Functions.Binding bind(long place, F function) {
        Entry entry = new Entry(place, Objects.requireNonNull(function, "function"));
        entries.put(place, entry);
        return entry;
    }

    Optional<F> find(long tag) {
        return Optional.ofNullable(entries.get(tag))
                .or(() -> Optional.ofNullable(entries.get(ANY_TAG)))
                .map(entry -> entry.function);
    }

    void clear() {
        entries.clear();
    }
}
