package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Port;
import dev.yonder.core.Target;
import dev.yonder.core.port.Ports;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Agrees on a context's live members. First every member tells the others which members it knows to be gone. Then each
 * member, in rank order, sends its view to all, and they adopt it. A suspect is always cut off, so the failure detector is
 * never wrong. All members therefore hold the same view once one of them has sent its own to all without failing.
 */
final class ShrinkAgreement {
    private static final int EXCHANGE = -1;

    private final LocalContext context;
    private final Contexts contexts;
    private final long shrink;
    private BitSet gone = new BitSet();
    private long newId;

    /** The id that a member proposes for the new context, and the members that it counts as failed or leaving. */
    private record View(long newId, BitSet gone) {}

    /** Names a view by its context, which of that context's shrinks it belongs to, its step and its sender's world rank. */
    private record Key(long context, long shrink, int step, int source) {}

    /**
     * The views that have come and not been taken. They need no mailbox, so a shrink works whatever a broken collective has
     * left there. Thread-safe. A message's tag is the context's id, and its body is:
     *
     * <pre>
     * 0 shrink   8 step   12 new id   20 gone, one bit for each member
     * </pre>
     */
    static final class Views implements Port {
        private final Map<Key, View> received = new ConcurrentHashMap<>();

        @Override
        public void receive(Target source, long context, byte[] body) {
            ByteBuffer fields = ByteBuffer.wrap(body);
            Key key = new Key(context, fields.getLong(), fields.getInt(), source.serial());
            received.put(key, new View(fields.getLong(), BitSet.valueOf(fields)));
        }

        void discard(long context) {
            received.keySet().removeIf(key -> key.context == context);
        }
    }

    private ShrinkAgreement(LocalContext context) {
        this.context = context;
        this.contexts = context.contexts;
        this.shrink = context.shrinks;
        this.newId = contexts.peers.newId();
    }

    static LocalContext shrink(LocalContext context) {
        context.collectives.lock();
        try {
            long number = context.shrinks + 1;
            boolean barrierPassed = tryBarrier(context, number);
            context.shrinks = number;
            context.contexts.recoveries.onEntered(context);
            if (!barrierPassed) {
                context.contexts.recoveries.awaitSurvivors(context, number, "shrink");
            }
            context.contexts.messages.onShrink(context);
            return new ShrinkAgreement(context).agree();
        } finally {
            context.collectives.unlock();
        }
    }

    /** While the context is sound, a shrink is matched against the others' calls like any collective. */
    private static boolean tryBarrier(LocalContext context, long number) {
        try {
            context.contexts.recoveries.barrier(context, number, "shrink");
            return true;
        } catch (YonderException e) {
            if (context.isSound()) {
                throw e;
            }
            return false;
        }
    }

    private LocalContext agree() {
        IntStream.range(0, context.size()).filter(context::hasFailed).forEach(gone::set);
        sendView(EXCHANGE);
        for (int member = 0; member < context.size(); member++) {
            View view = member == context.rank() ? null : receiveView(member, EXCHANGE);
            if (view != null) {
                gone.or(view.gone());
            } else if (member != context.rank()) {
                gone.set(member);
            }
        }
        for (int member = 0; member < context.size(); member++) {
            if (member == context.rank()) {
                sendView(member);
                continue;
            }
            View view = receiveView(member, member);
            if (view != null) {
                newId = view.newId();
                gone = view.gone();
            }
        }
        if (gone.get(context.rank())) {
            throw new YonderException(
                    ErrorCode.PEER_FAILED, "the other ranks have cut this one off", contexts.peers.self());
        }
        contexts.peers.reported.markShrunkAway(
                gone.stream().map(context::worldRank).boxed().toList());
        return contexts.create(
                newId,
                IntStream.range(0, context.size())
                        .filter(member -> !gone.get(member))
                        .map(context::worldRank)
                        .toArray(),
                null);
    }

    private void sendView(int step) {
        byte[] bits = gone.toByteArray();
        byte[] body = ByteBuffer.allocate(20 + bits.length)
                .putLong(shrink)
                .putInt(step)
                .putLong(newId)
                .put(bits)
                .array();
        for (int member = 0; member < context.size(); member++) {
            try {
                if (member != context.rank() && !context.hasFailed(member)) {
                    Target target = contexts.mesh.target(context.worldRank(member));
                    target.send(Ports.SHRINK_VIEW, context.id, body, null);
                    target.flushLocal();
                }
            } catch (YonderException e) {
                if (e.code() != ErrorCode.PEER_FAILED) {
                    throw e;
                }
            }
        }
    }

    /** Returns a member's view, or null if it has failed or is leaving. */
    private @Nullable View receiveView(int member, int step) {
        Map<Key, View> views = contexts.views.received;
        Key key = new Key(context.id, shrink, step, context.worldRank(member));
        Target peer = contexts.mesh.target(key.source());
        Fault fault = null;
        // The fault is read first: whatever a peer sent before it failed or left has arrived by then.
        while (fault == null && !views.containsKey(key)) {
            contexts.engine.await(
                    () -> views.containsKey(key) || context.waits().absence(peer, "shrink") != null);
            fault = context.waits().absence(peer, "shrink");
        }
        if (fault == null || views.containsKey(key)) {
            return views.remove(key);
        }
        if (fault.code() == ErrorCode.PEER_FAILED || fault.code() == ErrorCode.COLLECTIVE_MISMATCH) {
            return null;
        }
        throw fault.exception();
    }
}
