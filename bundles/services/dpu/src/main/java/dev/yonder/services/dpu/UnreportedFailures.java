package dev.yonder.services.dpu;

import dev.yonder.YonderException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Tracks the failures that have not been reported to each {@link RunningCallback#caller()}. The set's lock guards it. */
final class UnreportedFailures {
    /** The most unreported causes that are kept. */
    private static final int MAX_CAUSES = 1024;

    /** The causes that have been reported to no caller, oldest first, and how many jobs each has failed. */
    private final Map<YonderException, Long> unreported = new LinkedHashMap<>();
    /** By caller and rank, the failure of a job that has not been reported to the caller that queued it. */
    private final Map<Object, Map<Integer, YonderException>> byCaller = new WeakHashMap<>();

    /** Records a failure that only its request and the close report. */
    void add(YonderException cause) {
        if (unreported.size() < MAX_CAUSES || unreported.containsKey(cause)) {
            unreported.merge(cause, 1L, Long::sum);
        }
    }

    /** Records a failure that is also reported when the job's caller next waits on the rank. */
    void add(YonderException cause, Object caller, int rank) {
        add(cause);
        byCaller.computeIfAbsent(caller, _ -> new HashMap<>()).putIfAbsent(rank, cause);
    }

    void markReported(YonderException cause, Object caller, int rank) {
        unreported.remove(cause);
        byCaller.computeIfPresent(caller, (_, ranks) -> {
            ranks.remove(rank, cause);
            return ranks.isEmpty() ? null : ranks;
        });
    }

    @Nullable
    YonderException unreportedTo(Object caller, int rank) {
        return byCaller.isEmpty()
                ? null
                : byCaller.getOrDefault(caller, Map.of()).get(rank);
    }

    /** Returns the exception that a close throws for the failures that were reported to nobody, or not to this caller. */
    Optional<YonderException> summary(Object caller) {
        Map<YonderException, Long> all = new LinkedHashMap<>(unreported);
        byCaller.getOrDefault(caller, Map.of()).values().forEach(cause -> all.putIfAbsent(cause, 1L));
        long jobs = all.values().stream().mapToLong(Long::longValue).sum();
        return all.keySet().stream().findFirst().map(first -> {
            YonderException loss = new YonderException(
                    first.code(),
                    "the DPU set was closed with %d job%s lost and not reported; the first: %s"
                            .formatted(jobs, jobs == 1 ? "" : "s", first.getMessage()));
            loss.initCause(first);
            return loss;
        });
    }
}
