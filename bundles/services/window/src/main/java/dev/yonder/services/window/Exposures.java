package dev.yonder.services.window;

import dev.yonder.Group;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The target's side of post and start. An origin's nth completion ends the nth exposure to it, so one that ended in a failure
 * shifts no later one. Thread-safe.
 */
final class Exposures {
    private final WindowState site;
    private final Epochs epochs;
    private final Map<Member, Pair> pairs = new ConcurrentHashMap<>();
    private final Function<Member, Pair> newPair;
    private final Map<LossKey, Fault> losses = new ConcurrentHashMap<>();
    /** Goes up by one when a thread starts to end an exposure, and by one when it is done. */
    private final AtomicLong phase = new AtomicLong();
    /** The exposures so far. Epochs let one thread at a time post. */
    private long posted;

    // The last two groups used. A race is harmless, because their fields are final.
    private @Nullable Chosen newer;
    private @Nullable Chosen older;

    private record Pair(Signal posts, Signal completions) {}

    private record LossKey(int origin, long number) {}

    /** The peers of a group, and their signals in the same order. */
    @SuppressWarnings("ArrayRecordComponent")
    private record Chosen(Group group, Member[] members, Signal[] posts, Signal[] completions) {}

    Exposures(WindowState site) {
        this.site = site;
        epochs = site.epochs;
        newPair = member -> new Pair(new Signal(site, member, true), new Signal(site, member, false));
    }

    @SuppressWarnings("ReferenceEquality")
    private Chosen signalsOf(Group group) {
        Chosen first = newer;
        if (first != null && first.group == group) {
            return first;
        }
        Chosen second = older;
        return second != null && second.group == group ? second : choose(group);
    }

    private Chosen choose(Group group) {
        int[] ranks = site.context.ranksOf(group);
        Chosen chosen = new Chosen(group, new Member[ranks.length], new Signal[ranks.length], new Signal[ranks.length]);
        for (int i = 0; i < ranks.length; i++) {
            Pair pair = pairs.computeIfAbsent(site.members[ranks[i]], newPair);
            chosen.members[i] = pair.posts.member;
            chosen.posts[i] = pair.posts;
            chosen.completions[i] = pair.completions;
        }
        older = newer;
        newer = chosen;
        return chosen;
    }

    /** Takes whether to wait for the posts. */
    Epoch start(Group group, boolean checked) {
        Chosen targets = signalsOf(group);
        StartEpoch epoch = new StartEpoch(targets);
        epochs.beginStart();
        for (Signal post : targets.posts()) {
            post.awaited++;
        }
        try {
            site.context.markUser();
            for (int i = 0; checked && i < targets.posts().length; i++) {
                targets.posts()[i].await("start", false);
            }
            epochs.open(epoch);
            return epoch;
        } catch (RuntimeException e) {
            for (Signal post : targets.posts()) {
                post.awaited--;
            }
            epochs.endStart();
            throw e;
        }
    }

    private final class StartEpoch extends Claim {
        private final Signal[] completions;

        StartEpoch(Chosen targets) {
            super(targets.members());
            completions = targets.completions();
        }

        @Override
        boolean covers(Member member) {
            return Arrays.asList(members).contains(member);
        }

        @Override
        public void close() {
            if (epochs.end(this, false)) {
                try {
                    site.awaitOperations(members, false);
                    complete(epochs.endLosses(this));
                } finally {
                    epochs.endStart();
                }
            }
        }

        /** Notes outlast a swap of any length, and need no order here: whatever they announce has completed. */
        private void complete(LossReport lost) {
            boolean noted = false;
            for (Signal completion : completions) {
                if (lost.isEmpty()) {
                    noted |= completion.send();
                } else {
                    completion.sendWithLosses(lost.encode());
                    noted = true;
                }
            }
            if (noted) {
                site.engine.progress();
            }
            lost.throwUnseen();
        }
    }

    /** Caller holds the progress lock. Records an origin's nth completion, and the loss that it reports. */
    void onComplete(int origin, long number, @Nullable Fault loss) {
        if (loss != null) {
            losses.put(new LossKey(origin, number), loss);
        }
        site.control.counter(origin, false).onNote(number);
    }

    Exposure post(Group group) {
        Chosen origins = signalsOf(group);
        epochs.beginExposure();
        while (phase.get() != 2 * posted) {
            // Another thread is one store from having ended the last exposure.
            Thread.yield();
        }
        boolean noted = false;
        for (int i = 0; i < origins.posts().length; i++) {
            noted |= origins.posts()[i].send();
            origins.completions()[i].awaited++;
        }
        if (noted) {
            site.engine.progress();
        }
        site.context.markUser();
        return new OpenExposure(origins.completions());
    }

    private final class OpenExposure implements Exposure {
        private final Signal[] completions;
        private final long timesMetAtPost = site.context.failuresReported();
        /** The phase for as long as nobody has started to end it. */
        private final long open = 2 * posted++;
        /** Written before the phase passes this exposure. */
        private @Nullable Fault failure;

        OpenExposure(Signal[] completions) {
            this.completions = completions;
        }

        @Override
        public boolean test() {
            site.engine.progress();
            if (phase.get() == open && (site.isClosed() || (!mayStillCome() && tryEnd()))) {
                return true;
            }
            if (phase.get() <= open + 1) {
                return false;
            }
            if (failure != null) {
                throw failure.exception();
            }
            return true;
        }

        private boolean mayStillCome() {
            for (Signal completion : completions) {
                if (site.context.waits().obstacle(completion.member.rank, "Exposure.test") == null
                        && !completion.holds()) {
                    return true;
                }
            }
            return false;
        }

        @Override
        public void close() {
            if (!site.isClosed() && !tryEnd() && phase.get() == open + 1) {
                site.engine.await(() -> phase.get() > open + 1 || site.isClosed());
            }
        }

        /** Waits for every origin and throws the first failure. Returns false if another call has ended it, or is at that. */
        private boolean tryEnd() {
            if (!phase.compareAndSet(open, open + 1)) {
                return false;
            }
            try {
                site.context.markUser();
                YonderException first = null;
                for (Signal completion : completions) {
                    try {
                        await(completion);
                    } catch (YonderException e) {
                        first = Losses.firstOf(first, e);
                    }
                }
                if (first != null) {
                    failure = Fault.of(first);
                    throw first;
                }
                return true;
            } finally {
                epochs.endExposure();
                phase.set(open + 2);
                site.engine.signal();
            }
        }

        private void await(Signal completion) {
            // A failure's exception may have skipped something that the origin waits for.
            completion.await("Exposure.close", site.context.failuresReported() != timesMetAtPost);
            site.checkUsable();
            int origin = completion.member.rank;
            Fault loss = losses.isEmpty() ? null : losses.remove(new LossKey(origin, completion.awaited));
            if (loss != null) {
                throw loss.exception();
            }
        }
    }
}
