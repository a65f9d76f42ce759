package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.OwnedArena;
import dev.yonder.linux.Syscalls;
import dev.yonder.storage.StorageFile;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What one {@link Transfer} is to move, and its hold on that file and memory; reusable. Whoever has the transfer owns its
 * fields.
 */
final class Entry {
    boolean write;
    long fileStart;
    long memoryStart;
    long total;

    @Nullable
    RankBuffer buffer;

    /** Null for GPU memory. */
    @Nullable
    MemorySegment segment;

    /** Whether a backend may have the memory's address. */
    boolean inPlace;

    /** Whether the memory is confined to the submitting thread, which must then wait for the transfer. */
    boolean confined;

    private final RankStorage storage;
    private @Nullable RankFile file;

    // What it holds.
    private @Nullable Users fileHeld;
    private @Nullable Users bufferHeld;
    private @Nullable Users loanHeld;
    private @Nullable OwnedArena pinned;
    private boolean onStream;

    Entry(RankStorage storage) {
        this.storage = storage;
    }

    void describe(
            boolean isWrite, StorageFile anyFile, long fileOffset, Object memory, long memoryOffset, long length) {
        write = isWrite;
        file = anyFile instanceof RankFile own && own.storage == storage ? own : null;
        fileStart = fileOffset;
        buffer = memory instanceof RankBuffer own && own.storage == storage ? own : null;
        segment =
                buffer instanceof HostBuffer host ? host.segment : memory instanceof MemorySegment plain ? plain : null;

        memoryStart = memoryOffset;
        total = length;
    }

    /** On the submitting thread: checks it and takes hold of its file and memory. Returns why not, or null. */
    @Nullable
    Outcome acquire() {
        Outcome refusal = checkArguments();
        refusal = refusal != null ? refusal : hold();
        if (refusal != null) {
            release();
            forget();
        }
        return refusal;
    }

    private @Nullable Outcome checkArguments() {
        if (file == null || (buffer == null && segment == null)) {
            String stranger = file == null ? "file" : "buffer";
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
            if (segment != null) {
                Buffers.check(segment, write);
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
        if (open.cached.isStream()) {
            onStream = true;
            storage.onStreams.incrementAndGet();
            if (write) {
                open.stall.reset();
            }
        }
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
        OwnedArena arena = storage.memory.arenaOf(segment);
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

    /** Counts as one of these users for as long as it holds its memory. */
    Users countIn(Users loan) {
        loan.enter();
        loanHeld = loan;
        return loan;
    }

    RankFile file() {
        return Objects.requireNonNull(file);
    }

    /** Any thread: returns its file if that is a stream. */
    @Nullable
    RankFile stream() {
        RankFile open = file;
        return open != null && open.cached.isStream() ? open : null;
    }

    /** Says whether it reads a stream, and its file or buffer is closing. */
    boolean isHungUp() {
        RankFile open = stream();
        RankBuffer memory = buffer;
        return open != null && !write && (open.users.isClosed() || (memory != null && memory.users.isClosed()));
    }

    boolean uses(Object closing) {
        return closing.equals(file)
                || closing.equals(buffer)
                || (closing instanceof HostBuffer host
                        && host.ownsMemory()
                        && segment != null
                        && segment.scope().equals(host.segment.scope()));
    }

    void release() {
        if (onStream) {
            onStream = false;
            storage.onStreams.decrementAndGet();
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
    void forget() {
        file = null;
        buffer = null;
        segment = null;
    }
}
