package dev.yonder.dpu;

import dev.yonder.YonderException;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * Host code that runs as a job, on one of Yonder's threads. Unless it is {@link CallbackFlag#NONBLOCKING}, it holds its rank's
 * queue: calls of its own that wait run at once, {@code Async} ones go to the end of the queue, and a throw fails the queue.
 * A wait for itself or for a job behind it, by a request or its future, throws {@code WRONG_STATE}. An arena of Yonder's that it
 * closes is freed once the jobs behind it are done with it.
 */
@ConsumerType
@FunctionalInterface
public interface DpuCallback {
    /** The rank index of a {@link CallbackFlag#SINGLE_CALL}. */
    int ALL_RANKS = -1;

    /**
     * Does the work.
     *
     * @param group the part of the called group that is in this rank; with a single call, all of it
     * @param rankIndex the rank's {@link DpuRank#index()}, or {@link #ALL_RANKS}
     * @throws Exception to fail the job; anything but a {@link YonderException} is reported as
     *     {@code HANDLER_FAILED}
     */
    void call(DpuGroup group, int rankIndex) throws Exception;
}
