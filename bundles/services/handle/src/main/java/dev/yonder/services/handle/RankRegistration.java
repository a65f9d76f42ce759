package dev.yonder.services.handle;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Promise;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What this rank has registered under one name: a region for its memory, and a port for its functions. Thread-safe. */
final class RankRegistration implements Registration, Lease.LocalResource {
    private static final byte[] EMPTY_REPLY = {};
    private static final long ANY_TAG = Long.MIN_VALUE;

    final HandleName name;
    private final Lease lease;
    private final Mesh mesh;
    private final @Nullable MemorySegment memory;

    // The functions by tag. Each binding has its own reference, so closing an old one cannot remove a newer one.
    private final Map<Long, AtomicReference<Get>> gets = new ConcurrentHashMap<>();
    private final Map<Long, AtomicReference<Put>> puts = new ConcurrentHashMap<>();
    private final CallQueues queues;
    private final AtomicBoolean closed = new AtomicBoolean();

    /** Completes when the first close has finished, and fails if that close lost calls. */
    private final Promise<Boolean> closeResult;

    RankRegistration(Lease lease, @Nullable MemorySegment memory) {
        if (memory != null) {
            Buffers.checkExposable(memory, "a handle", false);
        }
        this.lease = lease;
        this.mesh = lease.mesh();
        this.memory = memory;
        name = HandleName.create(mesh, memory);
        closeResult = new Promise<>(lease.progress());
        queues = new CallQueues(lease, name, this);
    }

    /** Starts to serve, unless the lease has closed it meanwhile. */
    void open() {
        if (memory != null) {
            mesh.memory().expose(name.id(), mesh.memory().privateRegion(memory));
        }
        lease.progress().run(() -> {
            if (closed.get()) {
                mesh.memory().withdraw(name.id());
            } else {
                mesh.openPort(name.id(), queues);
            }
        });
    }

    @Override
    public Handle handle() {
        return RankHandle.byMessages(lease, name);
    }

    @Override
    public Binding onGet(long tag, Get function) {
        return bind(gets, checked(tag), function);
    }

    @Override
    public Binding onAnyGet(Get function) {
        return bind(gets, ANY_TAG, function);
    }

    @Override
    public Binding onPut(long tag, Put function) {
        return bind(puts, checked(tag), function);
    }

    @Override
    public Binding onAnyPut(Put function) {
        return bind(puts, ANY_TAG, function);
    }

    private long checked(long tag) {
        HandleName.checkTag(tag);
        if (tag == Handle.NO_TAG && memory != null) {
            throw Segments.invalid("the memory of " + name.label() + " serves its requests without a tag");
        }
        return tag;
    }

    private <F> Binding bind(Map<Long, AtomicReference<F>> table, long tag, F function) {
        if (closed.get()) {
            throw new YonderException(ErrorCode.CLOSED, name.label() + " has been unregistered");
        }
        AtomicReference<F> binding = new AtomicReference<>(Objects.requireNonNull(function, "function"));
        table.put(tag, binding);
        return () -> {
            if (!closed.get()) {
                // This rank's earlier requests must arrive while the function is still bound.
                awaitOwnRequests();
            }
            table.remove(tag, binding);
        };
    }

    boolean hasFunction(CallMessage message) {
        Map<Long, ?> table = message.isPut() ? puts : gets;
        return table.containsKey(message.call().tag()) || table.containsKey(ANY_TAG);
    }

    private <F> F functionFor(Map<Long, AtomicReference<F>> table, CallMessage message) {
        AtomicReference<F> binding = table.get(message.call().tag());
        binding = binding != null ? binding : table.get(ANY_TAG);
        if (binding == null) {
            throw new YonderException(ErrorCode.NOT_FOUND, "there is no " + describe(message));
        }
        return Objects.requireNonNull(binding.get());
    }

    /** Runs a function and returns its reply. Throws the origin's error, which is NOT_FOUND only if none is bound. */
    byte[] serve(CallMessage message) {
        Call call = message.call();
        if (!message.isPut()) {
            Get function = functionFor(gets, message);
            return runUserCode(message, () -> replyOf(call, function.get(call)));
        }
        Put function = functionFor(puts, message);
        MemorySegment data = Segments.alignedCopy(message.data());
        return runUserCode(message, () -> {
            function.put(call, data);
            return EMPTY_REPLY;
        });
    }

    private static byte[] replyOf(Call call, @Nullable MemorySegment data) {
        if (data == null) {
            throw new IllegalStateException("it returned null");
        }
        if (call.length() == Handle.ALL ? data.byteSize() > MAX_BYTES : data.byteSize() != call.length()) {
            throw new IllegalStateException("it returned " + data.byteSize() + " bytes, "
                    + (call.length() == Handle.ALL ? "past the limit of " + MAX_BYTES : "not " + call.length()));
        }
        return data.toArray(JAVA_BYTE);
    }

    private byte[] runUserCode(CallMessage message, Callable<byte[]> userCode) {
        try {
            return userCode.call();
        } catch (Throwable thrown) {
            throw new YonderException(
                    ErrorCode.HANDLER_FAILED, "the " + describe(message) + " failed: " + Fault.describe(thrown));
        }
    }

    private String describe(CallMessage message) {
        String served = message.call().tag() == Handle.NO_TAG
                ? "requests without a tag"
                : "tag " + message.call().tag();
        return (message.isPut() ? "put" : "get") + " function for " + served + " on " + name.label();
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            unregister(() -> queues.finish(lease.settings().grace()));
        } else if (closeResult.hasEnded() || queues.isCalledByFunction()) {
            // The first close may be waiting for this function.
            return;
        }
        boolean _ = closeResult.join();
    }

    @Override
    public void stopServing() {
        close();
    }

    @Override
    public void abandon() {
        if (closed.compareAndSet(false, true)) {
            unregister(() -> {});
        } else if (!closeResult.hasEnded()) {
            refuseRequests();
            queues.stop();
        }
    }

    private void refuseRequests() {
        lease.progress().run(() -> mesh.closePort(name.id()));
        mesh.memory().withdraw(name.id());
    }

    /** Waits until this rank's own requests have left the ring. */
    private void awaitOwnRequests() {
        mesh.target(name.owner()).flush();
    }

    private void unregister(Runnable finishCalls) {
        try {
            awaitOwnRequests();
            refuseRequests();
            try {
                finishCalls.run();
            } finally {
                queues.stop();
            }
            // Local requests that raced with the close may still be using the memory.
            awaitOwnRequests();
            queues.takeLosses().ifPresent(closeResult::fail);
        } finally {
            gets.clear();
            puts.clear();
            lease.disown(this);
            closeResult.complete(true);
        }
    }

    @Override
    public String toString() {
        return "the registration of " + name.label();
    }
}
