package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Progress;
import dev.yonder.linux.Syscalls;
import dev.yonder.services.storage.RankStorage.StagingPool;
import dev.yonder.spi.storage.FileJob;
import dev.yonder.spi.storage.OpenFile;
import dev.yonder.spi.storage.RegisteredMemory;
import dev.yonder.spi.storage.StorageJob;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One read or write, which can be reused once it has ended. It passes from the submitting thread through the ring to a
 * backend's threads, and ends with the progress lock held. The thread that has it owns its fields, but any thread may
 * stop it.
 *
 * <p>It keeps its file and memory open from {@link Entry#acquire()} until no backend can touch them. Only then is the
 * listener called, even if the core has stopped waiting for a backend that is being removed.
 */
final class Transfer implements FileJob, Completion {
    static final long NO_DEADLINE = Long.MAX_VALUE;
    /** Bounds how long a cancel or a swap waits for one entry. */
    private static final int MAX_STEP = 16 << 20;

    private static final int DIRECT_ADDRESS_ALIGNMENT = 512;
    private static final Progress.Blocker ROOM = new Progress.Blocker("room in the queue", "storage");

    final Entry entry;

    private final RankStorage storage;
    private final Listener listener;
    /** The outcome to end with, if it has been stopped. */
    private volatile @Nullable Outcome stop;

    private final AtomicBoolean begun = new AtomicBoolean();
    /** Set when the backend finishes, and when the core abandons it. If both happen, the second ends the transfer. */
    private final AtomicBoolean releasedOnce = new AtomicBoolean();

    private boolean abandoned;
    private long submittedNs;
    private long timeoutNs;
    /** Whether it is in the rank's count of deadlines. */
    private boolean watched;

    // The progress so far, and the prepared step. A step is one system call.
    private long moved;
    private @Nullable Outcome outcome;
    private boolean finished;
    private boolean directRefused;
    private @Nullable MemorySegment staged;
    private @Nullable OpenFile stepFile;
    private long stepAddress;
    private int stepLength;

    /** Is called once with each outcome, usually while the progress lock is held. */
    interface Listener {
        void ended(Outcome outcome, long bytes);
    }

    Transfer(RankStorage storage, Listener listener) {
        this.storage = storage;
        this.listener = listener;
        entry = new Entry(storage);
    }

    /** Prepares it for a new entry. No other thread can stop it yet. */
    void reset(long timeout) {
        if (stop != null) {
            stop = null;
        }
        begun.setRelease(false);
        releasedOnce.setRelease(false);
        timeoutNs = timeout;
        submittedNs = timeout == NO_DEADLINE ? 0 : System.nanoTime();
        moved = 0;
        outcome = null;
        finished = false;
        directRefused = false;
    }

    /**
     * Sends an acquired transfer through the ring, or ends it if it is stopped. The caller then no longer owns it.
     *
     * @return false if its route is full
     */
    boolean trySend() {
        if (timeoutNs != NO_DEADLINE && !watched) {
            watched = true;
            storage.watchDeadline();
        }
        try {
            if (!checkStopped()) {
                return route().trySubmit(this, this);
            }
            succeed(0);
        } catch (YonderException e) {
            fail(Fault.of(e));
        }
        return true;
    }

    private JobRoute<StorageJob> route() {
        return entry.buffer instanceof GpuBuffer onGpu ? onGpu.route.checked() : storage.hostRoute;
    }

    /** Waits until {@link #trySend()} may succeed, for at most {@code limitNs}. */
    void awaitRoom(long limitNs) {
        try {
            JobRoute<StorageJob> route = route();
            storage.engine.await(
                    () -> route.hasRoom() || isStopped() || entry.isClosingPipeRead() || storage.isAbandoned(),
                    limitNs,
                    false,
                    ROOM);
        } catch (YonderException e) {
            stop(Outcome.failed(Fault.of(e)));
        }
    }

    /** Returns the time to its deadline, or {@link #NO_DEADLINE}. */
    long leftNs(long nowNs) {
        return timeoutNs == NO_DEADLINE ? NO_DEADLINE : timeoutNs - (nowNs - submittedNs);
    }

    /** Ends a transfer whose deadline has passed before it was acquired. */
    void expire() {
        stop(Outcome.TIMEOUT);
        succeed(0);
    }

    boolean hasBegun() {
        return begun.get();
    }

    /** Says whether a backend may still have it, so that it must not be used again. */
    boolean isAbandoned() {
        return abandoned;
    }

    /** Makes it end with this outcome before its next step. Any thread may call it; the first outcome is kept. */
    void stop(Outcome reason) {
        if (stop == null) {
            stop = reason;
        }
    }

    boolean isStopped() {
        return stop != null;
    }

    boolean stopIfOverdue(long nowNs) {
        boolean overdue = leftNs(nowNs) <= 0;
        if (overdue) {
            stop(Outcome.TIMEOUT);
        }
        return overdue;
    }

    /** A close calls this. It stops a read from a pipe at once, and a write once the pipe has stalled. */
    boolean stopForClose() {
        RankFile pipe = entry.pipe();
        if (pipe != null && !entry.write) {
            stop(Outcome.READ_CLOSED);
        } else if (pipe != null && pipe.stall.hasExceeded(storage.stallTimeout)) {
            stop(Outcome.canceled(
                    ErrorCode.TIMEOUT,
                    "a write of %d bytes to %s was given up after %d, because the pipe took nothing for %d ms of a close"
                            .formatted(entry.total, pipe.path(), moved, storage.stallTimeout.toMillis())));
        }
        return isStopped();
    }

    /** Stops it if its member is abandoned, it is overdue or its pipe is closing. Says whether it is stopped. */
    boolean checkStopped() {
        if (storage.isAbandoned()) {
            stop(Outcome.ABANDONED);
        }
        if (timeoutNs != NO_DEADLINE) {
            stopIfOverdue(System.nanoTime());
        }
        if (entry.isClosingPipeRead()) {
            stop(Outcome.READ_CLOSED);
        }
        return stop != null;
    }

    @Override
    public boolean next() {
        if (outcome == null) {
            if (moved == entry.total) {
                outcome = Outcome.COMPLETE;
            } else if (checkStopped()) {
                outcome = stop;
            } else if (stepFile == null) {
                prepareStep();
            }
        }
        if (outcome != null && !finished) {
            finished = true;
            release();
            leave();
        }
        return !finished;
    }

    private void leave() {
        if (releasedOnce.getAndSet(true)) {
            succeed(0);
            storage.engine.signal();
        }
    }

    private void prepareStep() {
        begun.setRelease(true);
        long length = Math.min(entry.total - moved, entry.inPlace ? MAX_STEP : StagingPool.BYTES);
        if (entry.inPlace) {
            long base = entry.segment != null
                    ? entry.segment.address()
                    : Objects.requireNonNull(entry.buffer).address();
            stepAddress = base + entry.memoryStart + moved;
        } else if (!takeStaging()) {
            return;
        }
        RankFile open = entry.file();
        stepFile = open.cached;
        if (open.direct != null && !directRefused) {
            long toBlock = -fileOffset() & (RankFile.BLOCK - 1);
            // A staging buffer is aligned for every step.
            boolean canAlign = !entry.inPlace || (stepAddress + toBlock) % DIRECT_ADDRESS_ALIGNMENT == 0;
            if (canAlign && length >= toBlock + RankFile.BLOCK) {
                stepFile = toBlock == 0 ? open.direct : open.cached;
                length = toBlock == 0 ? length & -RankFile.BLOCK : toBlock;
            }
        }
        stepLength = (int) length;
        if (entry.write && !entry.inPlace) {
            copyStaging(length);
        }
    }

    private boolean takeStaging() {
        try {
            staged = staged == null ? storage.stagingPool.take() : staged;
            stepAddress = staged.address();
            return true;
        } catch (IOException e) {
            outcome =
                    Outcome.failed(ErrorCode.NO_RESOURCES, Syscalls.ENOMEM, "no memory for staging: " + e.getMessage());
            return false;
        }
    }

    /** Copies to staging for a write, and from it for a read. If the program's memory is gone, it sets the outcome. */
    private boolean copyStaging(long length) {
        MemorySegment userMemory = Objects.requireNonNull(entry.segment);
        MemorySegment staging = Objects.requireNonNull(staged);
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            if (entry.write) {
                MemorySegment.copy(userMemory, entry.memoryStart + moved, staging, 0, length);
            } else {
                MemorySegment.copy(staging, 0, userMemory, entry.memoryStart + moved, length);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            Buffers.restoreInterrupt(interrupted);
            String text = "its memory was closed or cut while it was in flight: " + e.getMessage();
            outcome = Outcome.failed(ErrorCode.CLOSED, Syscalls.EFAULT, text);
            return false;
        }
    }

    @Override
    public void done(long result) {
        OpenFile used = file();
        stepFile = null;
        if (result > 0) {
            if (entry.write && used.isStream()) {
                entry.file().stall.reset();
            }
            if (entry.write || entry.inPlace || copyStaging(result)) {
                moved += result;
            }
        } else if (result == 0 && !entry.write) {
            outcome = Outcome.COMPLETE;
        } else if (result == -Syscalls.EINVAL && used.isDirect()) {
            // The device wants a coarser alignment.
            directRefused = true;
        } else if (result != -Syscalls.EAGAIN && result != -Syscalls.EINTR && result != -Syscalls.ECANCELED) {
            int errno = result == 0 ? Syscalls.EIO : (int) -result;
            String text = "cannot %s %s at offset %d, after %d of %d bytes: "
                    .formatted(entry.write ? "write" : "read", used.path(), fileOffset(), moved, entry.total);
            outcome = Outcome.failed(ErrorCode.IO_FAILED, errno, text + Syscalls.errorText(errno));
        }
    }

    @Override
    public boolean isWrite() {
        return entry.write;
    }

    @Override
    public OpenFile file() {
        return Objects.requireNonNull(stepFile, "no step is prepared");
    }

    @Override
    public long fileOffset() {
        return entry.fileStart + moved;
    }

    @Override
    public long address() {
        return stepAddress;
    }

    @Override
    public int length() {
        return stepLength;
    }

    @Override
    public @Nullable RegisteredMemory memory() {
        return entry.buffer == null || !entry.inPlace || entry.confined ? null : entry.buffer.registered;
    }

    @Override
    public void succeed(long result) {
        Outcome known = outcome != null ? outcome : stop;
        end(known != null ? known : Outcome.UNFINISHED);
    }

    @Override
    public void fail(Fault fault) {
        Outcome givenUp = stop;
        if (fault.code() == ErrorCode.OUTCOME_UNKNOWN) {
            // The step may still take effect, so the transfer ends only when the backend has finished the entry.
            abandoned = true;
            leave();
        } else if (givenUp != null) {
            end(givenUp);
        } else {
            end(Outcome.failed(entry.buffer instanceof GpuBuffer onGpu ? onGpu.route.explain(fault) : fault));
        }
    }

    private void end(Outcome last) {
        release();
        entry.forget();
        if (watched) {
            watched = false;
            storage.forgetDeadline();
        }
        listener.ended(last, moved);
    }

    private void release() {
        stepFile = null;
        if (staged != null) {
            storage.stagingPool.give(staged);
            staged = null;
        }
        entry.release();
    }
}
