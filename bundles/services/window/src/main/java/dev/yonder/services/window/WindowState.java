package dev.yonder.services.window;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import java.lang.invoke.VarHandle;
import java.util.Objects;

/** The state that the classes of one window share on one rank. Thread-safe. */
final class WindowState {
    final Communicator communicator;
    final Context context;
    final Lease lease;
    final Mesh mesh;
    final Progress engine;

    final WindowLayout layout;
    final int rank;
    /** Indexed by rank in the window. */
    final WindowPeer[] peers;
    /** This rank's control block. */
    final ControlBlock control;

    final Losses losses = new Losses();
    final Epochs epochs;
    private volatile boolean closed;

    WindowState(Communicator communicator, Context context, Lease lease, WindowLayout layout) {
        this.communicator = communicator;
        this.context = context;
        this.lease = lease;
        mesh = lease.mesh();
        this.layout = layout;
        engine = lease.progress();

        rank = context.rank();
        peers = new WindowPeer[context.size()];
        for (int i = 0; i < peers.length; i++) {
            peers[i] = new WindowPeer(this, i);
        }
        control = Objects.requireNonNull(peers[rank].map());
        epochs = new Epochs(this);
    }

    boolean isClosed() {
        return closed;
    }

    /** Refuses later calls, and ends the waits of other threads. */
    void markClosed() {
        closed = true;
        engine.signal();
    }

    void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "the window has been closed");
        }
    }

    /** Says whether the window is neither closed nor revoked. */
    boolean isUsable() {
        return !closed && context.revocation() == null;
    }

    void checkUsable() {
        checkOpen();
        checkNotRevoked();
    }

    void checkNotRevoked() {
        Fault revocation = context.revocation();
        if (revocation != null) {
            throw context.report(revocation);
        }
    }

    /** Says whether a wait has enough time left to call {@link Progress#poll}, which checks no timeout. */
    static boolean mayPoll(long startNs, long timeoutNs) {
        return timeoutNs == Progress.FOREVER
                || timeoutNs - (System.nanoTime() - startNs) >= Progress.MIN_POLL_TIMEOUT_NS;
    }

    /** Returns the peer with this rank, or throws if there is none. */
    WindowPeer peer(int target) {
        if (target < 0 || target >= peers.length) {
            checkOpen();
            context.checkRank("target", target);
        }
        return peers[target];
    }

    /**
     * Replaces "not found" or "closed" by its cause: a peer frees its part early only after a failure or revocation.
     */
    Fault explain(Fault fault) {
        if (fault.code() != ErrorCode.NOT_FOUND && fault.code() != ErrorCode.CLOSED) {
            return fault;
        }
        Fault cause = context.revocation();
        cause = cause != null ? cause : context.failure();
        return cause != null ? cause : fault;
    }

    /** Flushes the peers. Operations that failed are then in {@link #losses}. */
    void awaitOperations(WindowPeer[] targets, boolean localOnly) {
        for (WindowPeer peer : targets) {
            if (peer.isIdle()) {
                continue;
            }
            if (localOnly) {
                peer.target().flushLocal();
            } else {
                peer.target().flush();
            }
        }
        VarHandle.fullFence();
    }

    /** Sends outside the order of operations. The caller may hold the progress lock. */
    void sendUnordered(int peer, byte[] message) {
        peers[peer].messages().sendUnordered(context.id(), 0, message);
    }

    Promise<byte[]> call(int peer, byte[] message) {
        return peers[peer].messages().call(context.id(), message);
    }

    /** Waits for a call's reply, and ignores interrupts. */
    byte[] awaitReply(Promise<byte[]> reply) {
        try {
            return reply.join();
        } catch (YonderException e) {
            throw context.report(explain(Fault.of(e)));
        }
    }
}
