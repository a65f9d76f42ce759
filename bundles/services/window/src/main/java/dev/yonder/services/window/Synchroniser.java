package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.Group;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Engine;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.LockType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Opens and closes a window's epochs: locks, post and start, and fences. Thread-safe. */
final class Synchroniser {
    private final Site site;
    private final Epochs epochs;
    private final Locks locks;
    /** For each member, the posts and completions that have come and not been used. Negative if used on a promise. */
    private final AtomicIntegerArray posts;

    private final AtomicIntegerArray completions;

    Synchroniser(Site site, Epochs epochs, Locks locks) {
        this.site = site;
        this.epochs = epochs;
        this.locks = locks;
        posts = new AtomicIntegerArray(site.context.size());
        completions = new AtomicIntegerArray(site.context.size());
        site.on(Site.Topic.POST, (member, _, _) -> posts.incrementAndGet(member));
        site.on(Site.Topic.COMPLETE, (member, _, _) -> completions.incrementAndGet(member));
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
                unlessFailed(() ->
                        grants.add(Objects.requireNonNull(locks.acquire(member, LockType.SHARED, Engine.FOREVER))));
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
        Runnable unlock = () -> grants.forEach(grant -> locks.release(grant.member(), grant.entry()));
        boolean opened = false;
        try {
            if (!acquire.test(grants)) {
                return null;
            }
            Epoch epoch = new OpenEpoch(claim, grants.stream().anyMatch(Locks.Grant::afterFailure), unlock);
            epochs.open(claim, epoch);
            opened = true;
            return epoch;
        } finally {
            if (!opened) {
                epochs.end(claim);
                unlock.run();
            }
        }
    }

    Epoch start(Group group, boolean checked) {
        int[] targets = site.team.ranksOf(group);
        Epochs.Claim claim = epochs.claimStart(targets);
        try {
            site.context.noteUser();
            for (int target : checked ? targets : new int[0]) {
                await(target, posts, "start");
            }
            Epoch epoch = new OpenEpoch(claim, false, () -> tell(targets, Site.Topic.COMPLETE));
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

    Exposure post(Group group) {
        int[] origins = site.team.ranksOf(group);
        epochs.beginExposure();
        site.context.noteUser();
        tell(origins, Site.Topic.POST);
        return new OpenExposure(origins);
    }

    /** Notes outlast a swap of any length, and need no order here: whatever they announce has completed. */
    private void tell(int[] members, Site.Topic topic) {
        for (int member : members) {
            site.note(member, topic);
        }
        site.parts.engine().progress();
    }

    private void await(int member, AtomicIntegerArray counts, String what) {
        site.context.awaitMember(member, () -> counts.get(member) > 0 || site.isClosed(), what, false);
        site.checkOpen();
    }

    void fence() {
        epochs.checkFence();
        boolean synchronised = false;
        try {
            inTurn(() -> site.flush(epochs.everyone(), false), () -> site.context.barrier("Window.fence"));
            synchronised = true;
        } finally {
            epochs.fenced(synchronised || site.context.isSound());
        }
    }

    /** Ends every open epoch and completes every operation, and then throws the first loss. */
    void endAll() {
        List<Runnable> steps = new ArrayList<>();
        epochs.stillOpen().forEach(epoch -> steps.add(epoch::close));
        steps.add(() -> epochs.fenced(false));
        steps.add(() -> site.flush(epochs.everyone(), false));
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

    private static void unlessFailed(Runnable step) {
        try {
            step.run();
        } catch (YonderException e) {
            if (e.code() != ErrorCode.PEER_FAILED) {
                throw e;
            }
        }
    }

    private final class OpenEpoch implements Epoch {
        private final Epochs.Claim claim;
        private final boolean previousHolderFailed;
        private final Runnable afterFlush;
        private final AtomicBoolean closed = new AtomicBoolean();

        OpenEpoch(Epochs.Claim claim, boolean previousHolderFailed, Runnable afterFlush) {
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
                try {
                    site.flush(claim.members, false);
                } finally {
                    afterFlush.run();
                }
            }
        }
    }

    private final class OpenExposure implements Exposure {
        private final int[] origins;
        private final ReentrantLock ending = new ReentrantLock();
        private boolean ended;

        OpenExposure(int[] origins) {
            this.origins = origins;
        }

        @Override
        public boolean test() {
            site.parts.engine().progress();
            if (!ending.tryLock()) {
                return false;
            }
            try {
                if (!ended
                        && !site.isClosed()
                        && Arrays.stream(origins)
                                .anyMatch(origin -> site.context.obstacle(origin, "an exposure") == null
                                        && completions.get(origin) <= 0)) {
                    return false;
                }
                close();
                return true;
            } finally {
                ending.unlock();
            }
        }

        @Override
        public void close() {
            ending.lock();
            try {
                if (!ended && !site.isClosed()) {
                    ended = true;
                    try {
                        inTurn(Arrays.stream(origins)
                                .<Runnable>mapToObj(origin -> () -> awaitCompletion(origin))
                                .toArray(Runnable[]::new));
                    } finally {
                        epochs.endExposure();
                    }
                }
            } finally {
                ending.unlock();
            }
        }

        private void awaitCompletion(int origin) {
            await(origin, completions, "an exposure");
            completions.decrementAndGet(origin);
        }
    }
}
