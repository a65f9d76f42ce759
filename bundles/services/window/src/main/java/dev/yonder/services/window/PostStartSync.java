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
 * Post, start, complete and wait. An origin's nth start on a target matches that target's nth post, and its nth
 * completion ends the nth exposure. So an epoch that fails does not affect later ones. Thread-safe.
 */
final class PostStartSync {
    private final WindowState window;
    private final Epochs epochs;
    private final Map<WindowPeer, PeerSignals> pairs = new ConcurrentHashMap<>();
    private final Function<WindowPeer, PeerSignals> newPair;
    private final Map<LossKey, Fault> losses = new ConcurrentHashMap<>();
    /** Incremented when a thread begins to end an exposure, and again when it has finished. */
    private final AtomicLong phase = new AtomicLong();
    /** The number of exposures so far. {@link Epochs} lets one thread at a time post. */
    private long posted;

    // The last two groups used. A race is harmless, because their fields are final.
    private @Nullable GroupSignals newer;
    private @Nullable GroupSignals older;

    private record PeerSignals(Signal posts, Signal completions) {}

    private record LossKey(int origin, long number) {}

    /** The peers of a group, and their signals in the same order. */
    @SuppressWarnings("ArrayRecordComponent")
    private record GroupSignals(Group group, WindowPeer[] peers, Signal[] posts, Signal[] completions) {}

    PostStartSync(WindowState window) {
        this.window = window;
        epochs = window.epochs;
        newPair = peer -> new PeerSignals(new Signal(window, peer, true), new Signal(window, peer, false));
    }

    @SuppressWarnings("ReferenceEquality")
    private GroupSignals signalsOf(Group group) {
        GroupSignals first = newer;
        if (first != null && first.group == group) {
            return first;
        }
        GroupSignals second = older;
        return second != null && second.group == group ? second : createSignals(group);
    }

    private GroupSignals createSignals(Group group) {
        int[] ranks = window.context.ranksOf(group);
        GroupSignals signals = new GroupSignals(
                group, new WindowPeer[ranks.length], new Signal[ranks.length], new Signal[ranks.length]);
        for (int i = 0; i < ranks.length; i++) {
            PeerSignals pair = pairs.computeIfAbsent(window.peers[ranks[i]], newPair);
            signals.peers[i] = pair.posts.peer;
            signals.posts[i] = pair.posts;
            signals.completions[i] = pair.completions;
        }
        older = newer;
        newer = signals;
        return signals;
    }

    /** Opens an access epoch. If {@code checked}, it first waits for every target's post. */
    Epoch start(Group group, boolean checked) {
        GroupSignals targets = signalsOf(group);
        StartEpoch epoch = new StartEpoch(targets);
        epochs.beginStart();
        for (Signal post : targets.posts()) {
            post.awaited++;
        }
        try {
            window.context.markUser();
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

    private final class StartEpoch extends AccessEpoch {
        private final Signal[] completions;

        StartEpoch(GroupSignals targets) {
            super(targets.peers());
            completions = targets.completions();
        }

        @Override
        boolean covers(WindowPeer peer) {
            return Arrays.asList(peers).contains(peer);
        }

        @Override
        public void close() {
            if (epochs.end(this, false)) {
                try {
                    window.awaitOperations(peers, false);
                    complete(epochs.endLosses(this));
                } finally {
                    epochs.endStart();
                }
            }
        }

        /** Signals every target. The messages can be unordered, because the operations have completed. */
        private void complete(LossReport lost) {
            boolean sentMessage = false;
            for (Signal completion : completions) {
                if (lost.isEmpty()) {
                    sentMessage |= completion.send();
                } else {
                    completion.sendWithLosses(lost.encode());
                    sentMessage = true;
                }
            }
            if (sentMessage) {
                window.engine.progress();
            }
            lost.throwUnseen();
        }
    }

    /** Caller holds the progress lock. Records an origin's nth completion, and the loss that it reports. */
    void onComplete(int origin, long number, @Nullable Fault loss) {
        if (loss != null) {
            losses.put(new LossKey(origin, number), loss);
        }
        window.control.counter(origin, false).onMessage(number);
    }

    Exposure post(Group group) {
        GroupSignals origins = signalsOf(group);
        epochs.beginExposure();
        for (int pauses = 0; phase.get() != 2 * posted; pauses++) {
            // Another thread is about to finish ending the previous exposure.
            window.engine.pause(pauses);
        }
        boolean sentMessage = false;
        for (int i = 0; i < origins.posts().length; i++) {
            sentMessage |= origins.posts()[i].send();
            origins.completions()[i].awaited++;
        }
        if (sentMessage) {
            window.engine.progress();
        }
        window.context.markUser();
        return new OpenExposure(origins.completions());
    }

    private final class OpenExposure implements Exposure {
        private final Signal[] completions;
        private final long failuresAtPost = window.context.failuresReported();
        /** The value of the phase until a thread begins to end this exposure. */
        private final long open = 2 * posted++;
        /** Written before the phase moves past this exposure. */
        private @Nullable Fault failure;

        OpenExposure(Signal[] completions) {
            this.completions = completions;
        }

        @Override
        public boolean test() {
            window.engine.progress();
            if (phase.get() == open && (window.isClosed() || (!isAnyPending() && tryEnd()))) {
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

        private boolean isAnyPending() {
            for (Signal completion : completions) {
                if (window.context.waits().obstacle(completion.peer.rank, "Exposure.test") == null
                        && !completion.holds()) {
                    return true;
                }
            }
            return false;
        }

        @Override
        public void close() {
            if (!window.isClosed() && !tryEnd() && phase.get() == open + 1) {
                window.engine.await(() -> phase.get() > open + 1 || window.isClosed());
            }
        }

        /** Waits for every origin, and throws the first failure. Returns false if another call began that first. */
        private boolean tryEnd() {
            if (!phase.compareAndSet(open, open + 1)) {
                return false;
            }
            try {
                window.context.markUser();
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
                window.engine.signal();
            }
        }

        private void await(Signal completion) {
            // After a reported failure, the program may have skipped a call that the origin waits for.
            completion.await("Exposure.close", window.context.failuresReported() != failuresAtPost);
            window.checkUsable();
            int origin = completion.peer.rank;
            Fault loss = losses.isEmpty() ? null : losses.remove(new LossKey(origin, completion.awaited));
            if (loss != null) {
                throw loss.exception();
            }
        }
    }
}
