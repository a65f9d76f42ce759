package dev.yonder.core.progress;

/** Work that is done under the progress role. No call blocks. */
public interface ProgressTask {
    /**
     * Does what can be done now, and returns how much that was.
     *
     * @param thorough whether to make the checks that cost a system call
     */
    int work(boolean thorough);

    /** Arms the doorbells and looks again; false if the background thread may not sleep on them. */
    default boolean arm() {
        return true;
    }

    default void disarm() {}

    /**
     * Keeps time.
     *
     * @param elapsedNs since the last tick, leaving out time in which this process was itself stopped
     */
    default void tick(long elapsedNs) {}
}
