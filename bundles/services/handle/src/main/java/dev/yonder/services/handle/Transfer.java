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

/** One put or get, made of shares. It ends once all have, with the first failure. Shares end on any thread. */
final class Transfer implements Completion {
    final boolean isPut;
    private final Completion whole;
    /** The shares under way, and one more until all have been started. */
    private final AtomicLong open = new AtomicLong(1);

    private final AtomicReference<@Nullable Fault> firstFault = new AtomicReference<>();

    private volatile boolean failureSeen;

    private Transfer(boolean isPut, Completion whole) {
        this.isPut = isPut;
        this.whole = whole;
    }

    /** Has the action start every share, and returns the request for them all. */
    @SuppressWarnings("NullAway") // Void has no other value.
    static Request<Void> start(Progress engine, boolean isPut, Consumer<Transfer> action) {
        Promise<Void> request = new Promise<>(engine);
        Transfer transfer = new Transfer(isPut, request.completion(_ -> null));
        action.accept(transfer);
        transfer.succeed(0);
        return request;
    }

    /** Starts one share, which either ends this once or throws. */
    void share(Runnable start) {
        open.incrementAndGet();
        try {
            start.run();
        } catch (YonderException e) {
            open.decrementAndGet();
            throw e;
        }
    }

    /** Runs a step whose failure must go to the request, since other shares may be using the buffer. */
    void attempt(Runnable step) {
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
