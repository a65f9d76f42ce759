package dev.yonder.window;

import org.osgi.annotation.versioning.ProviderType;

/** A time in which this rank may operate on some targets. Any thread may close it. */
@ProviderType
public interface Epoch extends AutoCloseable {
    /**
     * {@return whether a rank failed while it held a lock that this epoch took, so that the data may be half updated}
     * It is true for every holder, up to and including the next exclusive one.
     */
    boolean previousHolderFailed();

    /**
     * Completes the epoch's operations and unlocks or notifies the targets; then throws if operations were lost. A
     * second call does nothing.
     */
    @Override
    void close();
}
