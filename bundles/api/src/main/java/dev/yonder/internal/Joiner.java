package dev.yonder.internal;

import dev.yonder.Yonder;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/** The implementation of {@link Yonder.Builder}, found on the class path. Thread-safe. */
@ProviderType
public interface Joiner {
    /** Implements {@link Yonder.Builder#join()}. */
    Yonder join(Map<String, String> settings, byte @Nullable [] key, Yonder.@Nullable Allgather allgather);

    /** Implements {@link Yonder.Builder#start()}. */
    Yonder start(Map<String, String> settings, byte @Nullable [] key, Yonder.@Nullable Allgather allgather);

    /** Implements {@link Yonder.Builder#run}. */
    void run(Map<String, String> settings, byte @Nullable [] key, int size, Consumer<Yonder> rank);
}
