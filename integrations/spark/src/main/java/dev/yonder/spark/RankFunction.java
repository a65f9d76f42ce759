package dev.yonder.spark;

import dev.yonder.Yonder;
import java.io.Serializable;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * The program of each rank of a stage. Spark serialises it, and its result.
 *
 * @param <T> a record of the input
 * @param <R> a rank's result
 */
@FunctionalInterface
public interface RankFunction<T extends @Nullable Object, R extends @Nullable Object> extends Serializable {
    /**
     * {@return this rank's result} It runs on the task's thread, once all ranks have joined.
     *
     * @param yonder closed when this returns, so the result must hold none of its memory
     * @param partition the records of the partition whose index is the rank
     * @throws Exception to fail the stage
     */
    R call(Yonder yonder, Iterator<T> partition) throws Exception;
}
