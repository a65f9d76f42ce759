package dev.yonder.services.handle;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.handle.Functions;
import dev.yonder.handle.Handle;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The functions of one registration, by tag. Thread-safe. */
final class FunctionTable {
    /** The key of the function for any tag. */
    static final long ANY_TAG = Long.MIN_VALUE;

    private static final byte[] EMPTY_REPLY = {};

    // Each binding has its own reference, so closing an old one cannot remove a newer one.
    private final Map<Long, AtomicReference<Functions.Get>> gets = new ConcurrentHashMap<>();
    private final Map<Long, AtomicReference<Functions.Put>> puts = new ConcurrentHashMap<>();

    /** Returns what removes it. */
    Runnable bind(long tag, Functions.Get function) {
        return bind(gets, tag, function);
    }

    /** Returns what removes it. */
    Runnable bind(long tag, Functions.Put function) {
        return bind(puts, tag, function);
    }

    private static <F> Runnable bind(Map<Long, AtomicReference<F>> table, long tag, F function) {
        AtomicReference<F> binding = new AtomicReference<>(Objects.requireNonNull(function, "function"));
        table.put(tag, binding);
        return () -> table.remove(tag, binding);
    }

    /** Returns the call of the function that serves a message now, or null if there is none. Its reply is null for "not found". */
    @Nullable
    Callable<byte @Nullable []> find(CallMessage message) {
        Functions.Call call = message.call();
        if (!message.isPut()) {
            Functions.Get get = find(gets, call.tag());
            return get == null ? null : () -> replyOf(call, get.get(call));
        }
        Functions.Put put = find(puts, call.tag());
        return put == null
                ? null
                : () -> {
                    put.put(call, Segments.alignedCopy(message.data()));
                    return EMPTY_REPLY;
                };
    }

    private static <F> @Nullable F find(Map<Long, AtomicReference<F>> table, long tag) {
        AtomicReference<F> binding = table.get(tag);
        binding = binding != null ? binding : table.get(ANY_TAG);
        return binding == null ? null : binding.get();
    }

    private static byte @Nullable [] replyOf(Functions.Call call, @Nullable MemorySegment data) {
        if (data == null) {
            return null;
        }
        if (call.length() == Handle.ALL ? data.byteSize() > Functions.MAX_BYTES : data.byteSize() != call.length()) {
            throw new IllegalStateException("it returned " + data.byteSize() + " bytes, "
                    + (call.length() == Handle.ALL
                            ? "past the limit of " + Functions.MAX_BYTES
                            : "not " + call.length()));
        }
        return data.toArray(JAVA_BYTE);
    }

    void clear() {
        gets.clear();
        puts.clear();
    }
}
