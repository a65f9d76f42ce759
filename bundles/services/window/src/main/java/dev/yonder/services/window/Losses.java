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
 * The operations that a window's epochs have lost. A loss stands until its epoch ends: every flush of its target throws until
 * then, on any thread, and so does the end. It stands no longer once the operation's own request has reported it. Thread-safe;
 * nothing waits under its monitor.
 */
final class Losses {
    static final int EVERY_TARGET = -1;

    /** The losses outside any lock or start. The next fence, or the window's close, ends them. */
    final Account fenced = new Account();

    private final List<Account> withLosses = new ArrayList<>();
    /** By target, the last loss that stood when its epoch ended. */
    private final Map<Integer, Ended> ended = new HashMap<>();
    /** Twice the number of changes, plus one while an account has losses. Written under the monitor. */
    private volatile long state;

    /** One epoch's losses, by target. */
    static class Account {
        private @Nullable Map<Integer, Loss> byTarget;
    }

    /** The operations that one epoch has lost on one target. */
    private static final class Loss {
        final Fault first;
        /** How many no request has reported. */
        long unseen;

        Loss(Fault first) {
            this.first = first;
        }
    }

    private record Ended(Fault fault, long state) {}

    /** Records a lost operation in the epochs that cover it. Returns what to run once its request has reported it. */
    synchronized Runnable add(List<Account> accounts, int target, Fault fault) {
        List<Loss> losses = new ArrayList<>();
        for (Account account : accounts) {
            if (account.byTarget == null) {
                account.byTarget = new TreeMap<>();
                withLosses.add(account);
            }
            Loss loss = account.byTarget.computeIfAbsent(target, _ -> new Loss(fault));
            loss.unseen++;
            losses.add(loss);
        }
        noteChange();
        return () -> markSeen(losses);
    }

    private synchronized void markSeen(List<Loss> losses) {
        losses.forEach(loss -> loss.unseen--);
    }

    private void noteChange() {
        long next = (state | 1) + 1;
        state = withLosses.isEmpty() ? next : next | 1;
    }

    /** Says whether any epoch has losses. */
    boolean hasAny() {
        return (state & 1) != 0;
    }

    /** Ends an epoch's losses, once its operations have ended, and returns them. */
    LossReport end(Account account) {
        return hasAny() ? endSlowly(account) : LossReport.NONE;
    }

    private synchronized LossReport endSlowly(Account account) {
        Map<Integer, Loss> losses = account.byTarget;
        if (losses == null) {
            return LossReport.NONE;
        }
        account.byTarget = null;
        withLosses.remove(account);
        noteChange();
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

    /** Returns what a flush must read before it checks its epoch, and then pass to {@link #check}. */
    long mark() {
        return state;
    }

    /** Says whether a flush with that mark has nothing to check. */
    boolean isClearSince(long mark) {
        return state == (mark & ~1);
    }

    /** Throws the losses on the flushed target that stand, or that stood since the mark: another thread may have ended the epoch. */
    synchronized void check(long mark, int flushed) {
        IntPredicate targets = target -> flushed == EVERY_TARGET || target == flushed;
        Map<Integer, Fault> faults = new TreeMap<>();
        ended.forEach((target, loss) -> {
            if (loss.state > mark && targets.test(target)) {
                faults.put(target, loss.fault);
            }
        });
        for (Account account : withLosses) {
            Objects.requireNonNull(account.byTarget).forEach((target, loss) -> {
                if (loss.unseen > 0 && targets.test(target)) {
                    faults.putIfAbsent(target, loss.first);
                }
            });
        }
        throwAll(List.copyOf(faults.values()));
    }

    /** Throws one fault and suppresses the others. PEER_FAILED comes last, since a program may continue after it. */
    static void throwAll(List<Fault> faults) {
        List<Fault> sorted = new ArrayList<>(faults);
        sorted.sort(Comparator.comparing(fault -> fault.code() == ErrorCode.PEER_FAILED));
        YonderException thrown = null;
        for (Fault fault : sorted) {
            thrown = firstOf(thrown, fault.exception());
        }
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
}
