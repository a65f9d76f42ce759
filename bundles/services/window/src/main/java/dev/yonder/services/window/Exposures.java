package dev.yonder.services.window;

import dev.yonder.Group;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.window.Exposure;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The target's side of post and start. An origin's nth completion ends the nth exposure to it, so one that ended in a failure
 * shifts no later one. Thread-safe.
 */
final class Exposures {
    private final WindowState site;
    private final Partners partners;
    private final Map<Completion, Fault> losses = new ConcurrentHashMap<>();
    /** Goes up by one when a thread starts to end an exposure, and by one when it is done. */
    private final AtomicLong phase = new AtomicLong();
    /** The exposures so far. Epochs let one thread at a time post. */
    private long posted;

    private record Completion(int origin, long number) {}

    Exposures(WindowState site, Partners partners) {
        this.site = site;
        this.partners = partners;
    }

    /** Caller holds the progress lock. Records an origin's nth completion, and the loss that it reports. */
    void onComplete(int origin, long number, @Nullable Fault loss) {
        if (loss != null) {
            losses.put(new Completion(origin, number), loss);
        }
        site.control.counter(origin, false).onNote(number);
    }

    Exposure post(Group group) {
        Partners.Chosen origins = partners.of(group);
        site.epochs.beginExposure();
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
                        first = Synchroniser.firstOf(first, e);
                    }
                }
                if (first != null) {
                    failure = Fault.of(first);
                    throw first;
                }
                return true;
            } finally {
                site.epochs.endExposure();
                phase.set(open + 2);
                site.engine.signal();
            }
        }

        private void await(Signal completion) {
            // A failure's exception may have skipped something that the origin waits for.
            completion.await("Exposure.close", site.context.failuresReported() != timesMetAtPost);
            site.checkUsable();
            Fault loss =
                    losses.isEmpty() ? null : losses.remove(new Completion(completion.member.rank, completion.awaited));
            if (loss != null) {
                throw loss.exception();
            }
        }
    }
}
