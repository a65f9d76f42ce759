package dev.yonder.services.window;

import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The calls that end the epochs of a whole window: a fence, and its close. Thread-safe. */
final class Synchroniser {
    private static final String FENCE = "Window.fence";

    private final WindowState site;
    private final Epochs epochs;

    Synchroniser(WindowState site) {
        this.site = site;
        this.epochs = site.epochs;
    }

    void fence() {
        epochs.checkFence();
        boolean synchronised = false;
        try {
            site.awaitOperations(site.members, false);
            Losses.Report lost = site.losses.end(site.losses.fenced);
            List<Fault> faults = exchange(lost);
            synchronised = true;
            if (faults != null) {
                Losses.throwAll(faults);
            }
        } finally {
            epochs.fenced(synchronised || site.context.isSound());
        }
    }

    /** The fence's barrier. Returns what this rank has to throw, or null if no rank lost anything. */
    private @Nullable List<Fault> exchange(Losses.Report lost) {
        try {
            return site.context.barrier(FENCE, !lost.isEmpty()) ? exchangeReports(lost) : null;
        } catch (YonderException e) {
            for (Fault fault : lost.unseen()) {
                e.addSuppressed(fault.exception());
            }
            throw e;
        }
    }

    private List<Fault> exchangeReports(Losses.Report lost) {
        List<Fault> faults = new ArrayList<>(lost.unseen());
        site.context
                .allgatherReports(FENCE, LostIncoming.encode(lost.byTarget()))
                .forEach((origin, report) -> {
                    Fault fault = LostIncoming.decode(site.context, origin, ByteBuffer.wrap(report));
                    if (fault != null && origin != site.rank) {
                        faults.add(fault);
                    }
                });
        return faults;
    }

    /** Ends every open epoch and completes every operation, and then throws the first loss. */
    void endAll() {
        List<Runnable> steps = new ArrayList<>();
        epochs.stillOpen().forEach(epoch -> steps.add(epoch::close));
        steps.add(() -> {
            epochs.fenced(false);
            site.awaitOperations(site.members, false);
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
                first = firstOf(first, e);
            }
        }
        if (first != null) {
            throw first;
        }
    }

    /** Returns the first failure, with the next suppressed in it. */
    static YonderException firstOf(@Nullable YonderException first, YonderException next) {
        if (first == null) {
            return next;
        }
        first.addSuppressed(next);
        return first;
    }
}
