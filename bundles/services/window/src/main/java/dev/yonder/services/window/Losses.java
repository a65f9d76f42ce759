package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The failed operations of a window's epochs. A loss is pending until its epoch ends or its own request reports it.
 * While it is pending, every flush of its target throws, and so does the end of the epoch. Thread-safe; no method
 * blocks.
 */
final class Losses {
    static final int EVERY_TARGET = -1;

    /** The losses outside any lock or start. The next fence or the window's close reports them. */
    final EpochLosses ofFence = new EpochLosses();

    private final List<EpochLosses> withLosses = new ArrayList<>();
    /** By target, the last loss that was pending when its epoch ended. */
    private final Map<Integer, Ended> ended = new HashMap<>();
    /** Twice the number of changes, plus one while any epoch has losses. Writers hold the monitor. */
    private volatile long state;

    /** One epoch's losses, by target. */
    static class EpochLosses {
        private @Nullable Map<Integer, Loss> byTarget;
    }

    /** The operations that one epoch has lost on one target. */
    private static final class Loss {
        final Fault first;
        /** How many of them no request has reported. */
        long unseen;

        Loss(Fault first) {
            this.first = first;
        }
    }

    private record Ended(Fault fault, long state) {}

    /** Records a lost operation in these epochs. Run the result when its request has reported it. */
    synchronized Runnable add(List<EpochLosses> epochs, int target, Fault fault) {
        List<Loss> losses = new ArrayList<>();
        for (EpochLosses epoch : epochs) {
            if (epoch.byTarget == null) {
                epoch.byTarget = new TreeMap<>();
                withLosses.add(epoch);
            }
            Loss loss = epoch.byTarget.computeIfAbsent(target, _ -> new Loss(fault));
            loss.unseen++;
            losses.add(loss);
        }
        recordChange();
        return () -> markSeen(losses);
    }

    private synchronized void markSeen(List<Loss> losses) {
        losses.forEach(loss -> loss.unseen--);
    }

    private void recordChange() {
        long next = (state | 1) + 1;
        state = withLosses.isEmpty() ? next : next | 1;
    }

    /** Says whether any epoch has losses. */
    boolean hasAny() {
        return (state & 1) != 0;
    }

    /** Removes and returns an epoch's losses. Its operations must have completed. */
    LossReport end(EpochLosses epoch) {
        return hasAny() ? endWithLosses(epoch) : LossReport.NONE;
    }

    private synchronized LossReport endWithLosses(EpochLosses epoch) {
        Map<Integer, Loss> losses = epoch.byTarget;
        if (losses == null) {
            return LossReport.NONE;
        }
        epoch.byTarget = null;
        withLosses.remove(epoch);
        recordChange();
        LossReport report = new LossReport(new TreeMap<>(), new ArrayList<>());
        losses.forEach((target, loss) -> {
            report.byTarget().put(target, loss.first);
            if (loss.unseen > 0) {
                report.unseen().add(loss.first);
                ended.put(target, new Ended(loss.first, state));
            }
        });
        return report;
    }

    /** A flush reads this before it checks its epoch, and passes it to {@link #check}. */
    long mark() {
        return state;
    }

    /** Says whether a flush with that mark has nothing to check. */
    boolean isClearSince(long mark) {
        return state == (mark & ~1);
    }

    /** Throws the target's losses that have been pending since the mark, even if another thread has ended the epoch. */
    synchronized void check(long mark, int flushed) {
        IntPredicate targets = target -> flushed == EVERY_TARGET || target == flushed;
        Map<Integer, Fault> faults = new TreeMap<>();
        ended.forEach((target, loss) -> {
            if (loss.state > mark && targets.test(target)) {
                faults.put(target, loss.fault);
            }
        });
        for (EpochLosses epoch : withLosses) {
            Objects.requireNonNull(epoch.byTarget).forEach((target, loss) -> {
                if (loss.unseen > 0 && targets.test(target)) {
                    faults.putIfAbsent(target, loss.first);
                }
            });
        }
        throwAll(List.copyOf(faults.values()));
    }

    /** Throws one fault and suppresses the others. PEER_FAILED comes last, since a program may continue after it. */
    static void throwAll(List<Fault> faults) {
        YonderException thrown = faults.stream()
                .sorted(Comparator.comparing(fault -> fault.code() == ErrorCode.PEER_FAILED))
                .map(Fault::exception)
                .reduce(Losses::firstOf)
                .orElse(null);
        if (thrown != null) {
            throw thrown;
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

    /** Runs every step, and then throws the first failure. */
    static void runAll(List<Runnable> steps) {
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
}
