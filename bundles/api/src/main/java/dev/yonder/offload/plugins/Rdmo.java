package dev.yonder.offload.plugins;

import dev.yonder.YonderException;
import dev.yonder.offload.Domain;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.internal.RdmoCommand;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The client of {@code rdmo}: appends and scatters that one member's worker carries out on its host's memory, for any
 * participant, with no round trip for each.
 *
 * <p>Requests are copied at the call and leave in batches, in order, whether or not anyone flushes. One that has a bad key or
 * does not fit writes nothing and harms no other; the next {@link #flush()} throws the first such failure. The domain's
 * stop or close flushes what is left, and throws a failure that a new thread's flush would throw. Thread-safe.
 */
public final class Rdmo {
    /** The most that one append or one entry of a scatter holds. */
    public static final int MAX_BYTES = 8 << 20;

    private final Domain domain;
    private final PluginClient client;
    private final CommandBatcher batches;

    /** The log that the open batch names last. Guarded by the batches. */
    private @Nullable Log currentLog;

    /**
     * Where appends go.
     *
     * @param cursorKey the range that holds the cursor: a {@code long} that counts the log's used bytes. The target sees it
     *     grow at each flush, and may change it while no append is unflushed
     * @param cursorOffset the cursor's place in that range
     * @param dataKey the range that is the log
     */
    public record Log(long cursorKey, long cursorOffset, long dataKey) {}

    /**
     * One write of a scatter.
     *
     * @param key the range
     * @param offset in that range
     * @param data the bytes
     */
    public record Entry(long key, long offset, MemorySegment data) {}

    private Rdmo(Domain domain, PluginClient client) {
        this.domain = domain;
        this.client = client;
        batches = new CommandBatcher(client, () -> begin(1).put(RdmoCommand.FLUSH));
    }

    /**
     * {@return a client that sends requests to any member of the domain}
     *
     * @param domain a running domain
     * @param member the id of the member whose host has the memory
     * @throws YonderException {@code NOT_FOUND} if there is no such member, or its worker lacks the plugin
     */
    public static Rdmo at(Domain domain, long member) {
        return new Rdmo(domain, domain.plugin(member, "rdmo", 1));
    }

    /**
     * On the member's own host: opens part of a buffer of the domain to requests, and returns the key that they quote.
     *
     * @param range writable memory in a buffer of the domain
     * @return the key, for the host to pass on
     * @throws YonderException {@code INVALID_ARGUMENT} if the range is read-only, or in no buffer of the domain
     */
    public long expose(MemorySegment range) {
        byte[] command = RdmoCommand.encodeExpose(Arguments.writableRange(domain, range, "range"));
        return RdmoCommand.decodeKey(client.submit(command).await());
    }

    /**
     * On the member's own host: ends a key. Once this returns, no request changes the range through it.
     *
     * @param key what {@link #expose} gave
     */
    public void withdraw(long key) {
        client.submit(RdmoCommand.encodeWithdraw(key)).await();
    }

    /**
     * Writes a record whole at the log's cursor, and moves the cursor past it. One that overflows leaves the cursor
     * alone.
     *
     * @param log where it goes
     * @param record copied at the call
     * @throws YonderException {@code LIMIT_EXCEEDED} past {@link #MAX_BYTES}
     */
    public void append(Log log, MemorySegment record) {
        Arguments.checkInline(record, MAX_BYTES);
        synchronized (batches) {
            ByteBuffer batch = batches.open(RdmoCommand.LOG_BYTES + RdmoCommand.APPEND_BYTES + (int) record.byteSize());
            if (batch.position() == 0 || !log.equals(currentLog)) {
                RdmoCommand.putLog(batch, log.cursorKey, log.cursorOffset, log.dataKey);
                currentLog = log;
            }
            RdmoCommand.putAppend(batch, record);
            batches.sendIfIdle();
        }
    }

    /**
     * Writes the entries in turn.
     *
     * @param entries their data is copied at the call
     * @throws YonderException {@code LIMIT_EXCEEDED}, having sent nothing, if an entry is past {@link #MAX_BYTES}
     */
    public void scatter(List<Entry> entries) {
        entries.forEach(entry -> Arguments.checkInline(entry.data, MAX_BYTES));
        synchronized (batches) {
            for (Entry entry : entries) {
                ByteBuffer batch = begin(RdmoCommand.WRITE_BYTES + (int) entry.data.byteSize());
                RdmoCommand.putWrite(batch, entry.key, entry.offset, entry.data);
            }
            batches.sendIfIdle();
        }
    }

    /** Makes later requests wait at the worker until the earlier ones, and their cursors, are visible. The caller does not wait. */
    public void fence() {
        synchronized (batches) {
            begin(1).put(RdmoCommand.FENCE);
            batches.sendIfIdle();
        }
    }

    /**
     * Waits until this client's earlier requests, and their cursors, are visible at the target. Each thread's next
     * flush throws a failure, until it has been reported to the thread that made the request, or that thread has ended
     * and some flush has reported it.
     *
     * @throws YonderException for a failure since this thread's last flush: {@code OUT_OF_BOUNDS} for an overflow, and
     *     {@code NOT_FOUND} for a bad key
     */
    public void flush() {
        batches.flush();
    }

    private ByteBuffer begin(int bytes) {
        currentLog = null;
        return batches.open(bytes);
    }
}
