package dev.yonder.core.route;

import dev.yonder.core.progress.Fault;

/** Hears of each operation of a {@link Target} that fails. Under the role, so it neither blocks nor throws. */
public interface LossListener {
    /**
     * Takes one failure, before any flush that waits for the operation returns.
     *
     * @param issuer the thread that started the operation
     * @return what to run, once and on any thread, when the operation's own request has reported it
     */
    Runnable onLoss(Fault fault, Thread issuer);

    /** Returns the fault to report when the target has closed what an operation was for. */
    default Fault explainWithdrawal(Fault fault) {
        return fault;
    }
}
