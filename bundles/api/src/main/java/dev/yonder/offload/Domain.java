package dev.yonder.offload;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import dev.yonder.internal.OffloadFactory;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Workers that reach each other, and their hosts' buffers, directly. Each participating process gives workers and buffers,
 * and all start it together. Thread-safe.
 *
 * <p>The setters work only while it is {@link State#IDLE}, and commands only while it is {@link State#RUNNING}; otherwise
 * they throw {@code WRONG_STATE}. A null argument throws {@code INVALID_ARGUMENT}.
 */
@ProviderType
public interface Domain extends AutoCloseable {
    /** The most buffers that one participant gives. */
    int MAX_BUFFERS = 4096;

    /**
     * {@return a new, idle domain with no buffers, workers or exchange}
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     */
    static Domain create(Yonder yonder) {
        if (yonder == null) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "a domain needs a Yonder, but got null");
        }
        return Factories.of(yonder).factory(OffloadFactory.class).newDomain(yonder);
    }

    /** {@return its state on this participant} */
    State state();

    /**
     * Says how many buffers may be added, at least as many as have been. More than {@link #MAX_BUFFERS} throws
     * {@code LIMIT_EXCEEDED}.
     *
     * @param count from 0 to {@link #MAX_BUFFERS}
     * @return this domain
     */
    Domain setBufferCount(int count);

    /**
     * Adds native, unconfined memory, whose index is the number of buffers before it. Yonder's progress thread serves
     * it to the workers.
     *
     * @param buffer still the caller's; workers may change it while the domain runs
     * @return this domain
     * @throws YonderException {@code WRONG_STATE} before {@link #setBufferCount}, and {@code LIMIT_EXCEEDED} past that
     *     count
     */
    Domain addBuffer(MemorySegment buffer);

    /**
     * Allocates zero-filled memory and adds it as {@link #addBuffer} does. Workers on this machine map it, and so need
     * no thread of this process at all. It lasts until the domain is closed.
     *
     * @param byteSize 0 or more
     * @return the memory, which the domain owns
     * @throws YonderException {@code NO_RESOURCES} if the machine has no room, or as {@link #addBuffer} does
     */
    MemorySegment allocateBuffer(long byteSize);

    /**
     * Sets this participant's workers, which may be none, each under a member id that no other participant chooses.
     *
     * @param workersByMemberId ids are 0 or more; the map is copied
     * @return this domain
     */
    Domain setWorkers(Map<Long, ? extends Worker> workersByMemberId);

    /**
     * Sets the allgather through which the participants find each other.
     *
     * @param exchange used by each start, on a thread of Yonder's
     * @return this domain
     */
    Domain setExchange(Exchange exchange);

    /**
     * Collective: starts it. The request ends when every member can be reached, or fails on every participant and
     * leaves the domain idle.
     *
     * @return the request
     * @throws YonderException {@code WRONG_STATE} unless it is idle and has an exchange
     */
    Request<Void> startAsync();

    /** Collective: as {@link #startAsync()}, and waits as {@link Request#await()} does. */
    default void start() {
        startAsync().await();
    }

    /**
     * {@return the member ids of all participants, rising}
     *
     * @throws YonderException {@code WRONG_STATE} unless it is running
     */
    List<Long> members();

    /** {@return the member ids of this participant, rising} */
    List<Long> ownMembers();

    /**
     * {@return a client of any member's plugin} Throws as {@link Worker#plugin} does.
     *
     * @param member a member id
     * @param name the plugin's name
     * @param version the version of its commands that the caller speaks
     */
    PluginClient plugin(long member, String name, int version);

    /**
     * {@return a segment's range in this participant's buffers, for a command; nothing if it lies in none}
     *
     * @param segment any memory
     */
    Optional<BufferRange> locate(MemorySegment segment);

    /**
     * Refuses new commands, flushes this participant's {@code Rdmo} clients, waits for its commands however long they
     * take, and takes its workers and buffers out. It is local: stop once the other participants are done with them.
     * Called during a start, it abandons the start: the others may then wait until they stop too, and a later start
     * needs a new exchange.
     *
     * @return the request, which ends when the domain is idle, and fails if a request that nobody had flushed was lost
     * @throws YonderException {@code WRONG_STATE} if it is idle or stopping
     */
    Request<Void> stopAsync();

    /** As {@link #stopAsync()}, and waits as {@link Request#await()} does. */
    default void stop() {
        stopAsync().await();
    }

    /**
     * Closes an idle domain.
     *
     * @throws YonderException {@code WRONG_STATE} unless it is idle, and {@code IN_USE} while another thread is changing it
     */
    void destroy();

    /**
     * Stops it in any state and frees its memory. It finishes the accepted work as {@link #stop()} does, but abandons
     * commands that make no progress, as {@link Worker#close()} does. A second call does nothing.
     *
     * @throws YonderException once it is closed, naming the work that was lost, also by a stop that was under way
     */
    @Override
    void close();

    /**
     * Closes it without finishing its work, and reports no loss. This participant's plugins still run the commands that
     * have reached them, and the rest fail with {@code CLOSED}. Requests that nobody has flushed may be dropped.
     */
    void abandon();

    /** Where a domain is in its life. It can be started again once it is idle. */
    enum State {
        /** Being described. */
        IDLE,
        /** Connecting to the other participants. */
        STARTING,
        /** Taking commands. */
        RUNNING,
        /** Waiting for its commands. */
        STOPPING
    }
}
