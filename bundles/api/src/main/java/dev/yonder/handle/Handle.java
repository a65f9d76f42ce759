package dev.yonder.handle;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.Peer;
import dev.yonder.Pieces;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import dev.yonder.internal.HandleFactory;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Names what one member has registered: memory or a file, {@link Functions}, or both. A handle is immutable and needs no closing, and any
 * member with the same key can use it, in this job or outside. Handles with the same {@link #toBytes() bytes} are equal. Offsets and sizes are bytes,
 * except in a view made by {@link #as}.
 *
 * <p><b>What serves a request.</b> One without a tag goes to the memory, if there is any, and the owner's program takes no
 * part. Every other request goes to a function.
 *
 * <p><b>Completion.</b> A put's request ends once the data is visible at the owner or its function has returned, and a
 * get's once the data is here. Only then may a source be changed or a destination read. Requests are not ordered, except
 * for one origin's puts to functions. For a continuation, use {@link Request#toCompletableFuture()}.
 *
 * <p><b>Buffers</b> may be heap, confined or shared. A confined source is copied at the call, and a confined destination
 * is filled before the call returns.
 *
 * <p><b>Errors.</b> A call out of bounds ({@code OUT_OF_BOUNDS}), past a limit ({@code LIMIT_EXCEEDED}), with a bad
 * argument or a write to read-only memory ({@code INVALID_ARGUMENT}), or after the lease has closed ({@code CLOSED}) throws
 * at the call and changes nothing. So does one to an owner that is known to have failed ({@code PEER_FAILED}). A later
 * failure goes to the request: {@code NOT_FOUND} if nothing serves it, {@code HANDLER_FAILED} if its function throws, {@code PEER_FAILED} if its owner has ended. After a failure of an outsider,
 * the next call tries to reach it again.
 */
@ProviderType
public interface Handle {
    /** The length of {@link #toBytes()}. */
    int BYTES = 80;

    /** The tag of a request that has none. */
    long NO_TAG = -1;

    /** As a length in {@link #fetchAsync}: the rest of the memory, or whatever the function gives. */
    long ALL = -1;

    /**
     * {@return the handle that {@link #toBytes()} wrote in any process} Local: the first use connects to the owner.
     *
     * @param yonder the lease through which it is used
     * @param bytes {@link #BYTES} of them, which are not kept
     * @throws YonderException {@code INVALID_ARGUMENT} if the bytes are no handle, are damaged, or come from
     *     another version
     */
    static Handle fromBytes(Yonder yonder, byte[] bytes) {
        return Factories.of(yonder).factory(HandleFactory.class).fromBytes(yonder, bytes);
    }

    /** {@return {@link #BYTES} new bytes that name this handle, with its tag and type, for as long as it is registered} They are no secret, and name no transport. */
    byte[] toBytes();

    /** {@return the world rank that registered it, or -1 for an outsider} */
    int owner();

    /** {@return the member that registered it} */
    Peer peer();

    /** {@return the size of its memory, or nothing if it has only functions} */
    OptionalLong byteSize();

    /**
     * {@return a view whose requests carry the tag, which is {@link #NO_TAG} or not negative}
     *
     * @param tag chooses the owner's function
     * @throws YonderException {@code INVALID_ARGUMENT} for another negative tag
     */
    Handle withTag(long tag);

    /**
     * {@return a view whose successful puts, gets and atomics are each followed by a {@link Notice} to the owner} Such a request ends
     * when its notice is queued. If the owner has too many untaken, the data moves and the request fails with
     * {@code LIMIT_EXCEEDED}. An empty put without a tag is a notice alone. The value is no part of {@link #toBytes()}.
     *
     * @param value for {@link Notice#value()}
     */
    Handle withNotice(long value);

    /**
     * {@return a view whose offsets and lengths count elements of the type, and whose buffers must hold whole ones}
     * Functions still get offsets and lengths in bytes. {@link DataType#BYTE} gives the raw view.
     *
     * @param type the unit of offsets and lengths
     */
    Handle as(DataType type);

    /**
     * Writes the whole source.
     *
     * @param source to be left alone until the request ends
     * @param offset where at the owner, in this view's units
     * @return the request, which ends when the data is visible at the owner or its function has returned
     */
    Request<Void> putAsync(MemorySegment source, long offset);

    /**
     * Writes pieces of the source, with one request. Pieces are always in bytes. A function is called for each in turn.
     *
     * @param source to be left alone until the request ends
     * @param pieces where the pieces lie, in the buffer and from the offset
     * @param offset where at the owner, in this view's units
     * @return the request, which ends when the data is visible at the owner or its function has returned
     */
    Request<Void> putAsync(MemorySegment source, Pieces pieces, long offset);

    /**
     * Fills the whole destination.
     *
     * @param destination not to be read until the request ends
     * @param offset where at the owner, in this view's units
     * @return the request, which ends when the data is here
     */
    Request<Void> getAsync(MemorySegment destination, long offset);

    /**
     * Fills pieces of the destination, with one request. Pieces are always in bytes. A function is called for each.
     *
     * @param destination not to be read until the request ends
     * @param pieces where the pieces lie, in the buffer and from the offset
     * @param offset where at the owner, in this view's units
     * @return the request, which ends when the data is here
     */
    Request<Void> getAsync(MemorySegment destination, Pieces pieces, long offset);

    /**
     * Gets data into a new segment, aligned for any {@link DataType} and with a {@code ByteBuffer} view, that is the caller's to keep. It takes at
     * most 1 GiB of memory.
     *
     * @param offset where at the owner, in this view's units
     * @param length how much, or {@link #ALL}
     * @return the request for the data
     */
    Request<MemorySegment> fetchAsync(long offset, long length);

    /**
     * Adds to a 64-bit integer, and waits. A handle's atomics are the CPU's own: they exclude each other and the owner's own atomic
     * accesses, but not a window's accumulates. They need native memory, and an address that is a multiple of the type's size.
     *
     * @param offset where at the owner, in this view's units
     * @param operand what to add
     * @return the old value
     * @throws YonderException {@code UNSUPPORTED} for heap memory, or if this view's requests go to functions
     */
    long fetchAndAdd(long offset, long operand);

    /**
     * Replaces a 64-bit integer if it is as expected, and waits. The rules of {@link #fetchAndAdd} apply.
     *
     * @param offset where at the owner, in this view's units
     * @param expected what it must be
     * @param value what it then becomes
     * @return the old value
     */
    long compareAndSwap(long offset, long expected, long value);

    /**
     * Updates a 32-bit or 64-bit integer, under the rules of {@link #fetchAndAdd}.
     *
     * @param op any but {@link AtomicOp#COMPARE_AND_SWAP}
     * @param type the integer's type
     * @param offset where at the owner, in this view's units
     * @param operand what to combine with it
     * @return the request for the old value
     */
    Request<Long> fetchIntegerAsync(AtomicOp op, DataType type, long offset, long operand);

    /**
     * Replaces a 32-bit or 64-bit integer if it is as expected, under the rules of {@link #fetchAndAdd}.
     *
     * @param type the integer's type
     * @param offset where at the owner, in this view's units
     * @param expected what it must be
     * @param value what it then becomes
     * @return the request for the old value
     */
    Request<Long> compareAndSwapIntegerAsync(DataType type, long offset, long expected, long value);

    /**
     * {@return a new channel to the memory, for the caller to close} Local. Throws {@code UNSUPPORTED} if this view's
     * requests go to functions.
     */
    PutChannel openPutChannel();

    /** {@return a new channel from the memory, under the rules of {@link #openPutChannel()}} */
    GetChannel openGetChannel();
}
