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

/** The arguments of one {@link Transfer}, and its use counts on the file and memory. The transfer's owner owns it. */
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

    /** Whether a backend may use the memory's address. Otherwise the data goes through a staging buffer. */
    boolean inPlace;

    /** Whether the memory is confined to the submitting thread, which must then wait for the transfer. */
    boolean confined;

    private final RankStorage storage;
    private @Nullable RankFile file;

    // What acquire() has taken, and release() gives back.
    private @Nullable UseCount fileHeld;
    private @Nullable UseCount bufferHeld;
    private @Nullable UseCount confinedHeld;
    private @Nullable OwnedArena pinned;
    private boolean onPipe;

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

    /**
     * The submitting thread calls this to check the entry and keep its file and memory open. Returns the error or null.
     */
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
            String argument = file == null ? "file" : "buffer";
            return invalid(ErrorCode.INVALID_ARGUMENT, "its " + argument + " was not made by this rank's Yonder");
        }
        if (buffer != null && !buffer.contains(memoryStart, total)) {
            return invalid(ErrorCode.OUT_OF_BOUNDS, buffer.outside(memoryStart, total));
        }
        if (fileStart < 0 || fileStart + total < 0) {
            return invalid(ErrorCode.INVALID_ARGUMENT, "no file has %d bytes at offset %d".formatted(total, fileStart));
        }
        if (!file.allows(write)) {
            String text = file.path() + " is not open for " + (write ? "writing" : "reading");
            return Outcome.invalid(ErrorCode.INVALID_ARGUMENT, Syscalls.EBADF, text);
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
        if (!open.uses.enter()) {
            return Outcome.invalid(ErrorCode.CLOSED, Syscalls.EBADF, open.path() + " has been closed");
        }
        fileHeld = open.uses;
        if (open.cached.isStream()) {
            onPipe = true;
            storage.onPipes.incrementAndGet();
            if (write) {
                open.stall.reset();
            }
        }
        if (buffer != null) {
            if (!buffer.uses.enter()) {
                return invalid(ErrorCode.CLOSED, RankBuffer.CLOSED);
            }
            bufferHeld = buffer.uses;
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

    /** Adds this entry to a count until it releases its memory. */
    UseCount addTo(UseCount confinedUses) {
        confinedUses.enter();
        confinedHeld = confinedUses;
        return confinedUses;
    }

    RankFile file() {
        return Objects.requireNonNull(file);
    }

    /** Returns the file if it is a pipe or another unseekable file, and otherwise null. Any thread may call it. */
    @Nullable
    RankFile pipe() {
        RankFile open = file;
        return open != null && open.cached.isStream() ? open : null;
    }

    /** Says whether this is a read from a pipe whose file or buffer is closing. */
    boolean isClosingPipeRead() {
        RankFile open = pipe();
        RankBuffer memory = buffer;
        return open != null && !write && (open.uses.isClosed() || (memory != null && memory.uses.isClosed()));
    }

    boolean refersTo(Object closing) {
        return closing.equals(file)
                || closing.equals(buffer)
                || (closing instanceof HostBuffer host
                        && host.ownsMemory()
                        && segment != null
                        && segment.scope().equals(host.segment.scope()));
    }

    void release() {
        if (onPipe) {
            onPipe = false;
            storage.onPipes.decrementAndGet();
        }
        if (pinned != null) {
            pinned.unpin();
            pinned = null;
        }
        if (bufferHeld != null) {
            bufferHeld.leave();
            bufferHeld = null;
        }
        if (confinedHeld != null) {
            confinedHeld.leave();
            confinedHeld = null;
        }
        if (fileHeld != null) {
            fileHeld.leave();
            fileHeld = null;
        }
    }

    /** Drops its references, so that an idle transfer does not keep the program's memory reachable. */
    void forget() {
        file = null;
        buffer = null;
        segment = null;
    }
}
