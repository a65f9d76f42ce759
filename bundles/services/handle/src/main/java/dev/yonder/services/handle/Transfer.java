package dev.yonder.services.handle;

import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One put or get in parts, which complete on any thread. It completes after all, with the first failure if any. */
final class Transfer implements Completion {
    final boolean isPut;
    private final Completion whole;
    /** The parts in flight, plus one until all have been started. */
    private final AtomicLong open = new AtomicLong(1);

    private final AtomicReference<@Nullable Fault> firstFault = new AtomicReference<>();

    private volatile boolean failureSeen;

    /** The caller calls {@link #succeed} once it has started every part. */
    Transfer(boolean isPut, Completion whole) {
        this.isPut = isPut;
        this.whole = whole;
    }

    /** Runs an action that starts every part, and returns the request for the whole transfer. */
    @SuppressWarnings("NullAway") // Void has no other value.
    static Request<Void> start(Progress engine, boolean isPut, Consumer<Transfer> action) {
        Promise<Void> request = new Promise<>(engine);
        run(isPut, request.completion(_ -> null), action);
        return request;
    }

    /** As {@link #start}, with a completion. That is not called if the action throws. */
    static void run(boolean isPut, Completion whole, Consumer<Transfer> action) {
        Transfer transfer = new Transfer(isPut, whole);
        action.accept(transfer);
        transfer.succeed(0);
    }

    /** Starts one part. The action either throws, or makes sure that this completion is called once. */
    void startPart(Runnable start) {
        open.incrementAndGet();
        try {
            start.run();
        } catch (YonderException e) {
            open.decrementAndGet();
            throw e;
        }
    }

    /** Runs a step and reports its failure through the request, because other parts may still be using the buffer. */
    void runOrFail(Runnable step) {
        try {
            step.run();
        } catch (YonderException e) {
            firstFault.compareAndSet(null, Fault.of(e));
        }
    }

    /** Says whether the program has been given the request's failure. */
    boolean isFailureSeen() {
        return failureSeen;
    }

    @Override
    public void succeed(long result) {
        if (open.decrementAndGet() == 0) {
            Fault fault = firstFault.get();
            if (fault == null) {
                whole.succeed(0);
            } else {
                whole.fail(fault, () -> failureSeen = true);
            }
        }
    }

    @Override
    public void fail(Fault fault) {
        firstFault.compareAndSet(null, fault);
        succeed(0);
    }
}
