package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.core.Target.LossListener;
import dev.yonder.window.WindowKind;
import org.jspecify.annotations.Nullable;

/** One rank of a window as a target, possibly this rank itself. It connects and maps on first use. Thread-safe. */
final class WindowPeer implements LossListener {
    final int rank;
    /** An array of only this peer, so that a lock need not allocate one. */
    final WindowPeer[] asArray = {this};

    /**
     * The number of epochs that allow operations on this peer; 0 once the window is revoked. {@link Epochs} writes it
     * holding its mutex. Operations read it without, but then read their route's volatile state, so it cannot stay
     * stale.
     */
    int openEpochs;

    /** Set on first use. A race is harmless: a region has final fields, and two for one peer are equivalent. */
    @Nullable
    RemoteRegion region;

    /** Whether any get was long enough for zero copy, in which case the peer reads its window after it has replied. */
    boolean hadZeroCopyGet;

    private final WindowState window;
    private volatile @Nullable Target target;
    private volatile @Nullable Target messages;
    private volatile @Nullable ControlBlock control;
    private boolean retired;

    WindowPeer(WindowState window, int rank) {
        this.window = window;
        this.rank = rank;
    }

    Target target() {
        Target known = target;
        return known != null ? known : connect();
    }

    /** Two threads may race here. Their targets are equivalent. */
    private Target connect() {
        ErrorCode whenWithdrawn = window.layout.kind == WindowKind.DYNAMIC ? ErrorCode.OUT_OF_BOUNDS : ErrorCode.CLOSED;
        Target made = messages().reportingTo(this, whenWithdrawn);
        target = made;
        return made;
    }

    /** Returns the target for calls and unordered messages, whose failures do not count as lost operations. */
    Target messages() {
        Target known = messages;
        if (known == null) {
            known = window.mesh.target(window.context.serialOf(rank));
            messages = known;
        }
        return known;
    }

    /** Says whether every operation on this peer has completed. */
    boolean isIdle() {
        Target known = target;
        return known == null || known.isIdle();
    }

    /** Guesses, without connecting, whether this peer signals by storing into this rank's memory. */
    boolean mayStore() {
        Target known = target;
        return known == null || known.isDirect();
    }

    /** Returns the peer's control block if the direct lane is open, or null. An open lane has nothing in flight. */
    @Nullable
    ControlBlock directControl() {
        ControlBlock mapped = control;
        return !target().isDirect() ? null : mapped != null ? mapped : map();
    }

    /** Returns the peer's control block if it is mapped, whatever is in flight. */
    @Nullable
    ControlBlock mappedControl() {
        return control;
    }

    /** Returns the peer's control block, or null if it is not mapped yet or has been retired. */
    synchronized @Nullable ControlBlock map() {
        if (control == null && !retired) {
            control = window.layout.control(rank);
        }
        return control;
    }

    /** Stops all use of the control block. Call it before the window's memory is freed. */
    synchronized void retire() {
        ControlBlock mapped = control;
        control = null;
        retired = true;
        if (mapped != null) {
            mapped.lock.retire();
        }
    }

    @Override
    public Runnable onLoss(Fault fault, Thread issuer) {
        return window.epochs.recordLoss(this, issuer, fault);
    }

    @Override
    public Fault explainWithdrawal(Fault fault) {
        return window.explain(fault);
    }
}
