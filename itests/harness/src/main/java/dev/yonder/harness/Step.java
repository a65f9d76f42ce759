package dev.yonder.harness;

import java.io.Serializable;

/** Code that a test sends to a rank. It may capture only serialisable values, so no field of the test. */
@FunctionalInterface
public interface Step extends Serializable {
    void run(Rank rank) throws Exception;

    /**
     * A step that sends a value back.
     *
     * @param <T> the value, which must be serialisable
     */
    @FunctionalInterface
    interface Query<T> extends Serializable {
        T ask(Rank rank) throws Exception;
    }
}
