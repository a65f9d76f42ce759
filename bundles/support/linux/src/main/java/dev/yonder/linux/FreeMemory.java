package dev.yonder.linux;

import dev.yonder.linux.MemoryLimits.Limit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Refuses an allocation that the machine or a control group has no room for, since the kernel would kill a process in place of
 * refusing it. The kernel counts a page only once it is touched, and other ranks allocate under the same limits. So callers touch their
 * memory in steps, and each reading of the limits allows this process only a small share of the room. Thread-safe.
 */
public final class FreeMemory {
    /** A group's spare is this plus a share of its limit. It is left for the JVMs, page tables and other ranks' steps. */
    static final long SPARE_BYTES = 32 << 20;

    static final long SPARE_SHARE = 64;
    /** Allocations up to this size may use half of the spare, so that ranks can still connect and report a refusal. */
    static final long SMALL_BYTES = 4 << 20;

    private static final long STEP_SHARE = 256;
    private static final long LEAST_STEP = 1 << 20;
    private static final long LARGEST_STEP = 32 << 20;
    /** An older reading allows only {@link #SMALL_BYTES}, since other ranks may have taken the room. */
    private static final long FRESH_NS = 20_000_000;

    /** How much may be touched before the next reading. A small job never needs one. */
    private static final AtomicLong ALLOWANCE = new AtomicLong(SMALL_BYTES);

    private static volatile long readAtNs;

    private FreeMemory() {}

    private static final class Own {
        static final MemoryLimits LIMITS =
                new MemoryLimits(Path.of("/proc"), Syscalls.callBare(Call.GETPID, 0, 0, 0, 0));
    }

    /**
     * Returns how many more bytes of an allocation the caller may touch before it asks again. That is at least one, if any are left.
     *
     * @param touched how many it has touched so far
     * @throws IOException if the rest does not fit
     */
    public static long nextStep(long byteSize, long touched) throws IOException {
        long rest = byteSize - touched;
        if (rest <= 0) {
            return rest;
        }
        if (tryTake(rest)) {
            return rest;
        }
        long allowed = allowance(Own.LIMITS.read(), byteSize, touched);
        long step = Math.min(rest, allowed);
        ALLOWANCE.set(allowed - step);
        readAtNs = System.nanoTime();
        return step;
    }

    private static boolean tryTake(long byteSize) {
        while (true) {
            long allowed = ALLOWANCE.get();
            long usable = allowed > SMALL_BYTES && System.nanoTime() - readAtNs > FRESH_NS ? SMALL_BYTES : allowed;
            if (byteSize > usable) {
                return false;
            }
            if (ALLOWANCE.compareAndSet(allowed, usable - byteSize)) {
                return true;
            }
        }
    }

    /** Checks memory that the caller cannot touch in steps. */
    public static void require(long byteSize) throws IOException {
        long _ = nextStep(byteSize, 0);
    }

    /** Returns how much may be touched under these limits, in whole MiB. Throws with the tightest if the rest does not fit. */
    static long allowance(List<Limit> limits, long byteSize, long touched) throws IOException {
        Limit tightest = null;
        long room = Long.MAX_VALUE;
        for (Limit limit : limits) {
            long left = limit.free() - spareOf(limit, byteSize);
            if (left < room) {
                tightest = limit;
                room = left;
            }
        }
        if (tightest != null && byteSize - touched > room) {
            throw new IOException("%d bytes are needed, and %s has room for only %d"
                    .formatted(byteSize, tightest.describe(), Math.max(0, room + touched)));
        }
        return Math.clamp(room / STEP_SHARE, LEAST_STEP, LARGEST_STEP) & -LEAST_STEP;
    }

    /** The machine's figure already leaves out the kernel's own reserve. */
    private static long spareOf(Limit limit, long byteSize) {
        long spare = limit.group() == null ? 0 : SPARE_BYTES + limit.bytes() / SPARE_SHARE;
        return byteSize <= SMALL_BYTES ? spare / 2 : spare;
    }
}
