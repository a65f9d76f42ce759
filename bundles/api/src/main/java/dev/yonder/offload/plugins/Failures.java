package dev.yonder.offload.plugins;

import dev.yonder.YonderException;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A client's failed commands. A failure stays until each thread with a request in that command has been told, and until then
 * any other thread is told once too. Guarded by the caller, except {@link #mark()}.
 */
final class Failures {
    private static final Comparator<Failure> OLDEST_FIRST = Comparator.comparingLong(Failure::number);

    /** Each thread's first failure since it was last told. */
    private final Map<Thread, Failure> owed = new HashMap<>();

    /** How many failures there had been when each thread was last told. */
    private final Map<Thread, Long> told = new WeakHashMap<>();

    private long count;

    /** The newest of those of threads that have ended, which stands for them all. */
    private @Nullable Failure orphan;

    /** The last that was told to a thread whose own it was. */
    private volatile @Nullable Failure settled;

    record Failure(long number, YonderException cause) {
        YonderException exception() {
            return new YonderException(cause.code(), String.valueOf(cause.getMessage()));
        }
    }

    void add(YonderException cause, Collection<Thread> requesters) {
        Failure failure = new Failure(++count, cause);
        requesters.forEach(thread -> owed.putIfAbsent(thread, failure));
        for (Thread thread : List.copyOf(owed.keySet())) {
            Failure left = thread.isAlive() ? null : owed.remove(thread);
            if (left != null && (orphan == null || left.number > orphan.number)) {
                orphan = left;
            }
        }
    }

    /** Any thread, as its flush begins: returns what {@link #tell} needs to know which failures were settled meanwhile. */
    @Nullable
    Failure mark() {
        return settled;
    }

    /** Returns the oldest failure that the calling thread has not been told, and counts it as told of all. */
    @SuppressWarnings("ReferenceEquality")
    Optional<Failure> tell(@Nullable Failure mark) {
        if (count == 0) {
            return Optional.empty();
        }
        Thread caller = Thread.currentThread();
        long known = told.getOrDefault(caller, 0L);
        told.put(caller, count);
        Optional<Failure> first = Stream.concat(unsettled(), Stream.ofNullable(settled == mark ? null : settled))
                .filter(failure -> failure.number > known)
                .min(OLDEST_FIRST);
        Failure own = owed.remove(caller);
        if (own != null) {
            settled = own;
        }
        return first;
    }

    /** Returns the oldest failure that one of its requesters has not been told. */
    Optional<Failure> oldest() {
        return unsettled().min(OLDEST_FIRST);
    }

    private Stream<Failure> unsettled() {
        return Stream.concat(owed.values().stream(), Stream.ofNullable(orphan));
    }
}
