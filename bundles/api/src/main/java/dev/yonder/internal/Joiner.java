package dev.yonder.internal;

import dev.yonder.Yonder;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/** The launcher, as {@link Yonder#join()} finds it on the class path. */
@ProviderType
public interface Joiner {
    /** Starts the runtime unless it runs, and returns a new lease. */
    Yonder join(Map<String, String> settings, Yonder.@Nullable Allgather allgather);
}
