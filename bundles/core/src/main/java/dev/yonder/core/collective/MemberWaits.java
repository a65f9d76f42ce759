package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Target;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.IntPredicate;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Waits for the members of one context, and says when such a wait can no longer succeed. Thread-safe. */
final class MemberWaits implements Context.Waits {
    /** How long a collective goes on after a member that it is not waiting for has failed: it may have done its part. */
    private static final long FAILURE_GRACE_NS = 500_000_000;

    private final LocalContext context;
    private final Contexts contexts;
    /** The id of the last thread whose wait for a member ended in a mismatch. */
    private volatile long mismatchedThread;

    private volatile @Nullable LongFunction<@Nullable Thread> holderFinder;

    MemberWaits(LocalContext context) {
        this.context = context;
        this.contexts = context.contexts;
    }

    @Override
    public void await(int member, BooleanSupplier arrived, String what, boolean interruptible) {
        context.markUser();
        await(member, arrived, what, WaitKind.MEMBER, interruptible);
    }

    @Override
    public void awaitAfterFailure(int member, BooleanSupplier arrived, String what) {
        context.markUser();
        await(member, arrived, what, WaitKind.MEMBER_AFTER_FAILURE, false);
    }

    /** Returns once it has arrived, or throws why it never will. */
    void await(int member, BooleanSupplier arrived, String what, WaitKind waitKind, boolean interruptible) {
        if (arrived.getAsBoolean()) {
            return;
        }
        Target peer = contexts.mesh.target(context.serialOf(member));
        BooleanSupplier over = () -> arrived.getAsBoolean() || obstacle(peer, what, waitKind) != null;
        long leftNs = waitKind.awaitsMember() ? contexts.timeout.toNanos() : FAILURE_GRACE_NS;
        try (DeadlockProbes.Wait wait = new DeadlockProbes.Wait(
                context, waitKind, what, _ -> over.getAsBoolean() ? IntStream.empty() : IntStream.of(peer.serial()))) {
            while (true) {
                boolean ended = contexts.engine.await(over, DeadlockProbes.PERIOD_NS, interruptible);
                // Read first: whatever a peer sent before it failed or left has arrived by then.
                Fault obstacle = obstacle(peer, what, waitKind);
                if (obstacle != null) {
                    contexts.mailboxes.dispatchAll();
                }
                if (arrived.getAsBoolean()) {
                    return;
                }
                Fault failure = failureThatEndsLongWait(waitKind);
                if (obstacle == null && failure != null && (leftNs -= DeadlockProbes.PERIOD_NS) <= 0) {
                    obstacle = failure;
                }
                if (obstacle != null && waitKind.awaitsMember()) {
                    mismatchedThread = obstacle.code() == ErrorCode.COLLECTIVE_MISMATCH
                            ? Thread.currentThread().threadId()
                            : 0;
                    throw context.report(obstacle);
                } else if (obstacle != null) {
                    throw obstacle.exception();
                } else if (!ended) {
                    wait.prolong();
                }
            }
        }
    }

    /** Returns a failure that ends the wait if it goes on for long, or null. */
    private @Nullable Fault failureThatEndsLongWait(WaitKind waitKind) {
        return switch (waitKind) {
            case MEMBER -> null;
            case MEMBER_AFTER_FAILURE -> context.unhandledFailure();
            default -> context.firstFailure();
        };
    }

    /** Says whether the calling thread's last wait for a member here ended in a mismatch. */
    boolean hasMismatched() {
        return mismatchedThread == Thread.currentThread().threadId();
    }

    private @Nullable Fault obstacle(Target peer, String what, WaitKind waitKind) {
        Fault fault = context.revocation();
        fault = fault != null ? fault : absence(peer, what);
        fault = fault != null ? fault : context.errorAt(waitKind.awaitsMember() ? Long.MAX_VALUE : context.sequence());
        if (fault != null || !isAwaitedInRecovery()) {
            return fault == null ? null : context.explain(fault);
        }
        boolean closesThis = waitKind.awaitsMember() && contexts.recoveries.isClosing(peer.serial(), context);
        Fault failure = recoveryOf(context.rankOf(peer.serial()));
        if (failure == null) {
            return closesThis ? closing(peer, "the window", what) : null;
        }
        // A sound context may well go on beside another's recovery, so there only a cycle of waits counts.
        Fault own = context.failure();
        return own == null && closesThis ? failure : own;
    }

    /** Returns why a rank will make no more calls that this one hears of, or null. */
    @Nullable
    Fault absence(Target peer, String what) {
        Fault refusal = peer.refusal();
        return refusal == null && !context.isForLeaving() && contexts.peers.isLeaving(peer.serial())
                ? closing(peer, "Yonder", what)
                : refusal;
    }

    private Fault closing(Target peer, String closed, String what) {
        return contexts.peers.fault(
                peer.serial(),
                ErrorCode.COLLECTIVE_MISMATCH,
                contexts.peers.name(peer.serial()) + " is closing " + closed + ", while this rank waits for it in "
                        + what);
    }

    @Override
    public @Nullable Fault obstacle(int member, String what) {
        Fault obstacle = obstacle(contexts.mesh.target(context.serialOf(member)), what, WaitKind.MEMBER);
        return obstacle != null ? obstacle : recoveryAwaiting(Thread.currentThread(), other -> other == member);
    }

    @Override
    public @Nullable Fault obstacleToAny(Thread waiter) {
        return isAwaitedInRecovery() ? recoveryAwaiting(waiter, member -> member >= 0) : null;
    }

    /** Waits, interruptibly, for a message from any member, for as long as {@link #obstacleToAnySender} allows. */
    void awaitAnySender(BooleanSupplier arrived) {
        Thread waiter = Thread.currentThread();
        Progress.Blocker blocker = new Progress.Blocker("receive from any rank", context.name(), List.of(), true);
        while (!arrived.getAsBoolean()) {
            contexts.engine.await(
                    () -> arrived.getAsBoolean() || obstacleToAnySender(waiter) != null,
                    Progress.FOREVER,
                    true,
                    blocker);
            Fault obstacle = obstacleToAnySender(waiter);
            if (obstacle != null) {
                contexts.mailboxes.dispatchAll();
                if (!arrived.getAsBoolean()) {
                    throw context.report(obstacle);
                }
            }
        }
    }

    /** Returns why a message from any member may never come, or null. One that has failed may have been its sender. */
    @Nullable
    Fault obstacleToAnySender(Thread waiter) {
        Fault fault = context.errorAt(Long.MAX_VALUE);
        fault = fault != null ? context.explain(fault) : context.firstFailure();
        fault = fault != null ? fault : obstacleToAny(waiter);
        if (fault != null || context.size() == 1) {
            return fault;
        }
        for (int member = 0; member < context.size(); member++) {
            if (member != context.rank() && !contexts.peers.isLeaving(context.serialOf(member))) {
                return null;
            }
        }
        return new Fault(
                ErrorCode.COLLECTIVE_MISMATCH,
                "every other member is closing Yonder, while this rank waits in receive");
    }

    /**
     * For waits that no probe can follow. Returns the failure that one of some members is handling in a close or a shrink, if
     * this context has been hit too or the thread is the one expected there. Otherwise null.
     */
    private @Nullable Fault recoveryAwaiting(Thread waiter, IntPredicate whichMembers) {
        return contexts.recoveries.failureBehind(context, call -> {
            LocalContext other = contexts.find(call.contextId());
            return call.handlesFailure()
                    && whichMembers.test(context.rankOf(call.source()))
                    && (context.failure() != null
                            || other == context
                            || (other != null && other.user.refersTo(waiter)));
        });
    }

    @Override
    public @Nullable Fault recoveryOf(int member) {
        return contexts.recoveries.failureBehind(context, call -> call.source() == context.serialOf(member));
    }

    @Override
    public boolean isAwaitedInRecovery() {
        return !contexts.recoveries.isEmpty();
    }

    @Override
    public boolean isInRecovery(Thread thread) {
        return contexts.recoveries.isRecovering(thread);
    }

    @Override
    public Context.Wait beginLockWait(String call, boolean timed, Supplier<List<Context.Holder>> holders) {
        return contexts.cycles.begin(
                context,
                call,
                0,
                !timed,
                () -> holders.get().stream()
                        .map(holder -> new WaitCycles.Edge(context.serialOf(holder.member()), holder.lock()))
                        .toList());
    }

    @Override
    public Context.Wait beginWait(String call, int... members) {
        return contexts.cycles.begin(
                context,
                call,
                0,
                false,
                () -> IntStream.of(members)
                        .mapToObj(member -> new WaitCycles.Edge(context.serialOf(member), WaitCycles.USER))
                        .toList());
    }

    @Override
    public void findHoldersBy(LongFunction<@Nullable Thread> finder) {
        holderFinder = finder;
    }

    /** The caller holds the progress lock. */
    @Nullable
    Thread holderOf(long lock) {
        LongFunction<@Nullable Thread> finder = holderFinder;
        return finder == null ? null : finder.apply(lock);
    }
}
