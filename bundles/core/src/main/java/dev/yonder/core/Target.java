package dev.yonder.core;

import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One user's handle on the route to a peer, or to this member itself. Once an operation that has no {@link Completion} has
 * failed, every flush of this handle throws, unless it reports to a {@link LossListener}. Callers do not change a message's
 * body after they have passed it in.
 */
public interface Target {
    int MAX_MESSAGE_BYTES = 64 << 20;

    /** Is notified of each failed operation. The caller holds the progress lock, so it neither blocks nor throws. */
    interface LossListener {
        /**
         * Takes one failure, before any flush that waits for the operation returns.
         *
         * @param issuer the thread that started the operation
         * @return what to run, once and on any thread, when the operation's own request has reported it
         */
        Runnable onLoss(Fault fault, Thread issuer);

        /** Returns the fault to report when the peer has closed the operation's region or port. */
        default Fault explainWithdrawal(Fault fault) {
            return fault;
        }
    }

    /** A descriptor that a neighbour has sent, and the number that came with it. The caller closes it. */
    record Descriptor(int descriptor, long stamp) {}

    /** Returns the peer's serial in its mesh, or -1 for an outsider. */
    int serial();

    Peer peer();

    /** Says whether the peer has failed. For an outsider: whether a session with it has been lost since this handle was made. */
    boolean hasFailed();

    /**
     * Returns a handle on the same route whose flushes only wait, since the listener gets every failure.
     *
     * @param whenWithdrawn the code of an operation on a region that the peer has withdrawn
     */
    Target reportingTo(LossListener listener, ErrorCode whenWithdrawn);

    /**
     * Returns a region that the peer exposes.
     *
     * @param mapper maps the region into this process, or gives null; called for each operation while the route shares memory, until it has given one
     */
    RemoteRegion region(RemoteRegion.Description description, Supplier<@Nullable Region> mapper);

    /**
     * Returns a region that the peer exposes under an open id.
     *
     * @param mappable whether the peer made it by {@link Mesh.Memory#exposeNew}
     */
    RemoteRegion.Open openRegion(RemoteRegion.Description description, boolean mappable);

    /** Asks for what the peer {@linkplain Mesh.Memory#offer offers}. Empty if the direct lane is closed, or none comes soon. */
    Optional<Descriptor> fetchDescriptor(long id);

    /** Returns why the route takes no operations, or null. A wait's condition may call it. */
    @Nullable
    Fault refusal();

    /** Throws the {@link #refusal()}, if there is one. */
    void checkReachable();

    /** Says whether every operation on the route has ended. */
    boolean isIdle();

    /** Says whether the direct lane is open, so that the caller may touch the peer's mapped memory itself. */
    boolean isDirect();

    /** Waits until the route's earlier operations have ended, and throws if one of this handle's failed. */
    void flush();

    /** Waits until they have left this process and released their buffers, and throws as {@link #flush()} does. */
    void flushLocal();

    /** Waits until a transport carries the route, and returns its name. */
    String transport();

    /** Sends a message after this thread's earlier operations. It completes once the port has taken it. */
    void send(long port, long tag, byte[] body, @Nullable Completion completion);

    /**
     * Returns a completion for one operation on this route. Once that has succeeded, a message goes to the port, and the given
     * completion ends when the port has taken it. Unless the caller holds the progress lock, it waits while too many such messages are under way.
     */
    Completion thenSend(long port, byte[] body, Completion completion);

    /** Sends a message outside the order of operations. It arrives once, unless either member fails. The caller may hold the lock. */
    void sendUnordered(long port, long tag, byte[] body);

    /** Sends as {@link #send} does, and gives the reply, the refusal, or the reason why none will come. */
    Promise<byte[]> call(long port, byte[] body);

    /** Answers the peer's call that came with this tag, at any later time. The caller may hold the progress lock. */
    void reply(long tag, byte[] body);

    /** As {@link #reply}, but as an operation, whose flow control keeps long replies from piling up. */
    void replyInOrder(long tag, byte[] body, Completion completion);

    /** Fails the peer's call that came with this tag, at any later time. The caller may hold the progress lock. */
    void refuse(long tag, Fault fault);
}
