package dev.yonder.services.window;

import dev.yonder.YonderException;
import dev.yonder.core.progress.Fault;
import dev.yonder.window.Exposure;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The target's side of post and start. An origin's nth completion ends the nth exposure to it, so one that ended in a failure
 * shifts no later one. Thread-safe.
 */
final class Exposures {
    private final Site site;
    private final Epochs epochs;
    /** For each origin, the exposures to it so far, and its completions so far. */
    private final AtomicLongArray posted;

    private final AtomicLongArray completed;
    private final Map<Completion, Fault> losses = new ConcurrentHashMap<>();

    private record Completion(int origin, long number) {}

    Exposures(Site site, Epochs epochs) {
        this.site = site;
        this.epochs = epochs;
        posted = new AtomicLongArray(site.context.size());
        completed = new AtomicLongArray(site.context.size());
        site.on(Site.Topic.COMPLETE, (origin, _, report) -> onComplete(origin, report));
    }

    private void onComplete(int origin, ByteBuffer report) {
        Fault loss = LostIncoming.decode(site, origin, report);
        if (loss != null) {
            losses.put(new Completion(origin, completed.get(origin) + 1), loss);
        }
        completed.incrementAndGet(origin);
    }

    Exposure post(int[] origins) {
        epochs.beginExposure();
        site.context.noteUser();
        Completion[] awaited = new Completion[origins.length];
        for (int i = 0; i < origins.length; i++) {
            awaited[i] = new Completion(origins[i], posted.incrementAndGet(origins[i]));
            site.note(origins[i], Site.Topic.POST);
        }
        site.parts.engine().progress();
        return new OpenExposure(awaited);
    }

    private boolean hasCome(Completion completion) {
        return completed.get(completion.origin) >= completion.number;
    }

    private void await(Completion completion, long timesMetAtPost) {
        BooleanSupplier over = () -> hasCome(completion) || site.isClosed();
        if (site.parts.roster().timesMet() == timesMetAtPost) {
            site.context.waits().await(completion.origin, over, "Exposure.close", false);
        } else {
            // The failure's exception may have skipped something that the origin waits for.
            site.context.waits().awaitAfterFailure(completion.origin, over, "Exposure.close");
        }
        site.checkUsable();
        Fault loss = losses.isEmpty() ? null : losses.remove(completion);
        if (loss != null) {
            throw loss.exception();
        }
    }

    private final class OpenExposure implements Exposure {
        private final Completion[] awaited;
        private final long timesMetAtPost = site.parts.roster().timesMet();
        private final ReentrantLock ending = new ReentrantLock();
        // Under the lock.
        private boolean ended;
        private @Nullable Fault failure;

        OpenExposure(Completion[] awaited) {
            this.awaited = awaited;
        }

        @Override
        public boolean test() {
            site.parts.engine().progress();
            if (!ending.tryLock()) {
                return false;
            }
            try {
                if (failure != null) {
                    throw failure.exception();
                }
                if (!ended && !site.isClosed() && Arrays.stream(awaited).anyMatch(this::mayStillCome)) {
                    return false;
                }
                close();
                return true;
            } finally {
                ending.unlock();
            }
        }

        private boolean mayStillCome(Completion completion) {
            return site.context.waits().obstacle(completion.origin, "Exposure.test") == null && !hasCome(completion);
        }

        @Override
        public void close() {
            ending.lock();
            try {
                if (!ended && !site.isClosed()) {
                    ended = true;
                    awaitAll();
                }
            } finally {
                ending.unlock();
            }
        }

        private void awaitAll() {
            try {
                Synchroniser.inTurn(Arrays.stream(awaited)
                        .<Runnable>map(completion -> () -> await(completion, timesMetAtPost))
                        .toArray(Runnable[]::new));
            } catch (YonderException e) {
                failure = Fault.of(e);
                throw e;
            } finally {
                epochs.endExposure();
            }
        }
    }
}
