package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.core.Target.LossListener;
import dev.yonder.window.WindowKind;
import org.jspecify.annotations.Nullable;

/** One rank of a window, as this rank reaches it. Nothing is connected or mapped before it is used. Thread-safe. */
final class Member implements LossListener {
    final int rank;
    /** This member and no other. */
    final Member[] alone = {this};

    /**
     * How many epochs let operations through; 0 once the window is revoked. {@link Epochs} writes it under its mutex. Operations
     * read it without, and each goes on to read its route's volatile state, so none keeps an old value.
     */
    int access;

    /** Filled on first use. Racy but safe: what a region needs is in final fields, and two for one member are alike. */
    @Nullable
    RemoteRegion region;

    /** Whether a get has ever been so long that the member may send the bytes from its window, later than it serves the get. */
    boolean readInPlace;

    private final WindowState site;
    private volatile @Nullable Target target;
    private volatile @Nullable Target messages;
    private volatile @Nullable Control control;
    private volatile boolean mappingTried;

    Member(WindowState site, int rank) {
        this.site = site;
        this.rank = rank;
    }

    Target target() {
        Target known = target;
        return known != null ? known : connect();
    }

    /** Two threads may both get here, and their targets are alike. */
    private Target connect() {
        ErrorCode whenWithdrawn = site.layout.kind == WindowKind.DYNAMIC ? ErrorCode.OUT_OF_BOUNDS : ErrorCode.CLOSED;
        Target made = messages().reportingTo(this, whenWithdrawn);
        target = made;
        return made;
    }

    /** Returns the target for calls and unordered messages, whose failures do not count as lost operations. */
    Target messages() {
        Target known = messages;
        if (known == null) {
            known = site.mesh.target(site.context.worldRank(rank));
            messages = known;
        }
        return known;
    }

    /** Says whether every operation on the member has ended. */
    boolean isIdle() {
        Target known = target;
        return known == null || known.isIdle();
    }

    /** Guesses, without connecting, whether the member reaches this rank's memory by stores. */
    boolean mayStore() {
        Target known = target;
        return known == null || known.isDirect();
    }

    /** Returns the member's control memory if the direct lane is open, and so every operation on it has ended. */
    @Nullable
    Control direct() {
        return !target().isDirect() ? null : mappingTried ? control : map();
    }

    /** Returns the member's control memory, or null if it cannot be mapped or has been retired. */
    synchronized @Nullable Control map() {
        if (!mappingTried) {
            control = site.layout.control(rank);
            mappingTried = true;
        }
        return control;
    }

    /** Before the window's memory is freed. */
    synchronized void retire() {
        Control mapped = control;
        control = null;
        mappingTried = true;
        if (mapped != null) {
            mapped.lock.retire();
        }
    }

    @Override
    public Runnable onLoss(Fault fault, Thread issuer) {
        return site.epochs.lose(this, issuer, fault);
    }

    @Override
    public Fault explainWithdrawal(Fault fault) {
        return site.explain(fault);
    }
}
