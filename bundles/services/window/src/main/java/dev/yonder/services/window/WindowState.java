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

/** What the parts of one window share on one rank: its context, its memory, its members and its port. Thread-safe. */
final class WindowState {
    final Communicator team;
    final Context context;
    final Lease owner;
    final Mesh mesh;
    final Progress engine;

    final WindowLayout layout;
    final int rank;
    /** By rank. */
    final Member[] members;
    /** This rank's own. */
    final Control control;

    final Losses losses = new Losses();
    final Epochs epochs;
    private volatile boolean closed;

    WindowState(Communicator team, Context context, Lease owner, WindowLayout layout) {
        this.team = team;
        this.context = context;
        this.owner = owner;
        mesh = owner.mesh();
        this.layout = layout;
        engine = owner.progress();

        rank = context.rank();
        members = new Member[context.size()];
        for (int i = 0; i < members.length; i++) {
            members[i] = new Member(this, i);
        }
        control = Objects.requireNonNull(members[rank].map());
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

    /** Says whether a wait has enough of its timeout left for a watch, which checks none. */
    static boolean mayWatch(long startNs, long timeoutNs) {
        return timeoutNs == Progress.FOREVER
                || timeoutNs - (System.nanoTime() - startNs) >= Progress.MIN_POLL_TIMEOUT_NS;
    }

    /** Returns the member that a program names as a target. */
    Member member(int target) {
        if (target < 0 || target >= members.length) {
            checkOpen();
            context.checkRank("target", target);
        }
        return members[target];
    }

    /** A member frees its part early only after a failure or a revocation, which is then the error. */
    Fault explain(Fault fault) {
        if (fault.code() != ErrorCode.NOT_FOUND && fault.code() != ErrorCode.CLOSED) {
            return fault;
        }
        Fault cause = context.revocation();
        cause = cause != null ? cause : context.failure();
        return cause != null ? cause : fault;
    }

    /** Waits for the operations on the members. Those that fail are then in {@link #losses}. */
    void awaitOperations(Member[] targets, boolean localOnly) {
        for (Member member : targets) {
            if (member.isIdle()) {
                continue;
            }
            if (localOnly) {
                member.target().flushLocal();
            } else {
                member.target().flush();
            }
        }
        VarHandle.fullFence();
    }

    /** Sends outside the order of operations. The caller may hold the progress lock. */
    void sendUnordered(int member, byte[] message) {
        members[member].messages().sendUnordered(context.id(), 0, message);
    }

    Promise<byte[]> call(int member, byte[] message) {
        return members[member].messages().call(context.id(), message);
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
