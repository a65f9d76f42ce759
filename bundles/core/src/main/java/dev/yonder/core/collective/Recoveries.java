package dev.yonder.core.collective;

import dev.yonder.core.Fault;
import dev.yonder.core.Port;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.core.port.Ports;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the ranks that have entered a close or a shrink after a failure or a revocation. Such a rank sends a
 * {@link RecoveryNotice} to every live member, which replies when it enters the same call. Until then the member knows that
 * the sender waits for it, and can end its own waits for the sender. Thread-safe.
 */
final class Recoveries implements Port {
    static final long CLOSE = 0;

    private final Contexts contexts;
    /** The other ranks' calls that this rank has not made yet. Changed with the progress lock held. */
    private final Set<Entry> unanswered = ConcurrentHashMap.newKeySet();
    /** This rank's threads that are in such a call. */
    private final Set<Thread> threads = ConcurrentHashMap.newKeySet();

    /** A notice from a serial, with the tag for its reply. */
    record Entry(int source, long tag, long contextId, long shrink, int failed) {
        /** Any other is a close by a rank that may simply have finished. */
        boolean handlesFailure() {
            return shrink != CLOSE || failed >= 0;
        }
    }

    Recoveries(Contexts contexts) {
        this.contexts = contexts;
    }

    @Override
    public void receive(Target source, long tag, byte[] body) {
        RecoveryNotice notice = RecoveryNotice.decode(body);
        Entry call = new Entry(source.serial(), tag, notice.contextId(), notice.shrink(), notice.failed());
        LocalContext context = contexts.find(call.contextId);
        // An unknown context has been closed or was never made, unless this rank is still in the shrink that makes it.
        if (context == null ? call.shrink == CLOSE : context.hasEntered(call.shrink)) {
            answer(call);
        } else {
            unanswered.removeIf(other -> contexts.peers.hasFailed(other.source));
            unanswered.add(call);
        }
    }

    private void answer(Entry call) {
        contexts.mesh.target(call.source).reply(call.tag, Ports.NO_BODY);
    }

    /** Answers the ranks that wait for this one to enter the context's close or shrink, which it just has. */
    void onEntered(LocalContext context) {
        contexts.engine.run(() -> {
            for (Entry call : List.copyOf(unanswered)) {
                if (call.contextId == context.id && context.hasEntered(call.shrink)) {
                    unanswered.remove(call);
                    answer(call);
                }
            }
        });
    }

    /** Returns the failure behind one of the calls that wait for this rank, if a context may suffer from it; or null. */
    @Nullable
    Fault failureBehind(LocalContext affected, Predicate<Entry> which) {
        for (Entry call : unanswered) {
            LocalContext context = which.test(call) ? contexts.find(call.contextId) : null;
            if (context == null || contexts.peers.hasFailed(call.source)) {
                continue;
            }
            Fault failure = context.failure();
            failure = failure != null || call.failed < 0 ? failure : contexts.peers.faultOf(call.failed);
            if (failure != null && affected.predates(failure.serial())) {
                return failure;
            }
        }
        return null;
    }

    /** Says whether a rank has said that it is in the context's close. */
    boolean isClosing(int serial, LocalContext context) {
        return unanswered.stream()
                .anyMatch(call -> call.source == serial && call.contextId == context.id && call.shrink == CLOSE);
    }

    /** Any thread: tells one member that this rank is in the context's close, and expects no answer. */
    void tellClosing(int serial, LocalContext context) {
        contexts.mesh.target(serial).sendUnordered(Ports.RECOVERY, 0, encode(context, CLOSE));
    }

    private static byte[] encode(LocalContext context, long shrink) {
        Fault failure = context.unhandledFailure();
        return new RecoveryNotice(context.id, shrink, failure == null ? -1 : failure.serial()).encode();
    }

    boolean isEmpty() {
        return unanswered.isEmpty();
    }

    boolean isRecovering(Thread thread) {
        return threads.contains(thread);
    }

    /** Runs the barrier of a close or a shrink. If a failure may have led to it, the members get a notice first. */
    void barrier(LocalContext context, long shrink, String name) {
        try {
            if (context.unhandledFailure() != null && context.isSound()) {
                List<PendingReply> _ = announce(context, shrink);
            }
            context.collectives.barrier(new CallKind(name), WaitKind.CLOSE_OR_SHRINK, false);
        } finally {
            threads.remove(Thread.currentThread());
        }
    }

    /**
     * For a context that is not sound: waits until every other member has entered the same call, has failed or is leaving.
     *
     * @return null, or why a close has gone on without a live member, which waits for this rank in another call
     */
    @Nullable
    Fault awaitSurvivors(LocalContext context, long shrink, String name) {
        try {
            WaitKind waitKind = shrink == CLOSE ? WaitKind.SURVIVORS_IN_CLOSE : WaitKind.SURVIVORS_IN_SHRINK;
            return await(context, announce(context, shrink), waitKind, name);
        } finally {
            threads.remove(Thread.currentThread());
        }
    }

    private List<PendingReply> announce(LocalContext context, long shrink) {
        byte[] body = encode(context, shrink);
        threads.add(Thread.currentThread());
        return IntStream.range(0, context.size())
                .filter(member -> member != context.rank() && !context.hasFailed(member))
                .map(context::serialOf)
                .mapToObj(contexts.mesh::target)
                .map(member -> new PendingReply(member, member.call(Ports.RECOVERY, body)))
                .toList();
    }

    private record PendingReply(Target member, Promise<byte[]> answer) {
        boolean isOpen(LocalContext context, IntPredicate givenUp) {
            return !answer.hasEnded()
                    && !givenUp.test(member.serial())
                    && context.waits().absence(member, "") == null;
        }
    }

    private @Nullable Fault await(LocalContext context, List<PendingReply> pending, WaitKind waitKind, String name) {
        try (DeadlockProbes.Wait wait = new DeadlockProbes.Wait(
                context,
                waitKind,
                name,
                givenUp -> pending.stream()
                        .filter(reply -> reply.isOpen(context, givenUp))
                        .mapToInt(reply -> reply.member.serial()))) {
            for (PendingReply reply : pending) {
                while (!contexts.engine.await(
                        () -> !reply.isOpen(context, wait::hasGivenUp), DeadlockProbes.PERIOD_NS, false)) {
                    wait.prolong();
                }
            }
            return wait.whyGivenUp();
        }
    }
}
