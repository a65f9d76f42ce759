package dev.yonder.core.collective;
import dev.yonder.core.port.Ports;
import dev.yonder.core.Target;

import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.core.Port;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Who has gone into a close or a shrink after a failure or a revocation. Such a rank tells every live member, behind all that
 * it has sent them, and waits for each to do the same. Until this rank follows, it knows that the other one waits for it, and
 * can end its own waits for that rank. Thread-safe.
 *
 * <pre>
 * 0 context id   8 which shrink, or 0 for the close   16 the failed world rank that the sender has run into, or -1
 * </pre>
 */
final class Recoveries implements Port {
    static final long CLOSE = 0;

    private final Contexts contexts;
    /** The other ranks' calls that this rank has not made yet. Changed under the role. */
    private final Set<Entry> ahead = ConcurrentHashMap.newKeySet();
    /** This rank's threads that are in such a call. */
    private final Set<Thread> threads = ConcurrentHashMap.newKeySet();

    /**
     * Another rank's close or shrink.
     *
     * @param source a world rank
     * @param failed the failed rank that the source has run into and not shrunk away, or -1
     */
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
        ByteBuffer fields = ByteBuffer.wrap(body);
        Entry call = new Entry(source.serial(), tag, fields.getLong(), fields.getLong(), fields.getInt());
        LocalContext context = contexts.find(call.contextId);
        // An unknown context has been closed or was never made, unless this rank is still in the shrink that makes it.
        if (context == null ? call.shrink == CLOSE : context.hasEntered(call.shrink)) {
            answer(call);
        } else {
            ahead.removeIf(other -> contexts.peers.hasFailed(other.source));
            ahead.add(call);
        }
    }

    private void answer(Entry call) {
        contexts.mesh.target(call.source).reply(call.tag, Ports.NO_BODY);
    }

    /** Answers the ranks that wait for this one to enter the context's close or shrink, which it just has. */
    void onEntered(LocalContext context) {
        contexts.engine.run(() -> {
            for (Entry call : List.copyOf(ahead)) {
                if (call.contextId == context.id && context.hasEntered(call.shrink)) {
                    ahead.remove(call);
                    answer(call);
                }
            }
        });
    }

    /** Returns the failure behind one of the calls that wait for this rank, if a context may suffer from it; or null. */
    @Nullable
    Fault failureBehind(LocalContext affected, Predicate<Entry> which) {
        for (Entry call : ahead) {
            LocalContext context = which.test(call) ? contexts.find(call.contextId) : null;
            if (context == null || contexts.peers.hasFailed(call.source)) {
                continue;
            }
            Fault failure = context.failure();
            failure = failure != null || call.failed < 0 ? failure : contexts.peers.faultOf(call.failed);
            if (failure != null && affected.predates(failure.peer())) {
                return failure;
            }
        }
        return null;
    }

    /** Says whether a rank has said that it is in the context's close. */
    boolean isClosing(int worldRank, LocalContext context) {
        return ahead.stream()
                .anyMatch(call -> call.source == worldRank && call.contextId == context.id && call.shrink == CLOSE);
    }

    /** Any thread: tells one member that this rank is in the context's close, and expects no answer. */
    void tellClosing(int worldRank, LocalContext context) {
        contexts.mesh.target(worldRank).sendUnordered(Ports.ENTERED, 0, encode(context, CLOSE));
    }

    private static byte[] encode(LocalContext context, long shrink) {
        Fault failure = context.unhandledFailure();
        return ByteBuffer.allocate(2 * Long.BYTES + Integer.BYTES)
                .putLong(context.id)
                .putLong(shrink)
                .putInt(failure == null ? -1 : failure.peer())
                .array();
    }

    boolean isEmpty() {
        return ahead.isEmpty();
    }

    boolean isRecovering(Thread thread) {
        return threads.contains(thread);
    }

    /** Runs the barrier of a close or a shrink. The members hear of it first if a failure may have led to it. */
    void barrier(LocalContext context, long shrink, String name) {
        try {
            if (context.unhandledFailure() != null && context.isSound()) {
                List<Question> _ = announce(context, shrink);
            }
            context.collectives.barrier(CallKind.named(name), WaitKind.ENDING, false);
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
    Fault meet(LocalContext context, long shrink, String name) {
        try {
            WaitKind purpose = shrink == CLOSE ? WaitKind.SURVIVORS_IN_CLOSE : WaitKind.SURVIVORS_IN_SHRINK;
            return await(context, announce(context, shrink), purpose, name);
        } finally {
            threads.remove(Thread.currentThread());
        }
    }

    private List<Question> announce(LocalContext context, long shrink) {
        byte[] body = encode(context, shrink);
        threads.add(Thread.currentThread());
        return IntStream.range(0, context.size())
                .filter(member -> member != context.rank() && !context.hasFailed(member))
                .map(context::worldRank)
                .mapToObj(contexts.mesh::target)
.map(member -> new Question(member, member.call(Ports.ENTERED, body)))
                .toList();
    }

    private record Question(Target member, Promise<byte[]> answer) {
        boolean isOpen(LocalContext context, IntPredicate givenUp) {
            return !answer.hasEnded()
                    && !givenUp.test(member.serial())
                    && context.waits().absence(member, "") == null;
        }
    }

    private @Nullable Fault await(LocalContext context, List<Question> questions, WaitKind purpose, String name) {
        try (DeadlockProbes.Wait wait = contexts.probes.newWait(
                context,
                purpose,
                name,
                givenUp -> questions.stream()
                        .filter(question -> question.isOpen(context, givenUp))
                        .mapToInt(question -> question.member.serial()))) {
            for (Question question : questions) {
                while (!contexts.engine.await(
                        () -> !question.isOpen(context, wait::hasGivenUp), DeadlockProbes.PERIOD_NS, false)) {
                    wait.prolong();
                }
            }
            return wait.whyGivenUp();
        }
    }
}
