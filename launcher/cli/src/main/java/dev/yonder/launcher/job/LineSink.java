package dev.yonder.launcher.job;

/** Where one stream of one rank goes. Its calls may come from any thread, but one at a time. */
interface LineSink {
    /** Takes bytes that end a line, or that are the stream's last. */
    void write(byte[] lines);

    /** Offers bytes whose line has not ended yet, and says whether they were taken. */
    default boolean show(byte[] unfinished) {
        return false;
    }

    /** Says that nobody should wait for the rest of an unfinished line. */
    default void end() {}
}
