package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Owner;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** One lease's calls that wait for a function, which its close waits for while they keep ending. Thread-safe. */
final class PendingCalls implements Owner.Resource {
    private static final Map<Owner, PendingCalls> OF_OPEN_LEASES = new ConcurrentHashMap<>();
    private static final int NAMES_SHOWN = 4;
    private static final Fault CLOSED =
            new Fault(ErrorCode.CLOSED, "this Yonder was closed before the function answered; it may still run");

    private final Owner lease;
    private final Map<Promise<byte[]>, HandleName> replies = new ConcurrentHashMap<>();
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
        replies.put(reply, name);
        reply.onEnd((_, _) -> replies.remove(reply));
        if (closed) {
            reply.fail(CLOSED);
        }
        return reply;
    }

    @Override
    public void quiesce() {
        closed = true;
        try {
            for (int before = Integer.MAX_VALUE; replies.size() < before && !replies.isEmpty(); ) {
                int now = replies.size();
                lease.parts()
                        .engine()
                        .await(
                                () -> replies.size() < now || replies.isEmpty(),
                                lease.settings().grace().toNanos(),
                                false);
                before = now;
            }
        } finally {
            giveUp();
        }
    }

    private void giveUp() {
        List<HandleName> left = new ArrayList<>();
        replies.forEach((reply, name) -> {
            if (reply.fail(CLOSED.exception())) {
                left.add(name);
            }
        });
        if (!left.isEmpty()) {
            throw new YonderException(
                    ErrorCode.CLOSED,
                    "this Yonder was closed with " + left.size()
                            + " of its calls to functions unanswered for core.grace ("
                            + lease.settings().grace() + "), at "
                            + left.stream()
                                    .map(HandleName::label)
                                    .distinct()
                                    .limit(NAMES_SHOWN)
                                    .collect(Collectors.joining(", ")));
        }
    }

    @Override
    public void release() {
        OF_OPEN_LEASES.remove(lease);
    }
}
