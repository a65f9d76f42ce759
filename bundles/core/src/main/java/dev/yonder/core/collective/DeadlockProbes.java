package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import dev.yonder.core.Port;
import dev.yonder.core.Target;
import dev.yonder.core.port.Ports;
import dev.yonder.core.progress.Waits;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the cycle of waits that no message shows: an exception has taken one rank into a close or a shrink, while the others
 * wait for it in another window or communicator.
 *
 * <p>Such a call sends a probe to the rank that it waits for. If the thread that last used that context there is itself
 * waiting, the probe goes on to whom it waits for. After a failure it may also follow another thread's wait. A probe that returns to its sender twice by the same waits has found a cycle.
 *
 * <p>Another thread could still make one of the missing calls, so a cycle is a guess, and must stand for {@code core.cycleTimeout}
 * before it is broken. There are two exceptions. A likely cycle that follows from a rank's failure is broken at once. And a
 * wait for this rank in the very context that it is closing can never end, so it is told that.
 */
final class DeadlockProbes implements Port {
    /** How long a wait lasts before it is made known here, and between its probes. */
    static final long PERIOD_NS = Waits.PERIOD_NS;

    private final Contexts contexts;
    private final Set<Wait> waits = ConcurrentHashMap.newKeySet();

    DeadlockProbes(Contexts contexts) {
        this.contexts = contexts;
    }

    /**
     * The message that follows the waits.
     *
     * <pre>
     * 0 failed   4 likely   5 the waits
     * a wait:   0 its id   8 its serial   12 its context   20 that context's sequence   28 its kind
     * </pre>
     *
     * @param failed the serial whose failure has led to the first wait, or -1
     * @param likely whether each wait so far is the one that most likely holds up its rank, and may be due to that failure
     * @param path the waits that it has passed, starting with the one that sent it
     */
    private record Probe(int failed, boolean likely, List<Hop> path) {
        private static final int HEAD_BYTES = Integer.BYTES + 1;
        private static final int HOP_BYTES = 3 * Long.BYTES + Integer.BYTES + 1;

        static Probe decode(byte[] body) {
            ByteBuffer from = ByteBuffer.wrap(body);
            Probe probe = new Probe(from.getInt(), from.get() != 0, new ArrayList<>());
            while (from.hasRemaining()) {
                probe.path.add(new Hop(
                        from.getLong(),
                        from.getInt(),
                        from.getLong(),
                        from.getLong(),
                        WaitKind.BY_CODE.get(from.get(), "kind of wait")));
            }
            return probe;
        }

        byte[] encode() {
            ByteBuffer to = ByteBuffer.allocate(HEAD_BYTES + path.size() * HOP_BYTES);
            to.putInt(failed).put((byte) (likely ? 1 : 0));
            for (Hop hop : path) {
                to.putLong(hop.waitId).putInt(hop.serial).putLong(hop.contextId).putLong(hop.sequence);
                to.put((byte) hop.waitKind.code);
            }
            return to.array();
        }

        Probe through(Hop next) {
            return new Probe(
                    failed,
                    likely,
                    Stream.concat(path.stream(), Stream.of(next)).toList());
        }

        Probe unlikely() {
            return new Probe(failed, false, path);
        }
    }

    private record Hop(long waitId, int serial, long contextId, long sequence, WaitKind waitKind) {}

    private record Cycle(List<Hop> path, long sinceNs) {}

    /** One thread's wait for other ranks. */
    static final class Wait implements AutoCloseable {
        private final Contexts contexts;
        private final Thread thread = Thread.currentThread();
        private final LocalContext context;
        private final WaitKind waitKind;
        private final String name;
        private final Function<IntPredicate, IntStream> awaited;
        private long id;
        private Context.@Nullable Wait listed;
        // Written with the progress lock held.
        private volatile Map<Integer, Fault> givenUp = Map.of();

        /** By the first rank after this one. */
        private final Map<Integer, Cycle> cycles = new HashMap<>();

        /**
         * Describes the calling thread's wait.
         *
         * @param awaited gives the serials that it still waits for, given those that it has given up. Called on any thread
         */
        Wait(LocalContext context, WaitKind waitKind, String name, Function<IntPredicate, IntStream> awaited) {
            this.contexts = context.contexts;
            this.context = context;
            this.waitKind = waitKind;
            this.name = name;
            this.awaited = awaited;
        }

        /** Says that the wait has lasted another period. Throws as {@link Context.Wait#prolong()} does. */
        void prolong() {
            if (id == 0) {
                id = contexts.peers.newId();
                contexts.probes.waits.add(this);
            }
            if (sendsProbes()) {
                Fault failure = failure();
                Probe probe = new Probe(failure == null ? -1 : failure.serial(), failure != null, List.of());
                peers().forEach(peer -> forward(probe, peer));
            }
            if (listed == null) {
                long thread = name.equals(MessageCalls.RECEIVE) ? WaitCycles.SENDER : WaitCycles.USER;
                listed = contexts.cycles.begin(
                        context,
                        name,
                        PERIOD_NS,
                        true,
                        () -> peers().mapToObj(peer -> new WaitCycles.Edge(peer, thread))
                                .toList());
            }
            listed.prolong();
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
            return waitKind == WaitKind.MEMBER_AFTER_FAILURE
                    ? failure() != null
                    : !context.isForLeaving() && (waitKind == WaitKind.CLOSE_OR_SHRINK || waitKind.awaitsSurvivors());
        }

        /** Returns the failure that has led to this wait, or null. */
        private @Nullable Fault failure() {
            Fault failure = waitKind.awaitsSurvivors() ? context.failure() : null;
            return failure != null ? failure : context.unhandledFailure();
        }

        private void forward(Probe probe, int peer) {
            Hop own = new Hop(id, contexts.peers.self(), context.id, context.sequence(), waitKind);
            contexts.mesh
                    .target(peer)
                    .sendUnordered(Ports.PROBE, context.id, probe.through(own).encode());
        }

        private boolean maySufferFrom(Probe probe) {
            return probe.failed() >= 0 && context.predates(probe.failed());
        }

        private void pass(Probe probe) {
            Hop first = probe.path().getFirst();
            if (first.waitId() == id) {
                onReturn(probe);
            } else if (probe.path().stream().noneMatch(hop -> hop.waitId() == id)) {
                // One peer only, so that probes do not multiply: the probe's first sender if this wait is for it.
                (awaits(first.serial()) ? IntStream.of(first.serial()) : peers().limit(1))
                        .forEach(peer -> forward(probe, peer));
            }
        }

        private boolean awaits(int serial) {
            return peers().anyMatch(peer -> peer == serial);
        }

        private void onReturn(Probe probe) {
            List<Hop> path = probe.path();
            int next = path.get(1 % path.size()).serial();
            Cycle cycle = cycles.get(next);
            if (cycle == null || !cycle.path.equals(path)) {
                cycles.put(next, new Cycle(path, System.nanoTime()));
                return;
            }
            Hop last = path.getLast();
            String text = "rank %d is in %s, while rank %d waits for it in another call"
                    .formatted(contexts.peers.rank(contexts.peers.self()), name, contexts.peers.rank(last.serial()));
            Fault failure = failure();
            if (failure != null && probe.likely()) {
                breakCycle(path, next, failure);
            } else if (context.closing
                    && last.contextId() == context.id
                    && last.waitKind().awaitsMember()) {
                contexts.recoveries.tellClosing(last.serial(), context);
            } else if (System.nanoTime() - cycle.sinceNs >= contexts.cycleTimeout.toNanos()) {
                Fault mismatch = new Fault(ErrorCode.COLLECTIVE_MISMATCH, text + ", and has for core.cycleTimeout");
                breakCycle(path, next, failure != null ? failure : mismatch);
            }
        }

        /** Breaks the context of each wait that this can end. If there is none, a close stops waiting for the next rank. */
        private void breakCycle(List<Hop> path, int next, Fault fault) {
            List<Hop> breakable = path.stream()
                    .filter(hop -> !hop.waitKind().awaitsSurvivors())
                    .toList();
            for (Hop hop : breakable) {
                contexts.errors.tell(hop.serial(), hop.contextId(), new ContextError(hop.sequence(), fault));
            }
            if (breakable.isEmpty() && waitKind == WaitKind.SURVIVORS_IN_CLOSE) {
                Map<Integer, Fault> more = new HashMap<>(givenUp);
                more.put(next, fault);
                givenUp = more;
            }
        }

        @Override
        public void close() {
            if (id != 0) {
                contexts.probes.waits.remove(this);
            }
            if (listed != null) {
                listed.close();
            }
        }
    }

    @Override
    public void receive(Target source, long contextId, byte[] body) {
        Probe probe = Probe.decode(body);
        Hop first = probe.path().getFirst();
        LocalContext context = contexts.find(contextId);
        Thread user = context == null ? null : context.user.get();
        boolean unused = user == null || !user.isAlive();
        // A context that no live thread uses would have been used by the one that is closing.
        waits.stream()
                .filter(wait -> wait.thread == user || wait.maySufferFrom(probe) || (unused && wait.sendsProbes()))
                .filter(wait -> wait.peers().findAny().isPresent())
                .min(Comparator.<Wait, Boolean>comparing(wait -> wait.thread != user)
                        .thenComparing(wait -> wait.id != first.waitId())
                        .thenComparing(wait -> !wait.awaits(first.serial()))
                        .thenComparingLong(wait -> wait.id))
                .ifPresent(wait -> wait.pass(
                        (unused || wait.thread == user) && wait.maySufferFrom(probe) ? probe : probe.unlikely()));
    }
}
