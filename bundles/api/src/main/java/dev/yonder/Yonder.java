package dev.yonder;

import dev.yonder.internal.Joiner;
import java.lang.foreign.Arena;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ConsumerType;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A lease on this process's place in a job.
 *
 * <p>A plain program gets one from {@link #join()}; a bundle gets one as an OSGi service. Closing a lease frees only
 * what was made through it.
 */
@ProviderType
public interface Yonder extends AutoCloseable {
    /**
     * Joins the job that the environment names, or starts a job of one rank, and waits for every rank to join.
     *
     * @return a new lease, for the caller to close
     * @throws YonderException {@code INVALID_ARGUMENT} for a bad setting; {@code NO_BACKEND} without the launcher on
     *     the class path; {@code CLOSED} if this process has left a job of several ranks
     */
    static Yonder join() {
        return builder().join();
    }

    /**
     * Starts a join whose settings are given in code.
     *
     * @return a builder with no settings
     */
    static Builder builder() {
        return new Builder();
    }

    /** {@return all the ranks of the job} Every lease of a rank shares one order of collectives on it. */
    Communicator world();

    /**
     * Makes a shared arena whose memory moves without a copy. Closing the arena waits for the operations that use its
     * memory. The lease closes it if the program has not.
     *
     * @return an arena that any thread may use and close
     */
    Arena newArena();

    /**
     * Makes a request that the program completes itself, to wait for beside Yonder's own.
     *
     * @param <T> its value
     * @return a request that has not ended
     */
    <T extends @Nullable Object> CompletableRequest<T> newRequest();

    /**
     * Calls the listener once with the world rank of each peer that has failed or fails before this lease closes. Each
     * call has a thread of its own, and may block, throw or call Yonder.
     *
     * @param listener takes a world rank
     */
    void onPeerFailure(IntConsumer listener);

    /**
     * Frees what this lease made. The last lease of a plain program first waits until every live rank is closing too, and
     * serves them meanwhile. Its functions may use its handles, channels, DPU sets, storage and workers until they have ended.
     * A call that overlaps another waits for it and throws the same, except in a function, callback or listener. A later call
     * does nothing.
     *
     * @throws YonderException after freeing: the failure of work that was lost in something left open, or
     *     {@code COLLECTIVE_MISMATCH} if peers called a collective that this rank did not
     */
    @Override
    void close();

    /** Another framework's allgather, by which ranks find each other. */
    @FunctionalInterface
    @ConsumerType
    interface Allgather {
        /**
         * {@return every rank's bytes, in rank order} All ranks make the same few calls, each on the thread that is
         * joining, and in one call all give the same number of bytes. The bytes include the job's key.
         *
         * @param mine this rank's bytes
         * @throws Exception to fail the join, with its text
         */
        List<byte[]> exchange(byte[] mine) throws Exception;
    }

    /** Collects settings for {@link #join()}. Not thread-safe. */
    final class Builder {
        private final Map<String, String> settings = new LinkedHashMap<>();

        private @Nullable Allgather allgather;

        private Builder() {}

        /**
         * Sets one setting, in place of the value that the environment or the command line gives it.
         *
         * @param key the setting's name, such as {@code core.timeout}
         * @param value its text, as in a settings file
         * @return this builder
         */
        public Builder set(String key, String value) {
            settings.put(Objects.requireNonNull(key, "key"), Objects.requireNonNull(value, "value"));
            return this;
        }

        /**
         * Joins as this rank of a job whose ranks meet through the allgather, with no root address or key file. It is
         * used only until {@link #join()} returns, and not at all if another lease is open. It decides how long to
         * wait.
         *
         * @param rank this process's rank, from 0
         * @param size the number of ranks
         * @param exchange the other framework's allgather
         * @return this builder
         */
        public Builder allgather(int rank, int size, Allgather exchange) {
            allgather = Objects.requireNonNull(exchange, "exchange");
            return set("job.rank", Integer.toString(rank)).set("job.size", Integer.toString(size));
        }

        /**
         * Joins as {@link Yonder#join()} does. While another lease is open, the settings must agree with that lease's.
         *
         * @return a new lease, for the caller to close
         * @throws YonderException {@code INVALID_ARGUMENT} for a bad setting; {@code NO_BACKEND} without the launcher
         *     on the class path; {@code CLOSED} if this process has left a job of several ranks
         */
        public Yonder join() {
            return ServiceLoader.load(Joiner.class, Yonder.class.getClassLoader())
                    .findFirst()
                    .orElseThrow(
                            () -> new YonderException(
                                    ErrorCode.NO_BACKEND,
                                    "Yonder.join() needs dev.yonder:yonder on the class path; in an OSGi container, use the Yonder service"))
                    .join(Map.copyOf(settings), allgather);
        }
    }
}
