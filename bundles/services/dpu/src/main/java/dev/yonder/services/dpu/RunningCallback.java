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
 * One call of a callback, from its start to its return. It knows what it is waiting for, so that a wait which could never end is
 * refused, also where it leads through the callbacks of other sets.
 */
final class RunningCallback {
    private static final ScopedValue<RunningCallback> CURRENT = ScopedValue.newInstance();
    /** Those that are waiting for DPU jobs. Its lock guards their {@link #heldUpBy}, and no other is taken under it. */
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
    final DpuRequest work;
    /** How many of the work's steps end only when it returns. */
    final int steps;
    /** The queues that wait for it; none if it does not block. */
    final List<RankQueue> held;

    final CallbackWatchdog standstill = new CallbackWatchdog(this);

    private final Object caller;

    /** Which callbacks must return before its wait can end. */
    private @Nullable Predicate<RunningCallback> heldUpBy;

    private RunningCallback(DpuRequest work, int steps, List<RankQueue> held) {
        this.work = work;
        this.steps = steps;
        caller = held.isEmpty() ? new Object() : work.caller;
        this.held = held;
    }

    /** Returns the jobs that call a callback once for each of the group's ranks, or with {@code SINGLE_CALL} once for all. */
    static List<Step> stepsFor(AbstractGroup group, DpuCallback callback, List<CallbackFlag> flags) {
        Objects.requireNonNull(callback, "callback");
        if (flags.contains(CallbackFlag.SINGLE_CALL)) {
            return oneCall(group, callback, DpuCallback.ALL_RANKS, flags);
        }
        return group.parts().stream()
                .flatMap(part -> oneCall(part.group(), callback, part.queue().rank, flags).stream())
                .toList();
    }

    private static List<Step> oneCall(AbstractGroup group, DpuCallback callback, int rank, List<CallbackFlag> flags) {
        boolean blocking = !flags.contains(CallbackFlag.NONBLOCKING);
        List<RankQueue> held = blocking ? group.queues() : List.of();
        Runnable call = () -> call(callback, group, rank, held);
        Consumer<DpuRequest> action = work -> {
            if (work.place == DpuRequest.AT_ONCE) {
                call.run();
            } else {
                new RunningCallback(work, group.queues().size(), held).run(call);
            }
        };
        return new RankRendezvous(group, flags.contains(CallbackFlag.PARALLEL), blocking, action).steps;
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

    /** Returns the callback that the calling thread is in. One that it runs at once counts as part of it. */
    static @Nullable RunningCallback current() {
        return CURRENT.isBound() ? CURRENT.get() : null;
    }

    /**
     * Returns who answers for the jobs that the calling thread queues. That is the thread itself; but the jobs of a blocking
     * callback are those of whoever queued it, and any other callback is a caller of its own.
     */
    static Object caller() {
        RunningCallback callback = current();
        return callback == null ? Thread.currentThread() : callback.caller;
    }

    private void run(Runnable body) {
        try {
            ScopedValue.where(CURRENT, this).run(body);
        } finally {
            standstill.end();
            // The thread goes on to other jobs, which an interrupt was not meant for.
            Thread.interrupted();
        }
    }

    /**
     * Says why the calling thread's wait could never end, if that is so.
     *
     * @param heldUpBy says, with no lock and on any thread, whether the wait cannot end before a callback has returned
     */
    static Optional<YonderException> deadlock(Predicate<RunningCallback> heldUpBy) {
        RunningCallback self = current();
        if (self == null) {
            return Optional.empty();
        }
        synchronized (WAITING) {
            return self.isReachedFrom(heldUpBy, new HashSet<>())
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
                        .anyMatch(other -> other.heldUpBy != null
                                && wait.test(other)
                                && visited.add(other)
                                && isReachedFrom(other.heldUpBy, visited));
    }

    /** Notes a wait of the calling thread until the result is closed, or throws its {@link #deadlock}. */
    static Wait beginWait(Predicate<RunningCallback> heldUpBy) {
        RunningCallback self = current();
        if (self == null) {
            return () -> {};
        }
        synchronized (WAITING) {
            deadlock(heldUpBy).ifPresent(refusal -> {
                throw refusal;
            });
            Predicate<RunningCallback> before = self.heldUpBy;
            self.setWait(heldUpBy);
            return () -> self.setWait(before);
        }
    }

    private void setWait(@Nullable Predicate<RunningCallback> wait) {
        synchronized (WAITING) {
            heldUpBy = wait;
            if (wait == null) {
                WAITING.remove(this);
            } else {
                WAITING.add(this);
            }
        }
    }

    /** Any thread: says whether it is parked in a wait that is not Yonder's, going by the innermost caller of the JDK. */
    boolean waitsElsewhere() {
        return thread.getState() != Thread.State.RUNNABLE
                && Arrays.stream(thread.getStackTrace())
                        .map(StackTraceElement::getClassName)
                        .dropWhile(name -> JDK.matcher(name).lookingAt())
                        .limit(1)
                        .noneMatch(name -> YONDER.matcher(name).lookingAt());
    }

    /** Any thread: says whether it is parked until another thread, or a task of one, has ended. */
    boolean joinsAnotherThread() {
        return waitsElsewhere()
                && Arrays.stream(thread.getStackTrace())
                        .anyMatch(frame -> JOINS.contains(frame.getClassName() + "." + frame.getMethodName()));
    }

    /** A wait that is under way. */
    interface Wait extends AutoCloseable {
        @Override
        void close();
    }
}
