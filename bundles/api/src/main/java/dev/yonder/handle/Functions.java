package dev.yonder.handle;

import dev.yonder.Peer;
import dev.yonder.YonderException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ConsumerType;
import org.osgi.annotation.versioning.ProviderType;

/**
 * The functions that serve a handle at its owner. A request goes to its tag's own function, or else to the any-tag one,
 * or else fails with {@code NOT_FOUND}. The choice is made when the request is about to run. Adding a function replaces
 * the one in its place.
 *
 * <p><b>Threads.</b> Functions run on threads of their own, side by side, and may block, throw or call Yonder. One
 * origin's puts to one handle run one at a time, in the order of their calls, whatever their tags; so a put function
 * must not wait for a later put of its origin to that handle. Gets have no order, and up to 64 of each origin run at
 * once.
 *
 * <p><b>Limits.</b> A request carries at most {@link #MAX_BYTES}. For each origin a handle keeps 65,536 waiting gets,
 * and 65,536 waiting puts or 128 MiB of them. Past that a request fails with {@code LIMIT_EXCEEDED}, and is not run.
 */
@ProviderType
public interface Functions {
    /** The most that one call of a function takes or gives: 32 MiB. */
    long MAX_BYTES = 32 << 20;

    /**
     * Serves the gets with one tag. It may be {@link Handle#NO_TAG} if the handle has no memory.
     *
     * @param tag {@link Handle#NO_TAG} or not negative
     * @param function replaces the one in its place
     * @return the binding, whose close removes it
     * @throws YonderException {@code INVALID_ARGUMENT} for a tag that cannot be served; {@code CLOSED} once
     *     unregistered
     */
    Binding onGet(long tag, Get function);

    /**
     * Serves the gets that neither the memory nor a tag's own function serves.
     *
     * @param function replaces the one in its place
     * @return the binding, whose close removes it
     * @throws YonderException {@code CLOSED} once unregistered
     */
    Binding onAnyGet(Get function);

    /**
     * Serves the puts with one tag. It may be {@link Handle#NO_TAG} if the handle has no memory.
     *
     * @param tag {@link Handle#NO_TAG} or not negative
     * @param function replaces the one in its place
     * @return the binding, whose close removes it
     * @throws YonderException {@code INVALID_ARGUMENT} for a tag that cannot be served; {@code CLOSED} once
     *     unregistered
     */
    Binding onPut(long tag, Put function);

    /**
     * Serves the puts that neither the memory nor a tag's own function serves.
     *
     * @param function replaces the one in its place
     * @return the binding, whose close removes it
     * @throws YonderException {@code CLOSED} once unregistered
     */
    Binding onAnyPut(Put function);

    /**
     * What an origin asks for.
     *
     * @param origin its world rank, or -1 for an outsider
     * @param tag its tag, or {@link Handle#NO_TAG}
     * @param offset in bytes and not negative; the function gives it its meaning
     * @param length the bytes put or wanted; {@link Handle#ALL} if a get takes any length
     * @param peer the member that asks
     */
    record Call(int origin, long tag, long offset, long length, Peer peer) {}

    /** Gives the data of a get. */
    @ConsumerType
    @FunctionalInterface
    interface Get {
        /**
         * {@return exactly the length asked for, which this thread then copies; or null, which fails the request with
         * {@code NOT_FOUND}} A {@link dev.yonder.YonderException} fails it with that code. Another length, or anything else that is thrown, fails it
         * with {@code HANDLER_FAILED} and the cause's text.
         *
         * @param call what the origin asks for
         * @throws Exception to fail the request
         */
        @Nullable
        MemorySegment get(Call call) throws Exception;
    }

    /** Takes the data of a put. */
    @ConsumerType
    @FunctionalInterface
    interface Put {
        /**
         * Takes a segment that is the function's to keep. It is aligned for any element type, and has a {@code ByteBuffer} view. What the
         * function throws fails the request, as for a {@link Get}.
         *
         * @param call what the origin asks for
         * @param data the origin's bytes
         * @throws Exception to fail the request
         */
        void put(Call call, MemorySegment data) throws Exception;
    }

    /** A function that has been added. */
    @ProviderType
    interface Binding extends AutoCloseable {
        /**
         * Removes the function, unless another has replaced it. Calls that have started go on. Waiting requests that it leaves
         * without a function fail with {@code NOT_FOUND}, and the registration's close throws. A second call does nothing.
         */
        @Override
        void close();
    }
}
