package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.counters.ModelCounters;
import dev.yonder.counters.ModelKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One lease's unanswered calls. Its close waits for them until none ends within the grace period. Thread-safe. */
final class PendingCalls implements Lease.Resource {
    private static final PerLease<PendingCalls> OF_OPEN_LEASES = new PerLease<>(PendingCalls::new);
    private static final int NAMES_SHOWN = 4;
    private static final Fault CLOSED =
            new Fault(ErrorCode.CLOSED, "this Yonder was closed before the function answered; it may still run");

    private final Lease lease;
    private final ModelCounters counts;
    private final Map<Promise<byte[]>, HandleName> replies = new ConcurrentHashMap<>();
    /** The calls that the close is waiting for now. */
    private final Set<Promise<byte[]>> awaited = ConcurrentHashMap.newKeySet();
    /** The calls that failed during the close. */
    private final Queue<Failure> failures = new ConcurrentLinkedQueue<>();

    private volatile boolean closed;

    private record Failure(HandleName name, Fault fault, BooleanSupplier seen) {}

    private PendingCalls(Lease lease) {
        this.lease = lease;
        counts = lease.progress().counters().of(ModelKind.HANDLE);
    }

    /** Throws {@code CLOSED} if the lease has stopped serving. */
    static PendingCalls of(Lease lease) {
        return OF_OPEN_LEASES.of(lease);
    }

    /** Calls a handle's port. {@code dataBytes} is the data that moves apart from the reply, and {@code failureSeen} says whether the program has been given the call's failure. */
    Promise<byte[]> call(Target owner, HandleName name, byte[] body, long dataBytes, BooleanSupplier failureSeen) {
        counts.addQueued(1);
        Promise<byte[]> reply = owner.call(name.id(), body);
        replies.put(reply, name);
        reply.onEnd((answer, fault) -> {
            counts.end(answer == null ? 0 : dataBytes + answer.length);
            if (fault != null) {
                counts.fail(fault.code(), fault.text());
            }
            if (fault != null && !fault.equals(CLOSED) && lease.isClosing()) {
                failures.add(new Failure(name, fault, failureSeen));
            }
            replies.remove(reply);
            awaited.remove(reply);
        });
        if (closed) {
            reply.fail(CLOSED);
        }
        return reply;
    }

    /** Running functions may still make new calls, so {@link #drain()} waits again. */
    @Override
    public void quiesce() {
        finishCalls();
    }

    @Override
    public void drain() {
        closed = true;
        finishCalls();
    }

    /** Waits for the calls made so far, and fails the rest once none ends within the grace period. */
    private void finishCalls() {
        awaited.addAll(replies.keySet());
        awaited.retainAll(replies.keySet());
        try {
            long graceNs = lease.settings().grace().toNanos();
            for (int before = Integer.MAX_VALUE; awaited.size() < before && !awaited.isEmpty(); ) {
                int now = awaited.size();
                lease.mesh().await(() -> awaited.size() < now || awaited.isEmpty(), graceNs);
                before = now;
            }
        } finally {
            failAwaited();
        }
    }

    private void failAwaited() {
        List<HandleName> left = new ArrayList<>();
        replies.forEach((reply, name) -> {
            if (awaited.contains(reply) && reply.fail(CLOSED.exception())) {
                left.add(name);
            }
        });
        if (!left.isEmpty()) {
            throw new YonderException(
                    ErrorCode.CLOSED,
                    "this Yonder was closed with " + left.size()
                            + " of its calls to functions unanswered for core.grace ("
                            + lease.settings().grace() + "), at " + labels(left.stream()));
        }
    }

    private String labels(Stream<HandleName> names) {
        return names.map(name -> name.label(lease.mesh()))
                .distinct()
                .limit(NAMES_SHOWN)
                .collect(Collectors.joining(", "));
    }

    @Override
    public void release() {
        OF_OPEN_LEASES.remove(lease);
        List<Failure> unseen = failures.stream()
                .filter(failure -> !failure.seen.getAsBoolean())
                .toList();
        if (!unseen.isEmpty()) {
            Fault first = unseen.getFirst().fault;
            String text = "this Yonder was closed with %d of its calls to functions failed, at %s; the first: %s"
                    .formatted(unseen.size(), labels(unseen.stream().map(Failure::name)), first.text());
            throw first.with(first.code(), text).exception();
        }
    }
}
