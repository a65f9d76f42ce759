package dev.yonder.services.dpu;

import dev.yonder.YonderException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Who has yet to hear of a set's failed jobs. A caller is what {@link RunningCallback#caller()} gives. Under the set's lock.
 */
final class UnreportedFailures {
    /** A program that has ignored so many causes is not told of more. */
    private static final int KEPT = 1024;

    /** The causes that nobody has heard of, oldest first, and how many jobs each has cost. */
    private final Map<YonderException, Long> unseen = new LinkedHashMap<>();
    /** By caller and rank: what cost a job of that caller, who has not heard of it, whoever else has. */
    private final Map<Object, Map<Integer, YonderException>> untold = new WeakHashMap<>();

    /** Notes a failure that only its request and the close tell of. */
    void add(YonderException cause) {
        if (unseen.size() < KEPT || unseen.containsKey(cause)) {
            unseen.merge(cause, 1L, Long::sum);
        }
    }

    /** Notes a failure that the job's caller must also hear of when it next waits on the rank. */
    void add(YonderException cause, Object caller, int rank) {
        add(cause);
        untold.computeIfAbsent(caller, _ -> new HashMap<>()).putIfAbsent(rank, cause);
    }

    void told(YonderException cause, Object caller, int rank) {
        unseen.remove(cause);
        untold.computeIfPresent(caller, (_, ranks) -> {
            ranks.remove(rank, cause);
            return ranks.isEmpty() ? null : ranks;
        });
    }

    @Nullable
    YonderException untold(Object caller, int rank) {
        return untold.isEmpty() ? null : untold.getOrDefault(caller, Map.of()).get(rank);
    }

    /** For a close: names what nobody has heard of, and what this caller has not. */
    Optional<YonderException> summary(Object caller) {
        Map<YonderException, Long> all = new LinkedHashMap<>(unseen);
        untold.getOrDefault(caller, Map.of()).values().forEach(cause -> all.putIfAbsent(cause, 1L));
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
