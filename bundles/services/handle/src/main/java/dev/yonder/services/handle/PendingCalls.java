package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.core.Owner;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One lease's calls that wait for a function, which fail when the lease closes. Thread-safe. */
final class PendingCalls implements Owner.Resource {
    private static final Map<Owner, PendingCalls> OF_OPEN_LEASES = new ConcurrentHashMap<>();
    private static final Fault CLOSED =
            new Fault(ErrorCode.CLOSED, "this Yonder was closed before the function answered; it may still run");

    private final Owner lease;
    private final Set<Promise<byte[]>> replies = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    private PendingCalls(Owner lease) {
        this.lease = lease;
    }

    /** Throws {@code CLOSED} if the lease has closed. */
    static PendingCalls of(Owner lease) {
        return OF_OPEN_LEASES.computeIfAbsent(lease, _ -> {
            PendingCalls calls = new PendingCalls(lease);
            lease.own(calls);
            return calls;
        });
    }

    /** Off the role: calls a handle's port. */
    Promise<byte[]> call(HandleName name, byte[] body) {
        Promise<byte[]> reply = lease.parts().messenger().call(name.owner(), name.id(), body);
        replies.add(reply);
        reply.onEnd((_, _) -> replies.remove(reply));
        if (closed) {
            reply.fail(CLOSED);
        }
        return reply;
    }

    @Override
    public void quiesce() {
        closed = true;
        replies.forEach(reply -> reply.fail(CLOSED));
    }

    @Override
    public void release() {
        OF_OPEN_LEASES.remove(lease);
    }
}
