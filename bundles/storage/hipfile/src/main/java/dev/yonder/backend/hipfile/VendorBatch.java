package dev.yonder.backend.hipfile;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.linux.Syscalls;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One batch of the library, on the thread that made it. It is used in the one way that loses no event: filled only while it
 * is empty, with no entry of size 0, and never canceled.
 */
final class VendorBatch implements AutoCloseable {
    /** The libraries' limit. */
    static final int MAX_ENTRIES = 128;
    /** The result of an entry that was refused, or whose event never came. */
    private static final long NOT_DONE = -1;

    // The parameters and events of hipfile.h and cufile.h, on 64-bit Linux.
    private static final long PARAMS_BYTES = 64;
    private static final long PARAMS_MODE = 0;
    private static final long PARAMS_BASE = 8;
    private static final long PARAMS_FILE_OFFSET = 16;
    private static final long PARAMS_BASE_OFFSET = 24;
    private static final long PARAMS_SIZE = 32;
    private static final long PARAMS_HANDLE = 40;
    private static final long PARAMS_OPCODE = 48;
    private static final long PARAMS_COOKIE = 56;
    private static final int MODE_BATCH = 1;
    private static final int OPCODE_READ = 0;
    private static final int OPCODE_WRITE = 1;

    private static final long EVENT_BYTES = 24;
    private static final long EVENT_COOKIE = 0;
    private static final long EVENT_STATUS = 8;
    private static final long EVENT_RESULT = 16;
    private static final int STATUS_WAITING = 1;
    private static final int STATUS_PENDING = 2;
    private static final int STATUS_COMPLETE = 16;
    private static final int STATUS_FAILED = 64;

    private final FileLibrary library;
    private final Arena arena;
    private final long handle;
    private final int capacity;
    private final MemorySegment parameters;
    private final MemorySegment events;
    private final MemorySegment count;
    private final long[] results = new long[MAX_ENTRIES];
    private int size;

    private VendorBatch(FileLibrary library, Arena arena, long handle, int capacity) {
        this.library = library;
        this.arena = arena;
        this.handle = handle;
        this.capacity = capacity;
        parameters = arena.allocate(capacity * PARAMS_BYTES, Long.BYTES);
        events = arena.allocate(capacity * EVENT_BYTES, Long.BYTES);
        count = arena.allocate(JAVA_INT);
    }

    /** Sets one up, smaller than asked for if the library is configured so. Returns null if it refuses. */
    static @Nullable VendorBatch setUp(FileLibrary library, int wanted) {
        Arena arena = Arena.ofConfined();
        MemorySegment handle = arena.allocate(JAVA_LONG);
        for (int capacity = wanted; capacity > 0; capacity /= 2) {
            if (library.batchSetUp.call(handle.address(), capacity) == 0) {
                return new VendorBatch(library, arena, handle.get(JAVA_LONG, 0), capacity);
            }
        }
        arena.close();
        return null;
    }

    /** Up to hipFile 0.4, Submit reports success and does nothing. Those releases are detected by GetStatus failing. */
    static boolean worksIn(FileLibrary library) {
        if (library.isCuFile) {
            return true;
        }
        try (VendorBatch probe = setUp(library, 1)) {
            return probe != null
                    && probe.getStatus(0, probe.arena.allocate(JAVA_LONG, 2).address()) == 0;
        }
    }

    boolean isFull() {
        return size == capacity;
    }

    void add(boolean write, long file, long fileOffset, long base, long baseOffset, long length) {
        long at = size * PARAMS_BYTES;
        parameters.set(JAVA_INT, at + PARAMS_MODE, MODE_BATCH);
        parameters.set(JAVA_LONG, at + PARAMS_BASE, base);
        parameters.set(JAVA_LONG, at + PARAMS_FILE_OFFSET, fileOffset);
        parameters.set(JAVA_LONG, at + PARAMS_BASE_OFFSET, baseOffset);
        parameters.set(JAVA_LONG, at + PARAMS_SIZE, length);
        parameters.set(JAVA_LONG, at + PARAMS_HANDLE, file);
        parameters.set(JAVA_INT, at + PARAMS_OPCODE, write ? OPCODE_WRITE : OPCODE_READ);
        parameters.set(JAVA_LONG, at + PARAMS_COOKIE, ++size);
    }

    /** Submits what was added. False if the library refused it; then some entries may still run, until this is closed. */
    boolean submit() {
        Arrays.fill(results, 0, size, NOT_DONE);
        return library.batchSubmit.call(handle, size, parameters.address(), 0) == 0;
    }

    /** Waits for all that was submitted. False if the library lost events; then too some entries may still run. */
    boolean await() {
        int entries = size;
        size = 0;
        for (int left = entries; left > 0; ) {
            // With no timeout, it gives no event only when it has no entry left.
            if (getStatus(1, 0) != 0 || count.get(JAVA_INT, 0) == 0) {
                return false;
            }
            for (int i = 0; i < count.get(JAVA_INT, 0); i++) {
                left -= take(i * EVENT_BYTES) ? 1 : 0;
            }
        }
        return true;
    }

    private int getStatus(int minEvents, long timeout) {
        count.set(JAVA_INT, 0, capacity);
        return (int) library.batchGetStatus.callWide(handle, minEvents, count.address(), events.address(), timeout);
    }

    private boolean take(long at) {
        int status = events.get(JAVA_INT, at + EVENT_STATUS);
        if (status == STATUS_COMPLETE || status == STATUS_FAILED) {
            long result = events.get(JAVA_LONG, at + EVENT_RESULT);
            boolean unexplained = result == -1 || (status == STATUS_FAILED && result >= 0);
            results[(int) events.get(JAVA_LONG, at + EVENT_COOKIE) - 1] = unexplained ? -Syscalls.EIO : result;
        }
        return status != STATUS_WAITING && status != STATUS_PENDING;
    }

    /** Returns the bytes that an entry of the last run moved, or else minus its error if it has one, or -1. Also after closing. */
    long result(int index) {
        return results[index];
    }

    /** Waits for the entries that still run. */
    @Override
    public void close() {
        library.batchDestroy.call(handle);
        arena.close();
    }
}
