package dev.yonder.services.dpu;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Mesh;
import dev.yonder.core.OwnedArena;
import dev.yonder.dpu.Direction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The host buffers of one call. It makes them usable by other threads, and pins them until the call's jobs have ended. */
final class HostBuffers implements OwnedArena.QueuedJob {
    /** A confined source below this size is copied, which is cheaper than closing an arena that shares it. */
    private static final long MIN_SHARED_BYTES = 64 << 10;

    private final Allocation allocation;
    private final Direction direction;
    private final boolean async;
    private final Map<MemorySegment.Scope, MemorySegment> onePerScope = new HashMap<>();
    private final IdentityHashMap<MemorySegment, MemorySegment> substitutes = new IdentityHashMap<>();
    private final List<OwnedArena> pins = new ArrayList<>();
    private @Nullable Arena sharedView;
    private boolean pinned;
    /** Null until the jobs are queued. A thread that closes an arena reads it. */
    private volatile @Nullable DpuRequest queued;

    HostBuffers(Allocation allocation, Direction direction, boolean async) {
        this.allocation = allocation;
        this.direction = Objects.requireNonNull(direction, "direction");
        this.async = async;
    }

    /** Checks a buffer, and returns the segment through which the jobs reach its first {@code length} bytes. */
    MemorySegment register(MemorySegment buffer, long length) {
        Buffers.check(buffer, direction == Direction.TO_DPU);
        MemorySegment usable = buffer.asSlice(0, length);
        if (Buffers.isConfined(buffer)) {
            MemorySegment earlier = substitutes.get(buffer);
            usable = earlier != null && earlier.byteSize() == length ? earlier : substitute(usable);
            substitutes.put(buffer, usable);
        }
        onePerScope.putIfAbsent(usable.scope(), usable);
        return usable;
    }

    private MemorySegment substitute(MemorySegment confined) {
        if (direction == Direction.TO_DPU && (async || confined.byteSize() < MIN_SHARED_BYTES)) {
            return MemorySegment.ofArray(confined.toArray(JAVA_BYTE));
        }
        if (async && allocation.isInCallback()) {
            throw new YonderException(
                    ErrorCode.WRONG_STATE,
                    "an Async transfer into a confined buffer waits for its job, which would be queued behind this"
                            + " blocking callback; use the call that waits, or a shared buffer");
        }
        // Only this thread can free the memory, and it closes the shared view before the call returns.
        sharedView = sharedView == null ? Arena.ofShared() : sharedView;
        return confined.reinterpret(sharedView, null);
    }

    /** Returns whether a job may pass the buffers to a native library by address. */
    boolean arePinned() {
        return pinned;
    }

    /** Runs a job's access to the buffers. If that fails because an arena was closed, the error says so. */
    void use(Runnable access) {
        try {
            access.run();
        } catch (YonderException | IllegalStateException e) {
            if (onePerScope.keySet().stream().allMatch(MemorySegment.Scope::isAlive)) {
                throw e;
            }
            throw new YonderException(
                    ErrorCode.CLOSED, "a buffer's arena was closed before its DPU transfer had ended");
        }
    }

    /** Runs or queues the jobs. It waits for them, unless the call is asynchronous and shares no confined memory. */
    Request<Void> send(List<RankJob> jobs) {
        try {
            if (!async && allocation.isInCallback()) {
                pin();
                try {
                    return allocation.perform(jobs);
                } finally {
                    unpin();
                }
            }
            DpuRequest request = submit(jobs);
            if (!async) {
                request.await();
            } else if (sharedView != null) {
                // The request or a later call reports a failure.
                request.awaitEnd();
            }
            return request;
        } finally {
            if (sharedView != null) {
                sharedView.close();
            }
        }
    }

    private DpuRequest submit(List<RankJob> jobs) {
        pin();
        try {
            DpuRequest request = allocation.submit(jobs, !async, this::unpin);
            queued = request;
            return request;
        } catch (YonderException e) {
            unpin();
            throw e;
        }
    }

    /** Makes Yonder's own arenas wait for the jobs before they close. */
    private void pin() {
        Mesh.Memory memory = allocation.lease.mesh().memory();
        if (onePerScope.values().stream().anyMatch(sample -> memory.arenaOf(sample) != null)) {
            allocation.lease.progress().run(() -> {
                for (MemorySegment sample : onePerScope.values()) {
                    OwnedArena arena = memory.arenaOf(sample);
                    if (arena != null) {
                        arena.pin(this);
                        pins.add(arena);
                    }
                }
            });
        }
        pinned = pins.size() == onePerScope.size();
    }

    @Override
    public boolean waitsForCaller() {
        DpuRequest request = queued;
        return request == null ? allocation.isInCallback() : request.deadlock().isPresent();
    }

    private void unpin() {
        if (!pins.isEmpty()) {
            pins.forEach(arena -> arena.unpin(this));
            allocation.lease.progress().signal();
        }
    }
}
