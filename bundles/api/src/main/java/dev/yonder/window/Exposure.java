package dev.yonder.window;

import org.osgi.annotation.versioning.ProviderType;

/** A time in which some origins may operate on this rank. Any thread may test or close it. */
@ProviderType
public interface Exposure extends AutoCloseable {
    /**
     * Ends the exposure and returns true if every origin has closed its epoch; otherwise returns false at once. If
     * the exposure ends in a failure, this and every later call throws it.
     *
     * @return whether the exposure has ended
     */
    boolean test();

    /**
     * Waits until every origin has closed its epoch, so that its operations are visible here, and then throws if any
     * were lost. A second call does nothing.
     */
    @Override
    void close();
}
