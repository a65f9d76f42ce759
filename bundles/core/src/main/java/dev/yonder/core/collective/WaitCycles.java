package dev.yonder.core.collective;

import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Port;
import dev.yonder.core.Progress;
import dev.yonder.core.Target;
import dev.yonder.core.port.Ports;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.progress.Waits;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Logs a cycle of waits, once, with its members. It ends none of them.
 *
 * <p>A long wait sends a probe to each rank that it waits for. There the probe passes to the thread that is expected to act: the lock's
 * holder, the last sender on the communicator, or the last thread that synchronised on it. If that thread is waiting too, it sends the
 * probe on, unless its wait has a lower id. So only the lowest wait of a cycle gets its own probe back. It logs the cycle when that has
 * happened twice through the same waits.
 */
final class WaitCycles implements Port {
    /** In an {@link Edge}: the thread that last synchronised on the context. */
    static final long USER = 0;

    /** In an {@link Edge}: the thread that last sent a message on the context. */
    static final long SENDER = -1;

    private static final DeferredLog LOG = new DeferredLog(WaitCycles.class);
    private static final long ROUND_NS = 1_000_000_000;
    private static final int MAX_ROUNDS_BETWEEN_PROBES = 8;
    private static final int MAX_NAMED = 16;
    private static final int MAX_TEXT = 500;

    private final Contexts contexts;

    /** The waits that take part, by thread id. */
    private final Map<Long, Waiter> waiters = new ConcurrentHashMap<>();

    /**
     * Whom a wait is for.
     *
     * @param thread {@link #USER}, {@link #SENDER}, or a lock that the thread holds
     */
    record Edge(int serial, long thread) {}

    /**
     * The message that follows the edges.
     *
     * @param thread as in the edge that it follows
     * @param origin the id of the wait that sent it first
     * @param path a digest of the waits that it has passed
     * @param named describes the first of those waits
     */
    private record Probe(long thread, long origin, long round, long path, int length, List<String> named) {
        static Probe decode(byte[] body) throws IOException {
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(body));
            Probe probe = new Probe(
                    in.readLong(), in.readLong(), in.readLong(), in.readLong(), in.readInt(), new ArrayList<>());
            while (in.available() > 0) {
                probe.named.add(in.readUTF());
            }
            return probe;
        }

        byte[] encode() {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (DataOutputStream out = new DataOutputStream(bytes)) {
                for (long field : new long[] {thread, origin, round, path}) {
                    out.writeLong(field);
                }
                out.writeInt(length);
                for (String text : named) {
                    out.writeUTF(text.substring(0, Math.min(text.length(), MAX_TEXT)));
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return bytes.toByteArray();
        }
    }

    WaitCycles(Contexts contexts) {
        this.contexts = contexts;
    }

    /**
     * Lists the calling thread's wait.
     *
     * @param inCycles whether it can be part of a cycle
     * @param edges asked on any thread that does not hold the progress lock
     */
    Context.Wait begin(LocalContext context, String call, long waitedNs, boolean inCycles, Supplier<List<Edge>> edges) {
        return new Waiter(context, call, System.nanoTime() - waitedNs, inCycles, edges);
    }

    private final class Waiter implements Context.Wait {
        private final LocalContext context;
        private final String call;
        private final boolean inCycles;
        private final Supplier<List<Edge>> source;
        private final Waits.Wait listed;
        private final long threadId = Thread.currentThread().threadId();
        private long lastRoundNs;

        // Guarded by the progress lock, and set from its first round on.
        private long id;
        private String text = "";
        private List<Edge> edges = List.of();
        private long round;
        private long nextProbeRound;
        private boolean logged;

        /** By origin, the round of the last probe that it has sent on. */
        private final Map<Long, Long> forwarded = new HashMap<>(0);

        /** The paths by which its probes have come back. */
        private final Set<Long> returned = new HashSet<>(0);

        Waiter(LocalContext context, String call, long sinceNs, boolean inCycles, Supplier<List<Edge>> source) {
            this.context = context;
            this.call = call;
            this.inCycles = inCycles;
            this.source = source;
            lastRoundNs = sinceNs;
            listed = contexts.engine.waits.begin(sinceNs, this::describe);
        }

        private Progress.Blocker describe() {
            List<Integer> ranks = source.get().stream()
                    .map(edge -> contexts.peers.rank(edge.serial))
                    .distinct()
                    .sorted()
                    .toList();
            return new Progress.Blocker(call, context.name(), ranks, true);
        }

        @Override
        public void prolong() {
            if (!context.isForLeaving()) {
                checkStop();
            }
            if (inCycles && System.nanoTime() - lastRoundNs >= ROUND_NS) {
                List<Edge> now = source.get();
                String site = id == 0 ? listed.site() : "";
                contexts.engine.run(() -> beginRound(now, site));
                lastRoundNs = System.nanoTime();
            }
        }

        /** A close that is given up frees what the other members still use. */
        private void checkStop() {
            try {
                listed.checkStop();
            } catch (YonderException e) {
                if (context.closing) {
                    context.revoke(String.valueOf(e.getMessage()));
                }
                throw e;
            }
        }

        private void beginRound(List<Edge> now, String site) {
            if (id == 0) {
                id = contexts.peers.newId();
                text = contexts.peers.ownName() + " in " + call + " on " + context.name()
                        + (site.isEmpty() ? "" : " at " + site);
                waiters.put(threadId, this);
            }
            edges = now;
            forwarded.clear();
            if (++round >= nextProbeRound && !logged) {
                nextProbeRound = round + Math.clamp(round / 4, 1, MAX_ROUNDS_BETWEEN_PROBES);
                send(new Probe(USER, id, round, 0, 0, List.of()));
            }
        }

        private void send(Probe probe) {
            List<String> named = probe.length < MAX_NAMED
                    ? Stream.concat(probe.named.stream(), Stream.of(text)).toList()
                    : probe.named;
            for (Edge edge : edges) {
                Probe next = new Probe(
                        edge.thread, probe.origin, probe.round, CallKind.mix(probe.path, id), probe.length + 1, named);
                contexts.mesh.target(edge.serial).sendUnordered(Ports.WAIT_CYCLE, context.id, next.encode());
            }
        }

        private void take(Probe probe) {
            if (probe.origin == id) {
                onReturn(probe);
            } else if (probe.origin < id && !Objects.equals(forwarded.put(probe.origin, probe.round), probe.round)) {
                send(probe);
            }
        }

        private void onReturn(Probe probe) {
            if (returned.add(probe.path)) {
                nextProbeRound = 0;
            } else if (!logged) {
                logged = true;
                String cycle = "a cycle of waits, each for the next and the last for the first: "
                        + String.join("; ", probe.named)
                        + (probe.length > MAX_NAMED ? "; and " + (probe.length - MAX_NAMED) + " more" : "");
                LOG.warn("{}", cycle);
                contexts.engine.counters().logFault("cycle", cycle);
            }
        }

        @Override
        public void close() {
            listed.close();
            waiters.remove(threadId, this);
        }
    }

    @Override
    public void receive(Target source, long contextId, byte[] body) {
        try {
            Probe probe = Probe.decode(body);
            LocalContext context = contexts.find(contextId);
            Waiter waiter = context == null ? null : expected(context, probe.thread);
            if (waiter != null) {
                waiter.take(probe);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the wait of the thread that an edge leads to, or null if that thread is not waiting. */
    private @Nullable Waiter expected(LocalContext context, long thread) {
        if (thread != USER && thread != SENDER) {
            Thread holder = context.waits().holderOf(thread);
            return holder == null ? null : waiters.get(holder.threadId());
        }
        long sender = thread == SENDER ? contexts.messages.lastSenderOn(context.id) : 0;
        if (sender != 0) {
            return waiters.get(sender);
        }
        Thread user = context.user.get();
        if (user != null && user.isAlive()) {
            return waiters.get(user.threadId());
        }
        // No live thread has used the context, so the only one that waits is likely to be the next.
        return waiters.size() == 1 ? waiters.values().stream().findAny().orElse(null) : null;
    }
}
