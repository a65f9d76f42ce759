package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.memory.Buffers;
import dev.yonder.core.memory.OwnedArena;
import dev.yonder.core.progress.Ending;
import dev.yonder.core.progress.Fault;
import dev.yonder.linux.Syscalls;
import dev.yonder.spi.storage.FileJob;
import dev.yonder.spi.storage.OpenFile;
import dev.yonder.spi.storage.RegisteredMemory;
import dev.yonder.storage.StorageFile;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One read or write, from its checks to its outcome; reusable afterwards. It passes from the submitting thread, through the
 * ring, to a backend's threads, and ends under the role. Whoever has it owns its fields; anyone may stop it.
 *
 * <p>It holds its file and memory from {@link #acquire()} until no backend can touch them, which is before the listener hears
 * of it, unless the core gave up on a backend that never ended it.
 */
final class Transfer implements FileJob, Ending {
    static final long NO_DEADLINE = Long.MAX_VALUE;
    /** Bounds how long a cancel or a swap waits for one entry. */
    private static final int MAX_STEP = 16 << 20;

    private static final int DIRECT_ADDRESS_ALIGNMENT = 512;

    private final RankStorage storage;
    private final Listener listener;
    /** How it is to end, if it has been given up. */
    private volatile @Nullable Outcome stop;

    private final AtomicBoolean begun = new AtomicBoolean();
    private boolean abandoned;

    // The entry.
    private boolean write;
    private @Nullable RankFile file;
    private long fileStart;
    private @Nullable RankBuffer buffer;
    /** Null for GPU memory. */
    private @Nullable MemorySegment segment;

    private long memoryStart;
    private long total;
    private long submittedNs;
    private long timeoutNs;
    /** Its argument that Yonder did not make on this rank, if any. */
    private @Nullable String stranger;

    // What it holds.
    private @Nullable Users fileHeld;
    private @Nullable Users bufferHeld;
    private @Nullable Users loanHeld;
    private @Nullable OwnedArena pinned;
    private @Nullable MemorySegment stage;
    private boolean inPlace;
    private boolean confined;

    // Its progress, and the prepared step if there is one.
    private long moved;
    private @Nullable Outcome outcome;
    private boolean directRefused;
    private @Nullable OpenFile stepFile;
    private long stepAddress;
    private int stepLength;

    /** Hears each outcome once, usually under the role. */
    interface Listener {
        void ended(Outcome outcome, long bytes);
    }

    Transfer(RankStorage storage, Listener listener) {
        this.storage = storage;
        this.listener = listener;
    }

    /** Makes it new, before anybody can stop it. */
    void reset() {
        if (stop != null) {
            stop = null;
        }
        begun.setRelease(false);
    }

    void describe(
            boolean isWrite,
            StorageFile anyFile,
            long fileOffset,
            Object memory,
            long memoryOffset,
            long length,
            long timeout) {
        write = isWrite;
        file = anyFile instanceof RankFile own && own.storage == storage ? own : null;
        fileStart = fileOffset;
        buffer = memory instanceof RankBuffer own && own.storage == storage ? own : null;
        segment =
                buffer instanceof HostBuffer host ? host.segment : memory instanceof MemorySegment plain ? plain : null;
        stranger = file == null ? "file" : buffer == null && segment == null ? "buffer" : null;
        memoryStart = memoryOffset;
        total = length;
        timeoutNs = timeout;
        submittedNs = timeout == NO_DEADLINE ? 0 : System.nanoTime();
        moved = 0;
        outcome = null;
        directRefused = false;
    }

    /** On the submitting thread: checks it and takes hold of its file and memory. Returns why not, or null. */
    @Nullable
    Outcome acquire() {
        Outcome refusal = checkArguments();
        if (refusal == null) {
            refusal = hold();
        }
        if (refusal != null) {
            release();
            forget();
        }
        return refusal;
    }

    private @Nullable Outcome checkArguments() {
        if (stranger != null || file == null) {
            return invalid(ErrorCode.INVALID_ARGUMENT, "its " + stranger + " was not made by this rank's Yonder");
        }
        if (buffer != null && !buffer.contains(memoryStart, total)) {
            return invalid(ErrorCode.OUT_OF_BOUNDS, buffer.outside(memoryStart, total));
        }
        if (fileStart < 0 || fileStart + total < 0) {
            return invalid(ErrorCode.INVALID_ARGUMENT, "no file has %d bytes at offset %d".formatted(total, fileStart));
        }
        if (!file.allows(write)) {
            return Outcome.invalid(
                    ErrorCode.INVALID_ARGUMENT,
                    Syscalls.EBADF,
                    file.path() + " is not open for " + (write ? "writing" : "reading"));
        }
        try {
            if (segment != null && write) {
                Buffers.checkSource(segment);
            } else if (segment != null) {
                Buffers.checkDestination(segment);
            }
            return null;
        } catch (YonderException e) {
            return invalid(e.code(), String.valueOf(e.getMessage()));
        }
    }

    private @Nullable Outcome hold() {
        RankFile open = Objects.requireNonNull(file);
        if (!open.users.enter()) {
            return Outcome.invalid(ErrorCode.CLOSED, Syscalls.EBADF, open.path() + " has been closed");
        }
        fileHeld = open.users;
        if (buffer != null) {
            if (!buffer.users.enter()) {
                return invalid(ErrorCode.CLOSED, RankBuffer.CLOSED);
            }
            bufferHeld = buffer.users;
        }
        confined = false;
        inPlace = true;
        if (segment == null || (buffer instanceof HostBuffer host && host.ownsMemory())) {
            return null;
        }
        OwnedArena arena = storage.arenas.find(segment);
        if (arena != null && !arena.tryPin()) {
            return invalid(ErrorCode.CLOSED, "the buffer's arena has been closed");
        }
        pinned = arena;
        confined = arena == null && Buffers.isConfined(segment);
        inPlace = arena != null || confined;
        return null;
    }

    private static Outcome invalid(ErrorCode code, String text) {
        return Outcome.invalid(code, Syscalls.EINVAL, text);
    }

    /** Says whether its memory is confined, and so safe only for as long as the submitting thread waits. */
    boolean borrowsCallersMemory() {
        return confined;
    }

    /** Counts as one of these users for as long as it holds its memory. */
    Users countIn(Users loan) {
        loan.enter();
        loanHeld = loan;
        return loan;
    }

    /** Sends an acquired transfer through the ring. From here on it is no longer the caller's. */
    void send() {
        if (timeoutNs != NO_DEADLINE) {
            storage.watchDeadline();
        }
        try {
            if (isGivenUp()) {
                succeed(0);
            } else if (buffer instanceof GpuBuffer onGpu) {
                onGpu.route.submit(this, this);
            } else {
                storage.hostRoute.submit(this, this);
            }
        } catch (YonderException e) {
            fail(Fault.of(e));
        }
    }

    boolean hasBegun() {
        return begun.get();
    }

    /** Says whether a backend may still have it, so that it must not be used again. */
    boolean isAbandoned() {
        return abandoned;
    }

    /** Any thread: has it end this way before its next step. The first reason counts. */
    void stop(Outcome reason) {
        if (stop == null) {
            stop = reason;
        }
    }

    boolean isStopped() {
        return stop != null;
    }

    boolean stopIfOverdue(long nowNs) {
        boolean overdue = timeoutNs != NO_DEADLINE && nowNs - submittedNs >= timeoutNs;
        if (overdue) {
            stop(Outcome.TIMEOUT);
        }
        return overdue;
    }

    /** An entry on a stream might never end, so it does not hold up the closing of its file or buffer. */
    boolean stopIfStreamUsing(Object closing) {
        boolean uses = file != null && file.cached.isStream() && (closing.equals(file) || usesMemoryOf(closing));
        if (uses) {
            stop(Outcome.HUNG_UP);
        }
        return uses;
    }

    private boolean usesMemoryOf(Object closing) {
        return closing.equals(buffer)
                || (closing instanceof HostBuffer host
                        && host.ownsMemory()
                        && segment != null
                        && segment.scope().equals(host.segment.scope()));
    }

    private boolean isGivenUp() {
        if (timeoutNs != NO_DEADLINE) {
            stopIfOverdue(System.nanoTime());
        }
        RankFile open = Objects.requireNonNull(file);
        if (open.cached.isStream() && (open.users.isClosed() || (buffer != null && buffer.users.isClosed()))) {
            stop(Outcome.HUNG_UP);
        }
        return stop != null;
    }

    @Override
    public boolean next() {
        if (outcome == null) {
            if (moved == total) {
                outcome = Outcome.COMPLETE;
            } else if (isGivenUp()) {
                outcome = stop;
            } else if (stepFile == null) {
                prepareStep();
            }
        }
        if (outcome != null) {
            release();
        }
        return outcome == null;
    }

    private void prepareStep() {
        begun.setRelease(true);
        long length = Math.min(total - moved, inPlace ? MAX_STEP : Stages.BYTES);
        if (inPlace) {
            long base = segment != null
                    ? segment.address()
                    : Objects.requireNonNull(buffer).address();
            stepAddress = base + memoryStart + moved;
        } else if (!takeStage()) {
            return;
        }
        RankFile open = Objects.requireNonNull(file);
        stepFile = open.cached;
        if (open.direct != null && !directRefused) {
            long toBlock = -fileOffset() & (RankFile.BLOCK - 1);
            // A stage starts aligned for each step.
            boolean canAlign = !inPlace || (stepAddress + toBlock) % DIRECT_ADDRESS_ALIGNMENT == 0;
            if (canAlign && length >= toBlock + RankFile.BLOCK) {
                stepFile = toBlock == 0 ? open.direct : open.cached;
                length = toBlock == 0 ? length & -RankFile.BLOCK : toBlock;
            }
        }
        stepLength = (int) length;
        if (write && !inPlace) {
            copyStage(length);
        }
    }

    private boolean takeStage() {
        try {
            stage = stage == null ? storage.stages.take() : stage;
            stepAddress = stage.address();
            return true;
        } catch (OutOfMemoryError e) {
            outcome =
                    Outcome.failed(ErrorCode.NO_RESOURCES, Syscalls.ENOMEM, "no memory for staging: " + e.getMessage());
            return false;
        }
    }

    /** Copies towards the file for a write, and from it for a read. False, with an outcome, if the program's memory is gone. */
    private synchronized boolean copyStage(long length) {
        if (abandoned) {
            // Its event has given the memory back to the program.
            outcome = stop;
            return false;
        }
        MemorySegment theirs = Objects.requireNonNull(segment);
        MemorySegment ours = Objects.requireNonNull(stage);
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            if (write) {
                MemorySegment.copy(theirs, memoryStart + moved, ours, 0, length);
            } else {
                MemorySegment.copy(ours, 0, theirs, memoryStart + moved, length);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            Buffers.restoreInterrupt(interrupted);
            outcome = Outcome.failed(
                    ErrorCode.CLOSED,
                    Syscalls.EFAULT,
                    "its memory was closed or cut while it was in flight: " + e.getMessage());
            return false;
        }
    }

    @Override
    public void done(long result) {
        OpenFile used = file();
        stepFile = null;
        if (result > 0) {
            if (write || inPlace || copyStage(result)) {
                moved += result;
            }
        } else if (result == 0 && !write) {
            outcome = Outcome.COMPLETE;
        } else if (result == -Syscalls.EINVAL && used.isDirect()) {
            // The device wants a coarser alignment.
            directRefused = true;
        } else if (result != -Syscalls.EAGAIN && result != -Syscalls.EINTR && result != -Syscalls.ECANCELED) {
            int errno = result == 0 ? Syscalls.EIO : (int) -result;
            outcome = Outcome.failed(
                    ErrorCode.IO_FAILED,
                    errno,
                    "cannot %s %s at offset %d, after %d of %d bytes: %s"
                            .formatted(
                                    write ? "write" : "read",
                                    used.path(),
                                    fileOffset(),
                                    moved,
                                    total,
                                    Syscalls.errorText(errno)));
        }
    }

    @Override
    public boolean isWrite() {
        return write;
    }

    @Override
    public OpenFile file() {
        return Objects.requireNonNull(stepFile, "no step is prepared");
    }

    @Override
    public long fileOffset() {
        return fileStart + moved;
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
        return buffer == null || !inPlace || confined ? null : buffer.registered;
    }

    @Override
    public void succeed(long result) {
        Outcome known = outcome != null ? outcome : stop;
        end(
                known != null
                        ? known
                        : Outcome.failed(new Fault(ErrorCode.HANDLER_FAILED, "its backend left it unfinished")));
    }

    @Override
    public void fail(Fault fault) {
        Outcome givenUp = stop;
        if (fault.code() == ErrorCode.OUTCOME_UNKNOWN) {
            stop(Outcome.failed(fault));
            synchronized (this) {
                abandoned = true;
            }
            tell(Outcome.failed(fault));
        } else if (givenUp != null) {
            end(givenUp);
        } else {
            end(Outcome.failed(buffer instanceof GpuBuffer onGpu ? onGpu.route.explain(fault) : fault));
        }
    }

    private void end(Outcome last) {
        release();
        forget();
        tell(last);
    }

    private void tell(Outcome last) {
        if (timeoutNs != NO_DEADLINE) {
            storage.forgetDeadline();
        }
        listener.ended(last, moved);
    }

    private void release() {
        stepFile = null;
        if (stage != null) {
            storage.stages.give(stage);
            stage = null;
        }
        if (pinned != null) {
            pinned.unpin();
            pinned = null;
        }
        if (bufferHeld != null) {
            bufferHeld.leave();
            bufferHeld = null;
        }
        if (loanHeld != null) {
            loanHeld.leave();
            loanHeld = null;
        }
        if (fileHeld != null) {
            fileHeld.leave();
            fileHeld = null;
        }
    }

    /** An idle transfer keeps none of the program's memory reachable. */
    private void forget() {
        file = null;
        buffer = null;
        segment = null;
    }
}
