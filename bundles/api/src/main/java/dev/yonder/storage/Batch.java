package dev.yonder.storage;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import dev.yonder.internal.StorageFactory;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Reads and writes in flight, and the events of those that have ended. Every accepted entry yields exactly one event,
 * in any order, and uses one unit of the capacity until that event is collected. Entries are not ordered against each
 * other. Local to a rank, and thread-safe.
 *
 * <p><b>Memory.</b> Yonder's own (a window's, {@code Yonder.newArena()}'s or {@link StorageBuffer#allocate}'s) is read
 * and written in place, and closing it waits for its entries. So is confined memory, whose entries are done with it
 * before {@link #submit} returns. Any other goes through a staging buffer; if its arena is closed meanwhile, the entry
 * fails.
 */
@ProviderType
public interface Batch extends AutoCloseable {
    /** The largest capacity. */
    int MAX_CAPACITY = 1 << 16;

    /**
     * {@return a new batch}
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param capacity how many entries it can hold
     * @throws YonderException {@code INVALID_ARGUMENT} for a capacity below 1, {@code LIMIT_EXCEEDED} for
     *     one past {@link #MAX_CAPACITY}
     */
    static Batch create(Yonder yonder, int capacity) {
        return Factories.of(yonder).factory(StorageFactory.class).newBatch(yonder, capacity);
    }

    /** {@return how many entries it can hold} */
    int capacity();

    /** {@return how many entries it holds: those whose events have not been collected} */
    int outstanding();

    /** {@return the name of the backend that entries on host memory now go to; nothing while there is none} */
    Optional<String> backend();

    /**
     * Accepts all the entries and starts them. A bad one yields an {@code INVALID} event and harms no other. While the
     * rank has 1,024 entries under way, the call waits for some to end; a cancel or a deadline also ends an
     * entry that is still waiting. It ignores interrupts.
     *
     * @param entries copied, so the caller's again at once; their memory is the batch's until their events
     * @throws YonderException {@code LIMIT_EXCEEDED}, having accepted none, if they do not all fit
     */
    void submit(Entries entries);

    /**
     * Collects up to {@code max} events. Waits, helping with progress, until it can give {@code min} of them, or no
     * entry is under way, or the timeout has passed; so it may give fewer. A timeout of zero only looks.
     *
     * @param min how many to wait for
     * @param max how many to take at most
     * @param timeout how long to wait; zero or less does not wait
     * @return the events, in the order in which their entries ended
     * @throws YonderException {@code INVALID_ARGUMENT} unless {@code 0 <= min <= max} and {@code max >= 1}; {@code
     *     INTERRUPTED}, having collected nothing
     */
    default List<Event> awaitEvents(int min, int max, Duration timeout) {
        Events events = Events.create();
        return IntStream.range(0, awaitEvents(min, max, timeout, events))
                .mapToObj(events::get)
                .toList();
    }

    /**
     * As {@link #awaitEvents(int, int, Duration)}, with no timeout.
     *
     * @param min how many to wait for
     * @param max how many to take at most
     * @return the events, in the order in which their entries ended
     */
    default List<Event> awaitEvents(int min, int max) {
        return awaitEvents(min, max, Duration.ofNanos(Long.MAX_VALUE));
    }

    /**
     * As {@link #awaitEvents(int, int, Duration)}, into a list that is reused.
     *
     * @param min how many to wait for
     * @param max how many to take at most
     * @param timeout how long to wait; zero or less does not wait
     * @param into from {@link Events#create()}; its content is replaced
     * @return how many it collected
     */
    int awaitEvents(int min, int max, Duration timeout, Events into);

    /**
     * {@return where the oldest uncollected entry with this cookie stands, without collecting it; nothing if there is
     * none}
     *
     * @param cookie as the entry was given it
     */
    Optional<Status> statusOf(long cookie);

    /**
     * Cancels every entry submitted so far, and does not wait. Each still yields its event: {@code CANCELED}, unless it
     * ends otherwise first. I/O that a device has begun runs to its end. The batch can be used again at once, and
     * {@link #close()} does not count a canceled entry as lost.
     */
    void cancel();

    /**
     * Refuses new entries, waits through interrupts until the accepted ones have ended, and drops the events. To
     * abandon the entries, call {@link #cancel()} first. An entry on a pipe might never end: a read is canceled at
     * once, and a write when the pipe has taken nothing for 10 seconds, or for {@code core.timeout} if that is shorter.
     *
     * <p>A call that overlaps this one waits for it and ends as it does. A later call does nothing.
     *
     * @throws YonderException if an event that was not collected reports a loss, with their count and the first one's
     *     code and reason. Every event but {@code COMPLETE} is a loss, unless {@code cancel()} caused it, or it belongs
     *     to a read that was canceled or timed out before its first byte. The batch is closed all the same.
     */
    @Override
    void close();
}
