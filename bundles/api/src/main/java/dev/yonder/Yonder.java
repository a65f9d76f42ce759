package dev.yonder;

import dev.yonder.internal.Joiner;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ConsumerType;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A lease on a member of a job.
 *
 * <p>A plain program gets one from {@link #join()}, {@link Builder#start()} or {@link Builder#run}; a bundle gets one
 * as an OSGi service. Closing a lease frees only what was made through it.
 */
@ProviderType
public interface Yonder extends AutoCloseable {
    /**
     * Joins the job that the environment names, or starts a job of one rank, and waits for every rank to join.
     *
     * @return a new lease, for the caller to close
     * @throws YonderException {@code INVALID_ARGUMENT} for a bad setting, or one that conflicts with the running
     *     job's; {@code NO_BACKEND} without the launcher on the class path; {@code CLOSED} if this process has left a job of several ranks, and was not out of it
     */
    static Yonder join() {
        return builder().join();
    }

    /** {@return a builder with no settings} It is for settings given in code, and for several members in one JVM. */
    static Builder builder() {
        return new Builder();
    }

    /** {@return all the ranks of the job, as of the last {@link #regroup}} Every lease of a rank shares one order of collectives on it. */
    Communicator world();

    /** {@return this member, as its peers know it} */
    Peer self();

    /**
     * Collective over the live ranks of {@link #world()}: waits until each rank below the size has a member. A newcomer joins as any
     * rank does, with its rank, {@code job.root} and the key, and its join returns with this call. Survivors keep their ranks, memory
     * and handles. Communicators and windows that exist keep their old members. A member that dies meanwhile may be in the new world,
     * as failed. Ignores interrupts.
     *
     * @param size at least the world's size
     * @param timeout how long the lowest live rank waits for the newcomers
     * @return the new world, which {@link #world()} gives from now on
     * @throws YonderException on every survivor, with the world unchanged: {@code TIMEOUT}, naming the empty ranks;
     *     {@code INVALID_ARGUMENT} for a smaller size; {@code UNSUPPORTED} in a job that has no {@code job.root} and key
     */
    Communicator regroup(int size, Duration timeout);

    /**
     * {@return a new shared arena whose memory moves without a copy} Any thread may use and close it. Closing the arena
     * waits for the operations that use its memory. The lease closes it if the program has not.
     */
    Arena newArena();

    /**
     * {@return a new, pending request that the program completes itself, to wait for beside Yonder's own}
     *
     * @param <T> its value
     */
    <T extends @Nullable Object> CompletableRequest<T> newRequest();

    /**
     * Calls the listener once with the world rank of each peer that has failed or fails before this lease closes. After a {@link #regroup}, a rank is named once for each member that has had it. Each
     * call has a thread of its own, and may block, throw or call Yonder.
     *
     * @param listener takes a world rank
     */
    void onPeerFailure(IntConsumer listener);

    /**
     * Calls the listener once, if the peer is lost before this lease closes. An outsider is lost when it ends, cannot be reached, or
     * is silent for {@code core.timeout}; it stays connected until then. A rank is lost when it has failed, or when this one is out
     * of the job. The call has a thread of its own, and may block, throw or call Yonder.
     *
     * @param peer one that this or any other member has given
     * @param listener also called if the peer has been lost already
     */
    void onLoss(Peer peer, Runnable listener);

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

    /**
     * Stops this member at once, as in a crash. It waits for no peer and finishes no operation, and its peers get
     * {@code PEER_FAILED}. All leases of the member end: their calls throw {@code CLOSED}, and {@link #close()} does
     * nothing. Any thread may call it, also to end a close that waits for peers. On a closed lease it does nothing.
     */
    void abandon();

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

    /** Collects settings for {@link #join()}, {@link #start()} and {@link #run}, and can be reused. Not thread-safe. */
    final class Builder {
        private static final int MIN_KEY_BYTES = 16;

        private final Map<String, String> settings = new LinkedHashMap<>();

        private byte @Nullable [] secret;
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
         * Gives the job's key, in place of a key file. The bytes of a key file give the same key as that file. With an
         * allgather or PMIx neither is used, since rank 0 then makes a key and sends it.
         *
         * @param secret 16 bytes or more, which are copied
         * @return this builder
         * @throws YonderException {@code INVALID_ARGUMENT} if there are fewer
         */
        public Builder key(byte[] secret) {
            if (Objects.requireNonNull(secret, "secret").length < MIN_KEY_BYTES) {
                throw new YonderException(
                        ErrorCode.INVALID_ARGUMENT,
                        "a key needs " + MIN_KEY_BYTES + " bytes or more, but this one has " + secret.length);
            }
            this.secret = secret.clone();
            return this;
        }

        /**
         * Joins as this rank of a job whose ranks exchange addresses through the allgather, with no root address or key.
         * It is called only until {@link #join()} or {@link #start()} returns, and it decides how long to wait.
         *
         * @param rank this member's rank, from 0
         * @param size the number of ranks
         * @param exchange the other framework's allgather
         * @return this builder
         */
        public Builder allgather(int rank, int size, Allgather exchange) {
            allgather = Objects.requireNonNull(exchange, "exchange");
            return set("job.rank", Integer.toString(rank)).set("job.size", Integer.toString(size));
        }

        /**
         * Joins as {@link Yonder#join()} does. While another lease from a join is open, this returns a lease on the same
         * member. Each setting must then equal the value in effect, and a key or an allgather must be that member's.
         *
         * @return a new lease, for the caller to close
         * @throws YonderException {@code INVALID_ARGUMENT} for a bad or conflicting setting, or for both a key and
         *     {@code job.keyFile}; {@code NO_BACKEND} without the launcher on the class path; {@code CLOSED} if this
         *     process has left a job of several ranks
         */
        public Yonder join() {
            return joiner().join(Map.copyOf(settings), secret, allgather);
        }

        /**
         * Starts a new member with its own OSGi framework, independent of any other in this JVM. It takes no {@code job.}
         * setting from the environment or the system properties. So it is a job of one rank, unless this builder names
         * a larger job; then this waits for every rank to join.
         *
         * @return the member's only lease. Closing it stops the member
         * @throws YonderException {@code INVALID_ARGUMENT} for a bad setting, or for both a key and {@code job.keyFile};
         *     {@code NO_BACKEND} without the launcher on the class path
         */
        public Yonder start() {
            return joiner().start(Map.copyOf(settings), secret, allgather);
        }

        /**
         * Runs a job in this JVM, and waits until it has ended. Each rank is a member as from {@link #start()}, with a
         * thread of its own. The function is called on each thread once all members have started. When it returns its
         * lease is closed. When it throws its member is abandoned, so the other ranks get {@code PEER_FAILED}.
         *
         * <p>The first failure is thrown as it is, with the others suppressed. {@code PEER_FAILED} and
         * {@code COLLECTIVE_MISMATCH} count as later than any other failure, since another rank's exception causes them.
         *
         * <p>An interrupt abandons every member, interrupts the ranks' threads and waits for them. A second interrupt
         * ends that wait.
         *
         * @param size the number of ranks, from 1 to 256
         * @param rank the program of each rank. It may close or abandon its lease
         * @throws YonderException {@code INVALID_ARGUMENT} for a bad size or setting, an allgather, or a setting that
         *     places a rank, such as {@code job.rank}; {@code INTERRUPTED}; or what starting or closing a member throws
         */
        public void run(int size, Consumer<Yonder> rank) {
            Objects.requireNonNull(rank, "rank");
            if (allgather != null) {
                throw new YonderException(
                        ErrorCode.INVALID_ARGUMENT, "run() starts all the ranks itself, and takes no allgather");
            }
            joiner().run(Map.copyOf(settings), secret, size, rank);
        }

        private static Joiner joiner() {
            return ServiceLoader.load(Joiner.class, Yonder.class.getClassLoader())
                    .findFirst()
                    .orElseThrow(
                            () -> new YonderException(
                                    ErrorCode.NO_BACKEND,
                                    "Yonder.join() needs dev.yonder:yonder on the class path; in an OSGi container, use the Yonder service"));
        }
    }
}
