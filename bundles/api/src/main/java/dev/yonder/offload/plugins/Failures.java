package dev.yonder.offload.plugins;

import dev.yonder.YonderException;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A client's failed commands. Each thread's next flush throws a failure, until every thread with a request in that command has
 * been told, or has ended and some flush has reported it. Guarded by the caller, except {@link #mark()}.
 */
final class Failures {
    private static final Comparator<Failure> OLDEST_FIRST = Comparator.comparingLong(Failure::number);

    /** What each thread has lost since it was last told. */
    private final Map<Thread, Owed> owed = new HashMap<>();

    /** How many failures there had been when each thread was last told. */
    private final Map<Thread, Long> told = new WeakHashMap<>();

    private long count;

    /** How many failures there had been when any thread was last told. */
    private long reported;

    /** The oldest unreported failure of a thread that has ended, which stands for them all. */
    private @Nullable Failure orphan;

    /** The newest of those that a flush last settled. */
    private volatile @Nullable Failure settled;

    record Failure(long number, YonderException cause) {
        void rethrow() { throw new YonderException(cause.code(), String.valueOf(cause.getMessage()));
        }
    }

    /** A thread's first failure, and a recent one that no flush separates from its last. */
    private record Owed(Failure first, Failure recent) {}

    void add(YonderException cause, Collection<Thread> requesters) {
        Failure failure = new Failure(++count, cause);
        for (Thread thread : requesters) {
            owed.merge(
                    thread,
                    new Owed(failure, failure),
                    (earlier, _) -> earlier.recent.number > reported ? earlier : new Owed(earlier.first, failure));
        }
        forgetEndedThreads();
    }

    private void forgetEndedThreads() {
        for (Iterator<Map.Entry<Thread, Owed>> all = owed.entrySet().iterator(); all.hasNext(); ) {
            Map.Entry<Thread, Owed> entry = all.next();
            if (!entry.getKey().isAlive()) {
                Failure left = entry.getValue().recent;
                if (left.number > reported && (orphan == null || left.number < orphan.number)) {
                    orphan = left;
                }
                all.remove();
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
        Optional<Failure> first = Stream.concat(unsettled(), Stream.ofNullable(settled == mark ? null : settled))
                .filter(failure -> failure.number > known)
                .min(OLDEST_FIRST);
        Stream.concat(Stream.ofNullable(owed.remove(caller)).map(Owed::recent), Stream.ofNullable(orphan))
                .max(OLDEST_FIRST)
                .ifPresent(failure -> settled = failure);
        orphan = null;
        told.put(caller, count);
        reported = count;
        return first;
    }

    /** Returns the oldest failure that is still to be thrown. */
    Optional<Failure> oldest() {
        return unsettled().min(OLDEST_FIRST);
    }

    private Stream<Failure> unsettled() {
        forgetEndedThreads();
        return Stream.concat(
                owed.values().stream().flatMap(lost -> Stream.of(lost.first, lost.recent)), Stream.ofNullable(orphan));
    }
}
