package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.Group;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Engine;
import dev.yonder.core.progress.Fault;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Opens and closes a window's epochs: locks, starts and fences. Thread-safe. */
final class Synchroniser {
    private final Site site;
    private final Epochs epochs;
    private final Locks locks;
    /** For each member, the posts that have come and not been used. Negative if used on a promise. */
    private final AtomicIntegerArray posts;

    Synchroniser(Site site, Locks locks) {
        this.site = site;
        this.epochs = site.epochs;
        this.locks = locks;
        posts = new AtomicIntegerArray(site.context.size());
        site.on(Site.Topic.POST, (member, _, _) -> posts.incrementAndGet(member));
    }

    /** Locks one target; null after the timeout. */
    @Nullable
    Epoch lock(LockType type, int target, long timeoutNs) {
        return take(claimOne(type, target), grants -> {
            Locks.Grant grant = locks.acquire(target, type, timeoutNs);
            return grant != null && grants.add(grant);
        });
    }

    Epoch lockAll() {
        return Objects.requireNonNull(take(epochs.claimLock(epochs.everyone()), grants -> {
            for (int member : epochs.everyone()) {
                try {
                    if (!site.context.hasFailed(member)) {
                        grants.add(Objects.requireNonNull(locks.acquire(member, LockType.SHARED, Engine.FOREVER)));
                    }
                } catch (YonderException e) {
                    if (e.code() != ErrorCode.PEER_FAILED || !site.context.hasFailed(member)) {
                        throw e;
                    }
                }
            }
            return true;
        }));
    }

    Epoch lockUnchecked(LockType type, int target) {
        return Objects.requireNonNull(take(claimOne(type, target), _ -> true));
    }

    Epoch lockAllUnchecked() {
        return Objects.requireNonNull(take(epochs.claimLock(epochs.everyone()), _ -> true));
    }

    private Epochs.Claim claimOne(LockType type, int target) {
        Objects.requireNonNull(type, "type");
        site.context.checkRank("target", target);
        return epochs.claimLock(new int[] {target});
    }

    private @Nullable Epoch take(Epochs.Claim claim, Predicate<List<Locks.Grant>> acquire) {
        List<Locks.Grant> grants = new ArrayList<>();
        boolean opened = false;
        try {
            if (!acquire.test(grants)) {
                return null;
            }
            Epoch epoch = new OpenEpoch(
                    claim,
                    grants.stream().anyMatch(Locks.Grant::afterFailure),
                    _ -> grants.forEach(grant -> locks.release(grant, true)));
            epochs.open(claim, epoch);
            opened = true;
            return epoch;
        } finally {
            if (!opened) {
                epochs.end(claim);
                grants.forEach(grant -> locks.release(grant, false));
            }
        }
    }

    Epoch start(Group group, boolean checked) {
        int[] targets = site.team.ranksOf(group);
        Epochs.Claim claim = epochs.claimStart(targets);
        try {
            site.context.noteUser();
            for (int target : checked ? targets : new int[0]) {
                site.context.waits().await(target, () -> posts.get(target) > 0 || site.isClosed(), "start", false);
                site.checkOpen();
            }
            Epoch epoch = new OpenEpoch(claim, false, lost -> complete(targets, lost));
            epochs.open(claim, epoch);
            for (int target : targets) {
                posts.decrementAndGet(target);
            }
            return epoch;
        } catch (RuntimeException e) {
            epochs.end(claim);
            throw e;
        }
    }

    /** Notes outlast a swap of any length, and need no order here: whatever they announce has completed. */
    private void complete(int[] targets, Map<Integer, Fault> lost) {
        byte[] report = LostIncoming.encode(lost);
        for (int target : targets) {
            site.note(target, Site.Topic.COMPLETE, report);
        }
        site.parts.engine().progress();
    }

    void fence() {
        epochs.checkFence();
        boolean synchronised = false;
        try {
            site.awaitOperations(epochs.everyone(), false);
            Losses.Report lost = site.losses.end(site.losses.fenced);
            List<Fault> faults = new ArrayList<>(lost.unseen());
            try {
                site.context
                        .barrier("Window.fence", LostIncoming.encode(lost.byTarget()))
                        .forEach((origin, report) -> {
                            Fault fault = LostIncoming.decode(site, origin, ByteBuffer.wrap(report));
                            if (fault != null && origin != site.context.rank()) {
                                faults.add(fault);
                            }
                        });
            } catch (YonderException e) {
                faults.forEach(fault -> e.addSuppressed(fault.exception()));
                throw e;
            }
            synchronised = true;
            Losses.throwAll(faults);
        } finally {
            epochs.fenced(synchronised || site.context.isSound());
        }
    }

    /** Ends every open epoch and completes every operation, and then throws the first loss. */
    void endAll() {
        List<Runnable> steps = new ArrayList<>();
        epochs.stillOpen().forEach(epoch -> steps.add(epoch::close));
        steps.add(() -> {
            epochs.fenced(false);
            site.awaitOperations(epochs.everyone(), false);
            site.losses.end(site.losses.fenced).check();
        });
        inTurn(steps.toArray(Runnable[]::new));
    }

    /** Runs every step, and then throws the first failure. */
    static void inTurn(Runnable... steps) {
        YonderException first = null;
        for (Runnable step : steps) {
            try {
                step.run();
            } catch (YonderException e) {
                if (first == null) {
                    first = e;
                } else {
                    first.addSuppressed(e);
                }
            }
        }
        if (first != null) {
            throw first;
        }
    }

    private final class OpenEpoch implements Epoch {
        private final Epochs.Claim claim;
        private final boolean previousHolderFailed;
        /** Takes what was lost, by target. */
        private final Consumer<Map<Integer, Fault>> afterFlush;

        private final AtomicBoolean closed = new AtomicBoolean();

        OpenEpoch(Epochs.Claim claim, boolean previousHolderFailed, Consumer<Map<Integer, Fault>> afterFlush) {
            this.claim = claim;
            this.previousHolderFailed = previousHolderFailed;
            this.afterFlush = afterFlush;
        }

        @Override
        public boolean previousHolderFailed() {
            return previousHolderFailed;
        }

        @Override
        public void close() {
            if (closed.compareAndSet(false, true)) {
                epochs.end(claim);
                site.awaitOperations(claim.members, false);
                Losses.Report lost = epochs.endLosses(claim);
                afterFlush.accept(lost.byTarget());
                lost.check();
            }
        }
    }
}
