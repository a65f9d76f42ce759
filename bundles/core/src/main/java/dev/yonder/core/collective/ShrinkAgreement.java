package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Target;
import dev.yonder.core.port.Ports;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Agrees on a context's live members, and on one value. First every member tells the others which members it knows to be gone. Then each
 * member, in rank order, sends its view to all, and they adopt it. A suspect is always cut off, so the failure detector is
 * never wrong. All members therefore hold the same view once one of them has sent its own to all without failing. In a last step the
 * new context's members tell each other whether they are now all the voters.
 */
final class ShrinkAgreement {
    private static final int EXCHANGE = -1;
    private static final int VOTERS = -2;

    private final LocalContext context;
    private final Contexts contexts;
    private final long shrink;
    private BitSet gone = new BitSet();
    private long newId;
    private boolean proposes;
    private String value;

    /** What every survivor has: a context of them, and the value. */
    record Result(LocalContext survivors, String value) {}

    private ShrinkAgreement(LocalContext context, String value) {
        this.value = value;
        this.context = context;
        this.contexts = context.contexts;
        this.shrink = context.shrinks;
        this.newId = contexts.peers.newId();
    }

    static LocalContext shrink(LocalContext context) {
        return run(context, "shrink", "", _ -> "").survivors;
    }

    /**
     * Collective over the live members.
     *
     * @param own this member's input
     * @param decide makes a value of the inputs that this member has heard, by member, which include every survivor's. One member's
     *     value becomes that of all
     */
    static Result run(LocalContext context, String name, String own, Function<Map<Integer, String>, String> decide) {
        context.collectives.lock();
        try {
            checkQuorum(context);
            long number = context.shrinks + 1;
            boolean barrierPassed = tryBarrier(context, number, name);
            context.shrinks = number;
            context.contexts.recoveries.onEntered(context);
            if (!barrierPassed) {
                context.contexts.recoveries.awaitSurvivors(context, number, name);
            }
            context.contexts.messages.onShrink(context);
            ShrinkAgreement agreement = new ShrinkAgreement(context, own);
            LocalContext survivors = agreement.agree(decide);
            return new Result(survivors, agreement.value);
        } finally {
            context.collectives.unlock();
        }
    }

    private static void checkQuorum(LocalContext context) {
        Fault noQuorum = context.contexts.peers.noQuorum();
        if (noQuorum != null) {
            throw noQuorum.exception();
        }
    }

    /** While the context is sound, a shrink is matched against the others' calls like any collective. */
    private static boolean tryBarrier(LocalContext context, long number, String name) {
        try {
            context.contexts.recoveries.barrier(context, number, name);
            return true;
        } catch (YonderException e) {
            if (context.isSound()) {
                throw e;
            }
            return false;
        }
    }

    private LocalContext agree(Function<Map<Integer, String>, String> decide) {
        Map<Integer, String> inputs = new HashMap<>(Map.of(context.rank(), value));
        IntStream.range(0, context.size()).filter(context::hasFailed).forEach(gone::set);
        sendView(EXCHANGE);
        for (int member = 0; member < context.size(); member++) {
            ShrinkView view = member == context.rank() ? null : receiveView(member, EXCHANGE);
            if (view != null) {
                gone.or(view.gone());
                inputs.put(member, view.value());
            } else if (member != context.rank()) {
                gone.set(member);
            }
        }
        value = decide.apply(inputs);
        for (int member = 0; member < context.size(); member++) {
            if (member == context.rank()) {
                sendView(member);
                continue;
            }
            ShrinkView view = receiveView(member, member);
            if (view != null) {
                newId = view.newId();
                gone = view.gone();
                value = view.value();
            }
        }
        if (gone.get(context.rank())) {
            contexts.engine.run(() -> contexts.detector.loseQuorum("the others have left it out of a shrink"));
            checkQuorum(context);
            throw new YonderException(
                    ErrorCode.PEER_FAILED, "the other ranks have cut this one off", context.worldRank(context.rank()));
        }
        if (contexts.detector.hasVotes()) {
            gone.stream().forEach(this::awaitAbsence);
            renewVoters();
        }
        checkQuorum(context);
        contexts.peers.reported.markShrunkAway(
                gone.stream().map(context::serialOf).boxed().toList());
        return contexts.create(
                newId,
                IntStream.range(0, context.size())
                        .filter(member -> !gone.get(member))
                        .map(context::serialOf)
                        .toArray(),
                null);
    }

    /** A member that another counts as failed must count as failed here too, before this rank goes on without it. */
    private void awaitAbsence(int member) {
        Target peer = contexts.mesh.target(context.serialOf(member));
        contexts.engine.await(
                () -> context.hasFailed(member) || contexts.peers.isLeaving(peer.serial()) || contexts.peers.isOut());
    }

    /** If a member fails meanwhile, the proposal stands, since another member may have adopted it. */
    private void renewVoters() {
        BitSet ranks = new BitSet();
        int[] staying = IntStream.range(0, context.size())
                .filter(member -> !gone.get(member))
                .toArray();
        IntStream.of(staying).map(context::serialOf).forEach(ranks::set);
        proposes = contexts.engine.call(() -> contexts.detector.proposeVoters(ranks));
        sendView(VOTERS);
        boolean allAnswered = true;
        boolean allPropose = proposes;
        for (int member : staying) {
            if (member != context.rank()) {
                ShrinkView view = receiveView(member, VOTERS);
                allAnswered &= view != null;
                allPropose &= view == null || view.proposes();
            }
        }
        boolean adopted = allPropose;
        if (proposes && (allAnswered || !adopted)) {
            contexts.engine.run(() -> contexts.detector.settleVoters(ranks, adopted));
        }
    }

    private void sendView(int step) {
        byte[] body = new ShrinkView(shrink, step, newId, proposes, step == VOTERS ? "" : value, gone).encode();
        for (int member = 0; member < context.size(); member++) {
            try {
                if (member != context.rank() && !context.hasFailed(member) && !(step == VOTERS && gone.get(member))) {
                    Target target = contexts.mesh.target(context.serialOf(member));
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
    private @Nullable ShrinkView receiveView(int member, int step) {
        ShrinkViews.Key key = new ShrinkViews.Key(context.id, shrink, step, context.serialOf(member));
        Target peer = contexts.mesh.target(key.source());
        Fault fault = null;
        // The fault is read first: whatever a peer sent before it failed or left has arrived by then.
        while (fault == null && !contexts.views.has(key)) {
            contexts.engine.await(
                    () -> contexts.views.has(key) || context.waits().absence(peer, "shrink") != null);
            fault = context.waits().absence(peer, "shrink");
        }
        if (fault == null || contexts.views.has(key)) {
            return contexts.views.take(key);
        }
        if (fault.code() == ErrorCode.PEER_FAILED || fault.code() == ErrorCode.COLLECTIVE_MISMATCH) {
            return null;
        }
        throw fault.exception();
    }
}
