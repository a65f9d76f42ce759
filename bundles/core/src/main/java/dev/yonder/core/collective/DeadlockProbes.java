package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.core.collective.Probe.Hop;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.route.Port;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the cycle of waits that no message shows: an exception has taken one rank into a close or a shrink, while the others
 * wait for it in another window or communicator.
 *
 * <p>Such a call sends a probe to the rank that it waits for. If the thread that last used that context there is itself
 * waiting, the probe goes on to whom it waits for. After a failure it may also follow another thread's wait. A probe that comes home twice by the same waits has found a cycle.
 *
 * <p>Another thread could still make one of the missing calls, so a cycle is a guess. It is broken at once only if a rank's
 * failure led to the call, or if the last wait is for something that a closing context can no longer give. Any other must
 * first stand for {@code core.timeout}.
 */
final class DeadlockProbes implements Port {
    /** How long a wait lasts before it is made known here, and between its probes. */
    static final long PERIOD_NS = 250_000_000;

    private static final Logger LOG = LoggerFactory.getLogger(DeadlockProbes.class);

    private final Contexts contexts;
    private final Duration timeout;
    private final Set<Wait> waits = ConcurrentHashMap.newKeySet();

    DeadlockProbes(Contexts contexts, Duration timeout) {
        this.contexts = contexts;
        this.timeout = timeout;
    }

    private record Cycle(List<Hop> path, long sinceNs) {}

    /** One thread's wait for other ranks. */
    final class Wait implements AutoCloseable {
        private final Thread thread = Thread.currentThread();
        private final Context context;
        private final Purpose purpose;
        private final String name;
        private final Function<IntPredicate, IntStream> awaited;
        private long id;
        private long periods;
        private boolean warned;
        // Written under the role.
        private volatile Map<Integer, Fault> givenUp = Map.of();
        private volatile @Nullable String suspicion;
        /** By the first rank after this one. */
        private final Map<Integer, Cycle> cycles = new HashMap<>();

        private Wait(Context context, Purpose purpose, String name, Function<IntPredicate, IntStream> awaited) {
            this.context = context;
            this.purpose = purpose;
            this.name = name;
            this.awaited = awaited;
        }

        /** Says that the wait has lasted another period. */
        void prolong() {
            if (id == 0) {
                id = contexts.roster.newId();
                waits.add(this);
            }
            if (sendsProbes()) {
                Probe.Reach reach = failure() == null
                        ? Probe.Reach.USERS
                        : ++periods * PERIOD_NS < timeout.toNanos()
                                ? Probe.Reach.LIKELY_THREADS
                                : Probe.Reach.ALL_THREADS;
                peers().forEach(peer -> forward(new Probe(reach, List.of()), peer));
            }
            if (suspicion != null && !warned) {
                warned = true;
                LOG.warn("{}. Unless another thread ends that, both fail after core.timeout", suspicion);
            }
        }

        boolean hasGivenUp(int peer) {
            return givenUp.containsKey(peer);
        }

        @Nullable
        Fault whyGivenUp() {
            return givenUp.values().stream().findAny().orElse(null);
        }

        private IntStream peers() {
            return awaited.apply(this::hasGivenUp);
        }

        private boolean sendsProbes() {
            return purpose == Purpose.MEMBER_IN_CLOSE
                    ? failure() != null
                    : context.id != Contexts.LEAVE_ID && (purpose == Purpose.ENDING || purpose.awaitsSurvivors());
        }

        /** Returns the failure that has led to this wait, or null. */
        private @Nullable Fault failure() {
            Fault failure = purpose.awaitsSurvivors() ? context.failure() : null;
            return failure != null ? failure : contexts.roster.unhandledFailure();
        }

        private void forward(Probe probe, int peer) {
            Hop own = new Hop(id, contexts.roster.rank(), context.id, context.sequence, purpose);
            contexts.messenger.note(
                    peer, Port.PROBE, context.id, probe.through(own).encode());
        }

        private boolean awaits(int worldRank) {
            return peers().anyMatch(peer -> peer == worldRank);
        }

        private void onReturn(List<Hop> path) {
            int next = path.get(1 % path.size()).worldRank();
            Cycle cycle = cycles.get(next);
            if (cycle == null || !cycle.path.equals(path)) {
                cycles.put(next, new Cycle(path, System.nanoTime()));
                return;
            }
            Hop last = path.getLast();
            String text = "rank %d is in %s, while rank %d waits for it in another call"
                    .formatted(contexts.roster.rank(), name, last.worldRank());
            Fault failure = failure();
            if (failure != null) {
                breakCycle(path, next, failure);
            } else if (context.closing
                    && last.contextId() == context.id
                    && last.purpose().awaitsMember()) {
                breakCycle(List.of(path.getFirst(), last), next, new Fault(ErrorCode.COLLECTIVE_MISMATCH, text));
            } else if (System.nanoTime() - cycle.sinceNs >= timeout.toNanos()) {
                breakCycle(path, next, new Fault(ErrorCode.COLLECTIVE_MISMATCH, text + ", and has for core.timeout"));
            } else {
                suspicion = text;
            }
        }

        /** Breaks the context of each wait that this can end. If there is none, a close stops waiting for the next rank. */
        private void breakCycle(List<Hop> path, int next, Fault fault) {
            List<Hop> breakable = path.stream()
                    .filter(hop -> !hop.purpose().awaitsSurvivors())
                    .toList();
            for (Hop hop : breakable) {
                contexts.breakages.tell(hop.worldRank(), hop.contextId(), new Breakage(hop.sequence(), fault));
            }
            if (breakable.isEmpty() && purpose == Purpose.SURVIVORS_IN_CLOSE) {
                Map<Integer, Fault> more = new HashMap<>(givenUp);
                more.put(next, fault);
                givenUp = more;
            }
        }

        @Override
        public void close() {
            if (id != 0) {
                waits.remove(this);
            }
        }
    }

    /**
     * Describes the calling thread's wait.
     *
     * @param awaited gives the world ranks that it still waits for, given those that it has given up. Called on any thread
     */
    Wait newWait(Context context, Purpose purpose, String name, Function<IntPredicate, IntStream> awaited) {
        return new Wait(context, purpose, name, awaited);
    }

    @Override
    public void receive(int source, long contextId, byte[] body) {
        Probe probe = Probe.decode(body);
        Hop first = probe.path().getFirst();
        Wait wait = waitToFollow(probe, contexts.find(contextId));
        if (wait == null) {
            return;
        }
        if (first.waitId() == wait.id) {
            wait.onReturn(probe.path());
        } else if (probe.path().stream().noneMatch(hop -> hop.waitId() == wait.id)) {
            // One peer only, so that probes do not multiply: the way home if there is one.
            (wait.awaits(first.worldRank())
                            ? IntStream.of(first.worldRank())
                            : wait.peers().limit(1))
                    .forEach(peer -> wait.forward(probe, peer));
        }
    }

    /** Returns the wait that keeps this rank from its next call on a context, or null. */
    private @Nullable Wait waitToFollow(Probe probe, @Nullable Context context) {
        Thread user = context == null ? null : context.user.get();
        boolean unused = user == null || !user.isAlive();
        boolean anyThread =
                switch (probe.reach()) {
                    case USERS -> false;
                    case LIKELY_THREADS -> unused || probe.path().size() == 1;
                    case ALL_THREADS -> true;
                };
        Hop first = probe.path().getFirst();
        // A context that no live thread uses would have been used by the one that is closing.
        return waits.stream()
                .filter(wait -> wait.thread == user || anyThread || (unused && wait.sendsProbes()))
                .filter(wait -> wait.peers().findAny().isPresent())
                .min(Comparator.<Wait, Boolean>comparing(wait -> wait.thread != user)
                        .thenComparing(wait -> wait.id != first.waitId())
                        .thenComparing(wait -> !wait.awaits(first.worldRank()))
                        .thenComparingLong(wait -> wait.id))
                .orElse(null);
    }
}
