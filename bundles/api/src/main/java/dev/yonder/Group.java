package dev.yonder;

import org.osgi.annotation.versioning.ProviderType;

/** An immutable, ordered choice of ranks. It names the same processes in any communicator or window that has them all. */
@ProviderType
public interface Group {
    /** {@return the number of ranks} */
    int size();

    /** {@return a copy of the ranks, as numbered by the communicator that made the group} */
    int[] ranks();
}
