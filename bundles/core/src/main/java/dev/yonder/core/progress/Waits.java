package dev.yonder.core.progress;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Progress;
import dev.yonder.counters.Counter;
import dev.yonder.counters.Counters;
import dev.yonder.counters.Metric;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The threads of one member that are in a long wait, and the rule by which those of a stopping bundle give up. Thread-safe. */
public final class Waits {
    /** How often a long wait checks whether it must give up. A shorter wait is not listed. */
    public static final long PERIOD_NS = 250_000_000;

    private static final long COUNTED_NS = 1_000_000_000;
    private static final long NEVER = Long.MIN_VALUE;

    /** The frames that are not the program's. */
    private static final Pattern OWN_CLASS = Pattern.compile(
            "(java|jdk|sun|org\\.agrona|com\\.lmax)\\..*|dev\\.yonder\\.([A-Z].*|"
                    + "(core|services|internal|window|handle|offload|storage|dpu|spi|transport|linux|control|counters)\\..*)");

    private final Map<Thread, Wait> byThread = new ConcurrentHashMap<>();
    private final Counter longWaits;

    /** Null while no bundle is stopping. */
    private volatile @Nullable StopRule stopRule;

    /** Decides, on a thread that waits for another rank's program, whether it gives up. */
    public interface StopRule {
        /** Takes the time that the thread has waited under this rule. Returns why it gives up, or null. */
        @Nullable
        String reasonToGiveUp(long waitedNs);
    }

    /** One thread's wait. Only that thread checks and closes it. */
    public final class Wait implements AutoCloseable {
        private final Thread thread = Thread.currentThread();
        private final long sinceNs;
        private final Supplier<Progress.Blocker> blocker;
        private long underRuleSinceNs = NEVER;

        private Wait(long sinceNs, Supplier<Progress.Blocker> blocker) {
            this.sinceNs = sinceNs;
            this.blocker = blocker;
        }

        /** Throws {@code CLOSED} if the thread works for a bundle that is stopping, and has waited long enough. */
        public void checkStop() {
            StopRule rule = stopRule;
            if (rule == null) {
                underRuleSinceNs = NEVER;
                return;
            }
            long nowNs = System.nanoTime();
            underRuleSinceNs = underRuleSinceNs == NEVER ? nowNs : underRuleSinceNs;
            String why = rule.reasonToGiveUp(nowNs - underRuleSinceNs);
            if (why != null) {
                throw new YonderException(ErrorCode.CLOSED, why);
            }
        }

        /** Returns the program's innermost frame, or an empty text on one of Yonder's own threads. */
        public String site() {
            return Stream.of(thread.getStackTrace())
                    .filter(frame -> !OWN_CLASS.matcher(frame.getClassName()).matches())
                    .findFirst()
                    .map(frame -> frame.getClassName() + "." + frame.getMethodName()
                            + (frame.getLineNumber() < 0 ? "" : ":" + frame.getLineNumber()))
                    .orElse("");
        }

        private Monitor.WaitState state(long nowNs) {
            Progress.Blocker now = blocker.get();
            return new Monitor.WaitState(
                    thread.getName().isEmpty() ? "#" + thread.threadId() : thread.getName(),
                    TimeUnit.NANOSECONDS.toMillis(nowNs - sinceNs),
                    now.call(),
                    now.place(),
                    now.ranks(),
                    site());
        }

        @Override
        public void close() {
            byThread.remove(thread, this);
        }
    }

    Waits(Counters counters) {
        longWaits = counters.group().counter(Metric.WAITING_THREADS);
    }

    /**
     * Lists the calling thread's wait until it is closed, unless that is part of a listed one.
     *
     * @param blocker called on any thread that does not hold the progress lock
     */
    public Wait begin(long sinceNs, Supplier<Progress.Blocker> blocker) {
        Wait wait = new Wait(sinceNs, blocker);
        byThread.putIfAbsent(wait.thread, wait);
        return wait;
    }

    /** Sets the rule while a bundle is stopping, and clears it with null. */
    public void setStopRule(@Nullable StopRule rule) {
        stopRule = rule;
    }

    boolean hasStopRule() {
        return stopRule != null;
    }

    /** The caller holds the progress lock. */
    void tick() {
        long count = 0;
        if (!byThread.isEmpty()) {
            count = olderThan(COUNTED_NS, System.nanoTime()).count();
        }
        longWaits.set(count);
    }

    private Stream<Wait> olderThan(long ageNs, long nowNs) {
        return byThread.values().stream().filter(wait -> nowNs - wait.sinceNs >= ageNs);
    }

    /** As {@link Monitor#waits()}. */
    public List<Monitor.WaitState> states() {
        long nowNs = System.nanoTime();
        return olderThan(PERIOD_NS, nowNs)
                .map(wait -> wait.state(nowNs))
                .sorted(Comparator.comparingLong(Monitor.WaitState::waitedMs).reversed())
                .toList();
    }
}
