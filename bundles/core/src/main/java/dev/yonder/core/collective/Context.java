package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.route.Target;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Some ranks with one order of collectives: a communicator's, or a window's own. Thread-safe; its collectives take turns.
 * Ranks are numbered within the context unless they are called world ranks.
 */
public final class Context {
    /** How long a collective goes on after a member that it is not waiting for has failed: it may have done its part. */
    private static final long DOUBT_NS = 500_000_000;
    /** How long a wait lasts before it is made known to {@link DeadlockProbes}. */
    private static final long WATCH_AFTER_NS = 250_000_000;

    final Contexts contexts;
    final long id;
    final ReentrantLock turn = new ReentrantLock();
    /** The number of the current or next collective. Changed by the holder of the turn. */
    volatile long sequence;

    long shrinks;
    /** The thread that last synchronised here, and is expected to do so next. */
    volatile WeakReference<@Nullable Thread> user = new WeakReference<>(null);
    /** Calls that ask whether this rank is closing the context, as source and tag. Under the role. */
    final List<long[]> askers = new ArrayList<>();

    volatile boolean closing;

    private final int[] members;

    /** Only the members whose numbers differ, so the world and its windows need none. */
    private final Map<Integer, Integer> ranksByWorldRank = new HashMap<>();

    private final int rank;

    /** What a wait is part of. */
    enum Purpose {
        COLLECTIVE,
        CLOSE,
        POINT_TO_POINT
    }

    Context(Contexts contexts, long id, int[] members) {
        this.contexts = contexts;
        this.id = id;
        this.members = members;
        for (int i = 0; i < members.length; i++) {
            if (members[i] != i) {
                ranksByWorldRank.put(members[i], i);
            }
        }
        rank = rankOf(contexts.roster.rank());
    }

    /** Returns an id that is the same on every member and unique in the job. */
    public long id() {
        return id;
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return members.length;
    }

    public int worldRank(int member) {
        return members[member];
    }

    /** Returns a world rank's number here, or -1. */
    public int rankOf(int worldRank) {
        return worldRank >= 0 && worldRank < members.length && members[worldRank] == worldRank
                ? worldRank
                : ranksByWorldRank.getOrDefault(worldRank, -1);
    }

    public boolean hasFailed(int member) {
        return contexts.roster.hasFailed(members[member]);
    }

    public void checkRank(String what, int member) {
        if (member < 0 || member >= members.length) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    what + " " + member + " is not among ranks 0 to " + (members.length - 1));
        }
    }

    /** Makes the context with the same members that all of them know by this id. */
    public Context derive(long newId) {
        Context derived = contexts.create(newId, members);
        derived.noteUser();
        return derived;
    }

    /** Says that the calling thread is the one that synchronises here. */
    public void noteUser() {
        if (!user.refersTo(Thread.currentThread())) {
            user = new WeakReference<>(Thread.currentThread());
        }
    }

    /** Collective: a barrier that matches only those with the same name. */
    public void barrier(String name) {
        Collective.run(this, name, Purpose.COLLECTIVE, Collective::synchronise);
    }

    /** Collective: fills the destination with every member's source. Matches only those with the same name and length. */
    public void allgather(String name, MemorySegment source, MemorySegment destination) {
        Collective.run(
                this,
                name + " of " + source.byteSize() + " bytes",
                Purpose.COLLECTIVE,
                collective -> collective.allgather(source, destination));
    }

    /** Collective: copies the root's buffer to the others. */
    public void broadcast(MemorySegment buffer, int root) {
        Collective.run(
                this,
                "broadcast of " + buffer.byteSize() + " bytes from rank " + root,
                Purpose.COLLECTIVE,
                collective -> collective.broadcast(buffer, root));
    }

    /** Collective over the live members: returns once each has called it. If it throws, nobody is left waiting here. */
    public void close(String name) {
        contexts.close(this, name);
    }

    /** Local: gives the context up, so that the other members' waits on it fail. */
    public void abandon(String why) {
        contexts.breakFrom(id, sequence, why);
    }

    /** Says whether collectives can still succeed here. */
    public boolean isSound() {
        return firstFailure() == null && contexts.breakage(id, sequence) == null;
    }

    /** Returns the failure of the first member that has failed, or null. */
    @Nullable
    Fault firstFailure() {
        for (int i = 0; contexts.roster.failures() > 0 && i < members.length; i++) {
            Fault fault = contexts.roster.faultOf(members[i]);
            if (fault != null) {
                return fault;
            }
        }
        return null;
    }

    /**
     * Waits for something that one member has to do, for as long as it can still do it.
     *
     * @param arrived as for {@link Engine#await}
     * @param what the thing awaited, for errors
     */
    public void awaitMember(int member, BooleanSupplier arrived, String what, boolean interruptible) {
        noteUser();
        Fault fault = await(member, arrived, what, Purpose.POINT_TO_POINT, interruptible, true);
        if (fault != null) {
            throw fault.exception();
        }
    }

    /** Returns why one member cannot do what is awaited of it, or null if it still can. */
    public @Nullable Fault obstacle(int member, String what) {
        return obstacle(contexts.routes.target(members[member]), what, Purpose.POINT_TO_POINT, true);
    }

    /** Returns null once it has arrived, or else why it never will. */
    @Nullable
    Fault await(
            int member,
            BooleanSupplier arrived,
            String what,
            Purpose purpose,
            boolean interruptible,
            boolean breakable) {
        if (arrived.getAsBoolean()) {
            return null;
        }
        Target peer = contexts.routes.target(members[member]);
        BooleanSupplier over = () -> arrived.getAsBoolean() || obstacle(peer, what, purpose, breakable) != null;
        long doubtNs = 0;
        try (DeadlockProbes.Wait wait =
                contexts.probes.newWait(this, peer.peer(), over, purpose == Purpose.CLOSE && id != Contexts.LEAVE_ID)) {
            while (true) {
                boolean ended = contexts.engine.await(over, WATCH_AFTER_NS, interruptible);
                // Read first: whatever a peer sent before it failed or left has arrived by then.
                Fault obstacle = obstacle(peer, what, purpose, breakable);
                if (arrived.getAsBoolean()) {
                    return null;
                }
                if (obstacle != null) {
                    return obstacle;
                }
                Fault failure = purpose != Purpose.POINT_TO_POINT && breakable ? firstFailure() : null;
                if (failure != null && (doubtNs += WATCH_AFTER_NS) >= DOUBT_NS) {
                    return failure;
                }
                if (!ended) {
                    wait.prolong();
                }
            }
        }
    }

    private @Nullable Fault obstacle(Target peer, String what, Purpose purpose, boolean breakable) {
        Fault refusal = peer.refusal();
        if (refusal != null) {
            return refusal;
        }
        if (id != Contexts.LEAVE_ID && contexts.roster.isLeaving(peer.peer())) {
            return new Fault(
                    ErrorCode.COLLECTIVE_MISMATCH,
                    "rank " + peer.peer() + " is closing Yonder, while this rank waits for it in " + what,
                    peer.peer());
        }
        return breakable ? contexts.breakage(id, purpose == Purpose.POINT_TO_POINT ? Long.MAX_VALUE : sequence) : null;
    }
}
