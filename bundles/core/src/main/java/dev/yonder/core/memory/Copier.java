package dev.yonder.core.memory;

import dev.yonder.Pieces;
import dev.yonder.core.Buffers;
import dev.yonder.core.progress.SpinWait;
import dev.yonder.linux.Scheduling;
import dev.yonder.linux.ThreadAffinity;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Copies as {@link Copies} does, and shares a long copy with a helper thread. The caller takes chunks from the front and the
 * helper from the back, so a helper that gets no core takes none. Any thread. When a call returns or throws, the helper no longer uses either segment, and its stores are visible to the caller.
 */
public final class Copier implements AutoCloseable {
    static final long SHARED_FROM_BYTES = 512 << 10;

    private static final int CHUNKS = 16;
    private static final long FIRST = 1L << Integer.SIZE;
    /** How long the helper looks for the next copy before it parks. */
    private static final long LINGER_NS = 50_000;

    /** Held by the one caller that has the helper. */
    private final AtomicBoolean taken = new AtomicBoolean();
    /** The first chunk that nobody has claimed, in the high half, and the one after the last. */
    private final AtomicLong unclaimed = new AtomicLong();

    private volatile int helped;
    private volatile @Nullable ThreadAffinity helperCpus;
    private volatile boolean asleep;
    private volatile boolean closed = Runtime.getRuntime().availableProcessors() == 1;

    // Guarded by taken. The helper uses the copy's fields only between claiming a chunk and counting it.
    private final CopySavings savings = new CopySavings();
    private @Nullable Thread helper;
    private MemorySegment from = MemorySegment.NULL;
    private MemorySegment to = MemorySegment.NULL;
    private long fromAt;
    private long toAt;
    private long length;

    /** With these, {@link #from} is the buffer and {@link #to} the memory, whichever way they go. */
    private @Nullable Pieces pieces;

    private boolean isPut;
    private boolean helperFailed;

    public void copy(MemorySegment source, long sourceAt, MemorySegment destination, long destinationAt, long bytes) {
        if (bytes < SHARED_FROM_BYTES || !tryToShare(source, sourceAt, destination, destinationAt, bytes)) {
            Copies.copy(source, sourceAt, destination, destinationAt, bytes);
        }
    }

    /** Copies between a buffer and memory, in which the remote offsets start at the given one. The result is as if piece followed piece. */
    public void copy(MemorySegment buffer, MemorySegment memory, long offset, Pieces list, boolean put) {
        if (list.byteSize() < SHARED_FROM_BYTES || !tryToShare(buffer, memory, offset, list, put)) {
            for (long piece = 0; list.byteSize() > 0 && piece < list.count(); ) {
                piece += copyFrom(piece, list.count(), buffer, memory, offset, list, put);
            }
        }
    }

    /** Copies a run of short pieces or a long one, and returns how many. The helper is free only if this is no chunk. */
    private int copyFrom(
            long piece, long end, MemorySegment buffer, MemorySegment memory, long offset, Pieces list, boolean put) {
        int run = PieceCopies.copyRun(buffer, memory, offset, list, piece, end, put);
        if (run > 0) {
            return run;
        }
        long local = list.localOffset(piece);
        long remote = offset + list.remoteOffset(piece);
        if (put) {
            copy(buffer, local, memory, remote, list.length(piece));
        } else {
            copy(memory, remote, buffer, local, list.length(piece));
        }
        return 1;
    }

    /** After false the whole copy is still to do, which also gives the caller any exception that the helper had. */
    private boolean tryToShare(
            MemorySegment source, long sourceAt, MemorySegment destination, long destinationAt, long bytes) {
        if (Copies.overlap(source, sourceAt, destination, destinationAt, bytes) || !tryToTake(source, destination)) {
            return false;
        }
        fromAt = sourceAt;
        toAt = destinationAt;
        length = bytes;
        return shareAndRelease();
    }

    private boolean tryToShare(MemorySegment buffer, MemorySegment memory, long offset, Pieces list, boolean put) {
        long reach = Math.max(list.localExtent(), list.remoteExtent());
        if (list.count() < CHUNKS || Copies.overlap(buffer, 0, memory, offset, reach) || !tryToTake(buffer, memory)) {
            return false;
        }
        toAt = offset;
        pieces = list;
        isPut = put;
        return shareAndRelease();
    }

    private boolean tryToTake(MemorySegment one, MemorySegment other) {
        if (closed || !suits(one) || !suits(other) || taken.get() || !taken.compareAndSet(false, true)) {
            return false;
        }
        from = one;
        to = other;
        return true;
    }

    private boolean shareAndRelease() {
        try {
            long startNs = System.nanoTime();
            boolean suitable =
                    savings.isWorthTrying(startNs) && (pieces == null || PieceCopies.mayGoInAnyOrder(pieces, isPut));
            Thread thread = suitable ? helper() : null;
            if (thread == null) {
                return false;
            }
            share(thread, startNs);
            return !helperFailed;
        } finally {
            from = MemorySegment.NULL;
            to = MemorySegment.NULL;
            pieces = null;
            taken.set(false);
        }
    }

    /** Not a mapped file: one that is cut short fails a thread some time after its access. */
    private static boolean suits(MemorySegment memory) {
        return memory.isNative() && !memory.isMapped() && !Buffers.isConfined(memory);
    }

    private @Nullable Thread helper() {
        if (helper == null && !closed) {
            try {
                helper = Thread.ofPlatform()
                        .daemon()
                        .inheritInheritableThreadLocals(false)
                        .name("yonder-copy")
                        .unstarted(this::help);
                helper.setContextClassLoader(null);
                helper.start();
            } catch (OutOfMemoryError _) {
                // The system has no thread to give.
                closed = true;
            }
        }
        return closed ? null : helper;
    }

    private void share(Thread thread, long startNs) {
        helperFailed = false;
        helped = 0;
        unclaimed.set(CHUNKS);
        // The fastest chunk, so that a stall of the caller does not count as time that the helper saved.
        long chunkNs = 0;
        try {
            if (asleep) {
                LockSupport.unpark(thread);
            }
            for (int own = 0; claim(FIRST) >= 0; own++) {
                long beginNs = System.nanoTime();
                copyChunk(own);
                long tookNs = System.nanoTime() - beginNs;
                chunkNs = own == 0 ? tookNs : Math.min(chunkNs, tookNs);
            }
        } finally {
            awaitHelper(CHUNKS - (int) unclaimed.getAndSet(0));
        }
        ThreadAffinity cpus = helperCpus;
        if (helped == 0 && cpus != null) {
            // With no core idle, the kernel tends to wake it on this one, where it only waits for the caller.
            cpus.avoidCallersCpu();
        }
        long endNs = System.nanoTime();
        savings.record(chunkNs * CHUNKS - (endNs - startNs), endNs);
    }

    private void awaitHelper(int chunks) {
        while (helped != chunks) {
            // A virtual thread that yields may not run again for long, and the caller may hold the progress lock.
            if (Thread.currentThread().isVirtual()) {
                Thread.onSpinWait();
            } else {
                Thread.yield();
            }
        }
    }

    /** Says whether the helper did some of the last copy that was offered to it, and did not fail. For that copy's caller. */
    boolean wasHelped() {
        return helped > 0 && !helperFailed;
    }

    /** Takes {@link #FIRST} or -1, for the front or the back. Returns the last chunk that was free, or -1 if none was. */
    private int claim(long step) {
        for (long free = unclaimed.get(); (int) free > free >>> Integer.SIZE; free = unclaimed.get()) {
            if (unclaimed.compareAndSet(free, free + step)) {
                return (int) free - 1;
            }
        }
        return -1;
    }

    private void copyChunk(int chunk) {
        Pieces list = pieces;
        if (list != null) {
            long end = list.count() * (chunk + 1) / CHUNKS;
            for (long piece = list.count() * chunk / CHUNKS; piece < end; ) {
                piece += copyFrom(piece, end, from, to, toAt, list, isPut);
            }
            return;
        }
        long step = (length / CHUNKS) & -64;
        long at = chunk * step;
        Copies.copyPartOf(length, from, fromAt + at, to, toAt + at, chunk == CHUNKS - 1 ? length - at : step);
    }

    private void help() {
        Scheduling.neverPreempt();
        helperCpus = new ThreadAffinity();
        long lastWorkNs = System.nanoTime();
        while (!closed) {
            int chunk = claim(-1);
            if (chunk >= 0) {
                helpWith(chunk);
                lastWorkNs = System.nanoTime();
            } else if (System.nanoTime() - lastWorkNs < LINGER_NS) {
                Thread.yield();
            } else {
                sleep();
                lastWorkNs = System.nanoTime();
            }
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // While it holds a chunk, only this thread writes the count.
    private void helpWith(int chunk) {
        try {
            copyChunk(chunk);
        } catch (RuntimeException | Error _) {
            helperFailed = true;
        } finally {
            helped++;
        }
    }

    private void sleep() {
        // Closing an arena interrupts the threads that were using it.
        Thread.interrupted();
        asleep = true;
        if (unclaimed.get() == 0 && !closed) {
            LockSupport.park(this);
        }
        asleep = false;
    }

    /** Ends the helper, and waits for it. Later copies are their callers' alone. */
    @Override
    public void close() {
        closed = true;
        for (int pauses = 0; !taken.compareAndSet(false, true); pauses++) {
            SpinWait.pause(pauses);
        }
        Thread thread = helper;
        taken.set(false);
        for (int pauses = 0; thread != null && thread.isAlive(); pauses++) {
            LockSupport.unpark(thread);
            SpinWait.pause(pauses);
        }
    }
}
