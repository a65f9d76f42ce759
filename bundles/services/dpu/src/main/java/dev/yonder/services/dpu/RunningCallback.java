package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.dpu.CallbackFlag;
import dev.yonder.dpu.DpuCallback;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One call of a callback, from its start to its return. It records what it waits for, so that a wait that would deadlock
 * throws, even if the cycle includes callbacks of other sets.
 */
final class RunningCallback {
    private static final ScopedValue<RunningCallback> CURRENT = ScopedValue.newInstance();
    /** The callbacks that wait for DPU jobs. Its monitor guards their {@link #blockedBy}, and no other lock is taken under it. */
    private static final Set<RunningCallback> WAITING = new HashSet<>();

    private static final Pattern JDK = Pattern.compile("(java|jdk|sun)\\.");
    /** The packages in which a call of Yonder's can wait. */
    private static final Pattern YONDER =
            Pattern.compile("dev\\.yonder\\.([A-Z]|(backend|control|core|internal|offload|services|spi)\\.)");

    private static final Set<String> JOINS = Set.of(
            "java.lang.Thread.join",
            "java.util.concurrent.CompletableFuture.get",
            "java.util.concurrent.CompletableFuture.join",
            "java.util.concurrent.ForkJoinTask.get",
            "java.util.concurrent.ForkJoinTask.invoke",
            "java.util.concurrent.ForkJoinTask.join",
            "java.util.concurrent.FutureTask.get");

    final Thread thread = Thread.currentThread();
    final DpuRequest request;
    /** The number of the request's jobs that end only when the callback returns. */
    final int jobs;
    /** The queues that wait for the callback. It is empty for a non-blocking one. */
    final List<RankQueue> held;

    final CallbackWatchdog watchdog = new CallbackWatchdog(this);

    private final Object caller;

    /** Tests which callbacks must return before this one's wait can end. It is null while this one does not wait. */
    private @Nullable Predicate<RunningCallback> blockedBy;

    private RunningCallback(DpuRequest request, int jobs, List<RankQueue> held) {
        this.request = request;
        this.jobs = jobs;
        caller = held.isEmpty() ? new Object() : request.caller;
        this.held = held;
    }

    /** Returns the jobs that call a callback once for each of the group's ranks, or with {@code SINGLE_CALL} once for all. */
    static List<RankJob> jobsFor(AbstractGroup group, DpuCallback callback, List<CallbackFlag> flags) {
        Objects.requireNonNull(callback, "callback");
        if (flags.contains(CallbackFlag.SINGLE_CALL)) {
            return oneCall(group, callback, DpuCallback.ALL_RANKS, flags);
        }
        return group.parts().stream()
                .flatMap(part -> oneCall(part.group(), callback, part.queue().rank, flags).stream())
                .toList();
    }

    private static List<RankJob> oneCall(
            AbstractGroup group, DpuCallback callback, int rank, List<CallbackFlag> flags) {
        boolean blocking = !flags.contains(CallbackFlag.NONBLOCKING);
        List<RankQueue> held = blocking ? group.queues() : List.of();
        Runnable call = () -> call(callback, group, rank, held);
        Consumer<DpuRequest> action = request -> {
            if (request.sequence == DpuRequest.INLINE) {
                call.run();
            } else {
                new RunningCallback(request, group.queues().size(), held).run(call);
            }
        };
        return new RankRendezvous(group, flags.contains(CallbackFlag.PARALLEL), blocking, action).jobs;
    }

    private static void call(DpuCallback callback, AbstractGroup group, int rank, List<RankQueue> held) {
        List<RankQueue.@Nullable Hold> outer = new ArrayList<>();
        for (RankQueue queue : held) {
            outer.add(queue.hold);
            queue.hold = new RankQueue.Hold(CURRENT.get(), new WeakHashMap<>());
        }
        try {
            callback.call(group, rank);
        } catch (YonderException e) {
            throw e;
        } catch (Exception | Error e) {
            YonderException failure = new YonderException(ErrorCode.HANDLER_FAILED, "a DPU callback threw " + e);
            failure.initCause(e);
            throw failure;
        } finally {
            for (int i = 0; i < held.size(); i++) {
                held.get(i).hold = outer.get(i);
            }
        }
    }

    /** Returns the callback that the calling thread is in. A callback that it runs inline counts as part of it. */
    static @Nullable RunningCallback current() {
        return CURRENT.isBound() ? CURRENT.get() : null;
    }

    /**
     * Returns the caller to which failures of the calling thread's jobs are reported. Outside a callback it is the thread. In
     * a blocking callback it is the caller that queued the callback. A non-blocking callback is a caller of its own.
     */
    static Object caller() {
        RunningCallback callback = current();
        return callback == null ? Thread.currentThread() : callback.caller;
    }

    private void run(Runnable body) {
        try {
            ScopedValue.where(CURRENT, this).run(body);
        } finally {
            watchdog.end();
            // The thread goes on to other jobs, which an interrupt was not meant for.
            Thread.interrupted();
        }
    }

    /**
     * Returns the exception for a wait of the calling thread, if that wait would deadlock.
     *
     * @param blockedBy tests, with no lock and on any thread, whether the wait cannot end before a callback has returned
     */
    static Optional<YonderException> deadlock(Predicate<RunningCallback> blockedBy) {
        RunningCallback self = current();
        if (self == null) {
            return Optional.empty();
        }
        synchronized (WAITING) {
            return self.isReachedFrom(blockedBy, new HashSet<>())
                    ? Optional.of(new YonderException(
                            ErrorCode.WRONG_STATE,
                            "a callback cannot wait for itself, for a job that is queued behind it, or for another callback"
                                    + " that waits for such a job"))
                    : Optional.empty();
        }
    }

    private boolean isReachedFrom(Predicate<RunningCallback> wait, Set<RunningCallback> visited) {
        return wait.test(this)
                || WAITING.stream()
                        .anyMatch(other -> other.blockedBy != null
                                && wait.test(other)
                                && visited.add(other)
                                && isReachedFrom(other.blockedBy, visited));
    }

    /** Records a wait of the calling thread until the result is closed, or throws its {@link #deadlock}. */
    static Wait beginWait(Predicate<RunningCallback> blockedBy) {
        RunningCallback self = current();
        if (self == null) {
            return () -> {};
        }
        synchronized (WAITING) {
            deadlock(blockedBy).ifPresent(refusal -> {
                throw refusal;
            });
            Predicate<RunningCallback> before = self.blockedBy;
            self.setWait(blockedBy);
            return () -> self.setWait(before);
        }
    }

    private void setWait(@Nullable Predicate<RunningCallback> wait) {
        synchronized (WAITING) {
            blockedBy = wait;
            if (wait == null) {
                WAITING.remove(this);
            } else {
                WAITING.add(this);
            }
        }
    }

    /** Returns whether the callback is parked outside Yonder, judged by the innermost frame that is not the JDK's. */
    boolean isParkedOutsideYonder() {
        return thread.getState() != Thread.State.RUNNABLE
                && Arrays.stream(thread.getStackTrace())
                        .map(StackTraceElement::getClassName)
                        .dropWhile(name -> JDK.matcher(name).lookingAt())
                        .limit(1)
                        .noneMatch(name -> YONDER.matcher(name).lookingAt());
    }

    /** Returns whether the callback is parked until another thread, or another thread's task, has ended. */
    boolean joinsAnotherThread() {
        return isParkedOutsideYonder()
                && Arrays.stream(thread.getStackTrace())
                        .anyMatch(frame -> JOINS.contains(frame.getClassName() + "." + frame.getMethodName()));
    }

    /** A wait that is under way. */
    interface Wait extends AutoCloseable {
        @Override
        void close();
    }
}
