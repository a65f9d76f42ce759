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
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The buffers of one call, made fit for other threads and kept until its steps have ended. For the calling thread. */
final class HostBuffers implements OwnedArena.QueuedJob {
    /** Below this, copying a confined source is cheaper than closing an arena. */
    private static final long LEND_FROM = 64 << 10;

    private final Allocation allocation;
    private final Direction direction;
    private final boolean async;
    private final Set<MemorySegment.Scope> scopes = new HashSet<>();
    private final List<MemorySegment> samples = new ArrayList<>();
    private final IdentityHashMap<MemorySegment, MemorySegment> standIns = new IdentityHashMap<>();
    private final List<OwnedArena> pins = new ArrayList<>();
    private @Nullable Arena loan;
    private boolean pinned;
    /** Null until the steps are queued. Whoever closes an arena reads it. */
    private volatile @Nullable DpuRequest queued;

    HostBuffers(Allocation allocation, Direction direction, boolean async) {
        this.allocation = allocation;
        this.direction = Objects.requireNonNull(direction, "direction");
        this.async = async;
    }

    /** Checks a buffer, and returns what the steps use in place of its first bytes. */
    MemorySegment admit(MemorySegment buffer, long length) {
        Buffers.check(buffer, direction == Direction.TO_DPU);
        MemorySegment usable = buffer.asSlice(0, length);
        if (Buffers.isConfined(buffer)) {
            MemorySegment earlier = standIns.get(buffer);
            usable = earlier != null && earlier.byteSize() == length ? earlier : standIn(usable);
            standIns.put(buffer, usable);
        }
        if (scopes.add(usable.scope())) {
            samples.add(usable);
        }
        return usable;
    }

    private MemorySegment standIn(MemorySegment confined) {
        if (direction == Direction.TO_DPU && (async || confined.byteSize() < LEND_FROM)) {
            return MemorySegment.ofArray(confined.toArray(JAVA_BYTE));
        }
        if (async && allocation.isInCallback()) {
            throw new YonderException(
                    ErrorCode.WRONG_STATE,
                    "an Async transfer into a confined buffer waits for its job, which would be queued behind this"
                            + " blocking callback; use the call that waits, or a shared buffer");
        }
        // Only this thread can free the memory, and it closes the loan before it returns.
        loan = loan == null ? Arena.ofShared() : loan;
        return confined.reinterpret(loan, null);
    }

    /** For the steps: whether the buffers may go to a library by address. */
    boolean arePinned() {
        return pinned;
    }

    /** For the steps: runs what touches the buffers, and names a closed arena as the cause of a failure. */
    void use(Runnable access) {
        try {
            access.run();
        } catch (YonderException | IllegalStateException e) {
            if (scopes.stream().allMatch(MemorySegment.Scope::isAlive)) {
                throw e;
            }
            throw new YonderException(
                    ErrorCode.CLOSED, "a buffer's arena was closed before its DPU transfer had ended");
        }
    }

    /** Runs or queues the steps. They are waited for unless the call is asynchronous and has lent no confined memory. */
    Request<Void> send(List<Step> steps) {
        if (async && loan == null) {
            return submit(steps);
        }
        try {
            if (async) {
                // A failure stays unreported, for the request or a later call to tell.
                DpuRequest work = submit(steps);
                work.awaitEnd();
                return work;
            }
            if (allocation.isInCallback()) {
                pin();
                try {
                    allocation.perform(steps);
                } finally {
                    unpin();
                }
            } else {
                submit(steps).await();
            }
            return allocation.ended();
        } finally {
            if (loan != null) {
                loan.close();
            }
        }
    }

    private DpuRequest submit(List<Step> steps) {
        pin();
        try {
            DpuRequest work = allocation.submit(steps, !async, this::unpin);
            queued = work;
            return work;
        } catch (YonderException e) {
            unpin();
            throw e;
        }
    }

    /** Has Yonder's own arenas wait for the steps before they close. */
    private void pin() {
        Mesh.Memory memory = allocation.lease.mesh().memory();
        if (samples.stream().anyMatch(sample -> memory.arenaOf(sample) != null)) {
            allocation.lease.progress().run(() -> {
                for (MemorySegment sample : samples) {
                    OwnedArena arena = memory.arenaOf(sample);
                    if (arena != null) {
                        arena.pin(this);
                        pins.add(arena);
                    }
                }
            });
        }
        pinned = pins.size() == samples.size();
    }

    @Override
    public boolean waitsForCaller() {
        DpuRequest work = queued;
        return work == null ? allocation.isInCallback() : work.deadlock().isPresent();
    }

    private void unpin() {
        if (!pins.isEmpty()) {
            pins.forEach(arena -> arena.unpin(this));
            allocation.lease.progress().signal();
        }
    }
}
