package dev.yonder.backend.uring;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.linux.MemoryFile;
import dev.yonder.linux.Syscalls;
import dev.yonder.linux.UringCalls;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** The submission and completion queues of one io_uring, laid out for a little-endian machine. One thread at a time. */
final class Ring implements AutoCloseable {
    static final int READ_FIXED = 4;
    static final int WRITE_FIXED = 5;
    static final int POLL_ADD = 6;
    static final int ASYNC_CANCEL = 14;
    static final int READ = 22;
    static final int WRITE = 23;
    /** Added to an opcode: {@code IOSQE_ASYNC}, which has a kernel thread do the work and not the caller. */
    static final int IN_BACKGROUND = 0x10 << 8;

    // The fields of io_uring_params. Those from SQ_HEAD on hold offsets into the mapped queues.
    private static final long PARAMETERS_BYTES = 120;
    private static final long SQ_ENTRIES = 0;
    private static final long CQ_ENTRIES = 4;
    private static final long FEATURES = 20;
    private static final long SQ_HEAD = 40;
    private static final long SQ_TAIL = 44;
    private static final long SQ_FLAGS = 56;
    private static final long SQ_ARRAY = 64;
    private static final long CQ_HEAD = 80;
    private static final long CQ_TAIL = 84;
    private static final long CQ_CQES = 100;

    /** One mapping for both queues, no dropped completions, and what came with the plain read and write of Linux 5.6. */
    private static final int NEEDED_FEATURES = 1 | 2 | 8;

    private static final long SQES_MAPPING = 0x10000000;
    private static final long SQE_BYTES = 64;
    private static final long CQE_BYTES = 16;
    private static final int GET_EVENTS = 1;
    private static final int CQ_OVERFLOWED = 2;
    private static final VarHandle INDEX = JAVA_INT.varHandle();

    final int descriptor;
    final int entries;
    /** The kernel's {@code IORING_FEAT_} bits. */
    final int features;

    private final int completionMask;
    private final MemorySegment queues;
    private final MemorySegment submissions;
    private final long sqHeadAt;
    private final long sqTailAt;
    private final long sqFlagsAt;
    private final long arrayAt;
    private final long cqHeadAt;
    private final long cqTailAt;
    private final long completionsAt;
    private int sqHead;
    private int sqTail;
    private int cqHead;
    private int nextEntry;

    /** Receives each completion. It may queue entries. */
    interface CompletionHandler {
        void completed(long userData, int result);
    }

    private Ring(int descriptor, MemorySegment parameters) throws IOException {
        this.descriptor = descriptor;
        entries = parameters.get(JAVA_INT, SQ_ENTRIES);
        features = parameters.get(JAVA_INT, FEATURES);
        completionMask = parameters.get(JAVA_INT, CQ_ENTRIES) - 1;
        sqHeadAt = parameters.get(JAVA_INT, SQ_HEAD);
        sqTailAt = parameters.get(JAVA_INT, SQ_TAIL);
        sqFlagsAt = parameters.get(JAVA_INT, SQ_FLAGS);
        cqHeadAt = parameters.get(JAVA_INT, CQ_HEAD);
        cqTailAt = parameters.get(JAVA_INT, CQ_TAIL);
        completionsAt = parameters.get(JAVA_INT, CQ_CQES);
        arrayAt = parameters.get(JAVA_INT, SQ_ARRAY);
        long queuesBytes =
                Math.max(arrayAt + (long) entries * Integer.BYTES, completionsAt + (completionMask + 1) * CQE_BYTES);
        queues = UringCalls.map(descriptor, 0, queuesBytes);
        try {
            submissions = UringCalls.map(descriptor, SQES_MAPPING, entries * SQE_BYTES);
        } catch (IOException e) {
            MemoryFile.unmap(queues);
            throw e;
        }
    }

    /** Opens a ring that any thread may submit to, since any may hold the progress lock. */
    static Ring open(int entries) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment parameters = arena.allocate(PARAMETERS_BYTES, Long.BYTES);
            int descriptor = UringCalls.setUp(entries, parameters);
            if (descriptor < 0) {
                throw new IOException(whyRefused(-descriptor));
            }
            try {
                if ((parameters.get(JAVA_INT, FEATURES) & NEEDED_FEATURES) != NEEDED_FEATURES) {
                    throw new IOException("io_uring needs Linux 5.6, and this is " + System.getProperty("os.version"));
                }
                return new Ring(descriptor, parameters);
            } catch (IOException e) {
                new Syscalls().close(descriptor);
                throw e;
            }
        }
    }

    private static String whyRefused(int errno) {
        return switch (errno) {
            case Syscalls.EPERM ->
                "io_uring is forbidden, by a seccomp profile such as Docker's or by kernel.io_uring_disabled";
            case Syscalls.ENOSYS -> "the kernel has no io_uring, or a seccomp profile hides it";
            default -> "io_uring_setup: " + Syscalls.errorText(errno);
        };
    }

    /** Returns how many entries are queued and not yet submitted. */
    int queued() {
        return sqTail - sqHead;
    }

    /** Queues an entry; there must be room. */
    void queue(int opcode, int file, long offset, long address, int length, int flags, int bufferIndex, long userData) {
        // The kernel has copied what it took, so an empty queue starts again with the entries in the CPU's cache.
        int entry = queued() == 0 ? 0 : nextEntry;
        nextEntry = (entry + 1) & (entries - 1);
        queues.set(JAVA_INT, arrayAt + (long) (sqTail++ & (entries - 1)) * Integer.BYTES, entry);
        long at = entry * SQE_BYTES;
        submissions.set(JAVA_INT, at, opcode);
        submissions.set(JAVA_INT, at + 4, file);
        submissions.set(JAVA_LONG, at + 8, offset);
        submissions.set(JAVA_LONG, at + 16, address);
        submissions.set(JAVA_INT, at + 24, length);
        submissions.set(JAVA_INT, at + 28, flags);
        submissions.set(JAVA_LONG, at + 32, userData);
        submissions.set(JAVA_INT, at + 40, bufferIndex);
    }

    /** Hands the queued entries to the kernel in one call. What it has no room for stays queued. */
    void submit() {
        if (queued() > 0) {
            enter(0, 0);
        }
    }

    /** Submits, and blocks until there is a completion or a signal. */
    void submitAndAwait() {
        enter(1, GET_EVENTS);
    }

    private void enter(int toAwait, int flags) {
        INDEX.setRelease(queues, sqTailAt, sqTail);
        UringCalls.enter(descriptor, queued(), toAwait, flags);
        sqHead = (int) INDEX.getAcquire(queues, sqHeadAt);
    }

    /** Passes on the completions that there are, with no system call. */
    void reap(CompletionHandler handler) {
        int tail = (int) INDEX.getAcquire(queues, cqTailAt);
        if (cqHead == tail) {
            return;
        }
        try {
            while (cqHead != tail) {
                long at = completionsAt + (cqHead++ & completionMask) * CQE_BYTES;
                handler.completed(queues.get(JAVA_LONG, at), queues.get(JAVA_INT, at + 8));
            }
        } finally {
            INDEX.setRelease(queues, cqHeadAt, cqHead);
        }
        if (((int) INDEX.getAcquire(queues, sqFlagsAt) & CQ_OVERFLOWED) != 0) {
            enter(0, GET_EVENTS);
        }
    }

    @Override
    public void close() {
        MemoryFile.unmap(submissions);
        MemoryFile.unmap(queues);
        new Syscalls().close(descriptor);
    }
}
