package dev.yonder.offload.plugins;

import dev.yonder.YonderException;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A client's failed commands. A failure is thrown by each thread's next flush until it is settled. It is settled when
 * it has been reported to every live thread with a request in that command, and at least once. Guarded by the caller,
 * except {@link #mark()}.
 */
final class FailureTracker {
    private static final Comparator<Failure> OLDEST_FIRST = Comparator.comparingLong(Failure::number);

    /** The failures of each thread's own requests since the last report to that thread. */
    private final Map<Thread, Unreported> unreportedByThread = new HashMap<>();

    /** How many failures there had been at the last report to each thread. */
    private final Map<Thread, Long> countAtLastReport = new WeakHashMap<>();

    private long count;

    /** How many failures there had been at the last report to any thread. */
    private long reported;

    /** The oldest unreported failure of a thread that has ended, which represents all such failures. */
    private @Nullable Failure ofEndedThread;

    /** The newest of those that a flush last settled. */
    private volatile @Nullable Failure settled;

    record Failure(long number, YonderException cause) {
        void rethrow() {
            throw new YonderException(cause.code(), String.valueOf(cause.getMessage()));
        }
    }

    /** A thread's first failure, and a recent one that no flush separates from its last. */
    private record Unreported(Failure first, Failure recent) {}

    void add(YonderException cause, Collection<Thread> requesters) {
        Failure failure = new Failure(++count, cause);
        for (Thread thread : requesters) {
            unreportedByThread.merge(
                    thread,
                    new Unreported(failure, failure),
                    (earlier, _) ->
                            earlier.recent.number > reported ? earlier : new Unreported(earlier.first, failure));
        }
        forgetEndedThreads();
    }

    private void forgetEndedThreads() {
        unreportedByThread.entrySet().removeIf(entry -> {
            boolean ended = !entry.getKey().isAlive();
            Failure left = entry.getValue().recent;
            if (ended && left.number > reported && (ofEndedThread == null || left.number < ofEndedThread.number)) {
                ofEndedThread = left;
            }
            return ended;
        });
    }

    /**
     * Called without the lock when a flush begins. Returns what {@link #reportToCaller} needs to know which failures
     * were settled meanwhile.
     */
    @Nullable
    Failure mark() {
        return settled;
    }

    /** Returns the oldest failure that has not been reported to the calling thread, and marks all as reported to it. */
    @SuppressWarnings("ReferenceEquality")
    Optional<Failure> reportToCaller(@Nullable Failure mark) {
        if (count == 0) {
            return Optional.empty();
        }
        Thread caller = Thread.currentThread();
        long known = countAtLastReport.getOrDefault(caller, 0L);
        Optional<Failure> first = Stream.concat(unsettled(), Stream.ofNullable(settled == mark ? null : settled))
                .filter(failure -> failure.number > known)
                .min(OLDEST_FIRST);
        Stream.concat(
                        Stream.ofNullable(unreportedByThread.remove(caller)).map(Unreported::recent),
                        Stream.ofNullable(ofEndedThread))
                .max(OLDEST_FIRST)
                .ifPresent(failure -> settled = failure);
        ofEndedThread = null;
        countAtLastReport.put(caller, count);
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
                unreportedByThread.values().stream().flatMap(lost -> Stream.of(lost.first, lost.recent)),
                Stream.ofNullable(ofEndedThread));
    }
}
