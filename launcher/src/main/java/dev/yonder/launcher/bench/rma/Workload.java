package dev.yonder.launcher.bench.rma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A pattern of operations, which is repeated in steps.
 *
 * @param kind what a step does
 * @param bytes the size of each operation, a power of two from 8
 * @param slots how many places of that size the target has, a power of two
 * @param threads how many threads of an origin run it, each on places of its own
 */
public record Workload(Kind kind, int bytes, int slots, int threads) {
    static final int PAGE = 4096;

    private static final int MOST_SLOTS = 64;
    private static final int MOST_BYTES_IN_FLIGHT = 64 << 20;

    /** A step ends with a flush, or with the atomic's result. */
    public enum Kind {
        /** One put, to each slot in turn. */
        PUT,
        /** One get, from each slot in turn. */
        GET,
        FETCH_ADD,
        COMPARE_SWAP,
        /** A put to every slot. */
        PUT_MANY,
        /** A sum of doubles. */
        ACCUMULATE
    }

    public static Workload of(Kind kind, int bytes) {
        int slots =
                switch (kind) {
                    case PUT, GET -> Math.clamp(PAGE / bytes, 2, MOST_SLOTS);
                    case PUT_MANY -> Math.min(MOST_SLOTS, MOST_BYTES_IN_FLIGHT / bytes);
                    case FETCH_ADD, COMPARE_SWAP, ACCUMULATE -> 1;
                };
        return new Workload(kind, bytes, slots, 1);
    }

    public Workload withThreads(int count) {
        return new Workload(kind, bytes, slots, count);
    }

    public int operationsPerStep() {
        return kind == Kind.PUT_MANY ? slots : 1;
    }

    /** Returns the bytes of the target that one thread uses. */
    long span() {
        return (long) bytes * slots;
    }

    /** Returns the long that the target holds at an offset after so many steps; after 0, what it starts with. */
    long expected(long offset, long steps) {
        long slot = offset >> Integer.numberOfTrailingZeros(bytes);
        long within = offset & (bytes - 1);
        return switch (kind) {
            case PUT -> slot >= steps ? -1 : within == 0 ? slot + (steps - 1 - slot) / slots * slots : within;
            case PUT_MANY -> steps == 0 ? -1 : within == 0 ? steps - 1 : within;
            case GET -> offset;
            case FETCH_ADD, COMPARE_SWAP -> steps;
            case ACCUMULATE -> Double.doubleToLongBits((double) ((offset / Double.BYTES + 1) * steps));
        };
    }

    /** Makes the origin's buffer. A put stamps its first long with the step, and the addends' sums are exact. */
    MemorySegment newBuffer(Arena arena) {
        MemorySegment buffer = arena.allocate(bytes, PAGE);
        for (long at = 0; at < bytes; at += Long.BYTES) {
            buffer.set(JAVA_LONG, at, kind == Kind.ACCUMULATE ? expected(at, 1) : kind == Kind.GET ? -1 : at);
        }
        return buffer;
    }

    void prepareTarget(MemorySegment target) {
        if (kind == Kind.PUT || kind == Kind.PUT_MANY) {
            target.asSlice(0, span()).fill((byte) -1);
            return;
        }
        for (long at = 0; at < span(); at += Long.BYTES) {
            target.set(JAVA_LONG, at, expected(at, 0));
        }
    }

    void checkTarget(MemorySegment target, long steps) {
        for (long slot = 0; slot < slots; slot++) {
            long start = slot * bytes;
            // Puts differ only in their stamps, and comparing the rest with the first slot's is much quicker.
            boolean likeFirst = slot > 0
                    && (kind == Kind.PUT_MANY || (kind == Kind.PUT && slot < steps))
                    && MemorySegment.mismatch(target, Long.BYTES, bytes, target, start + Long.BYTES, start + bytes) < 0;
            for (long at = start; at < start + (likeFirst ? Long.BYTES : bytes); at += Long.BYTES) {
                require(target.get(JAVA_LONG, at), expected(at, steps));
            }
        }
    }

    /** Checks all of the last get, of which the loop checked the first long. */
    void checkBuffer(MemorySegment buffer, long steps) {
        for (long at = 0; kind == Kind.GET && steps > 0 && at < bytes; at += Long.BYTES) {
            require(buffer.get(JAVA_LONG, at), ((steps - 1) & (slots - 1)) * bytes + at);
        }
    }

    static void require(long actual, long expected) {
        if (actual != expected) {
            throw new IllegalStateException("the benchmark found " + actual + " in place of " + expected);
        }
    }
}
