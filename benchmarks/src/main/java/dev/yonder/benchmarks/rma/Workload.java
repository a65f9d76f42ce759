package dev.yonder.benchmarks.rma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A pattern of operations, which is repeated in steps, and the data that it must leave. {@code peer.c} has the same rules.
 *
 * @param kind what a step does
 * @param bytes the size of each operation, or of the largest
 * @param slots how many places of that size the target has, a power of two
 * @param threads how many threads of an origin run it, each on places of its own
 */
public record Workload(Kind kind, int bytes, int slots, int threads) {
    static final int PAGE = 4096;
    /** The distance between the doubles of a strided put, at the target. */
    static final int STRIDE = 64;

    private static final int MOST_SLOTS = 64;
    private static final long UNTOUCHED = -1;

    /** A step ends when its operations are complete. */
    public enum Kind {
        /** One put, to each slot in turn. */
        PUT,
        /** One get, from each slot in turn. */
        GET,
        /** As {@link #PUT}, with another size for each slot. */
        PUT_MIXED,
        GET_MIXED,
        FETCH_ADD,
        COMPARE_SWAP,
        /** A put to every slot. */
        PUT_MANY,
        /** One put of doubles that lie apart at the target. */
        PUT_STRIDED,
        /** A sum of doubles. */
        ACCUMULATE,
        /** One put under an exclusive lock of its own. */
        LOCK,
        /** A put from every rank to the next, and a fence. */
        FENCE,
        /** A put from every rank to the next, under post and start. */
        POST_START,
        BARRIER,
        ALLREDUCE_ONE,
        /** A message from rank 0 to rank 1, and one back. */
        ROUND_TRIP,
        ALLREDUCE,
        BROADCAST,
        /** Its size is that of a rank's whole source. */
        ALLTOALL;

        /** Says whether all ranks take each step together, so that they must be told how many to take. */
        public boolean isCollective() {
            return compareTo(FENCE) >= 0;
        }

        boolean needsWindow() {
            return compareTo(BARRIER) < 0;
        }

        boolean opensOwnEpochs() {
            return this == LOCK || this == FENCE || this == POST_START;
        }

        boolean isGet() {
            return this == GET || this == GET_MIXED;
        }
    }

    public static Workload of(Kind kind, int bytes) {
        int slots =
                switch (kind) {
                    case PUT, GET, LOCK, FENCE, POST_START ->
                        Integer.highestOneBit(Math.clamp(PAGE / bytes, 2, MOST_SLOTS));
                    case PUT_MANY, PUT_MIXED, GET_MIXED -> MOST_SLOTS;
                    default -> 1;
                };
        return new Workload(kind, bytes, slots, 1);
    }

    /** Returns {@code KIND BYTES SLOTS THREADS}. {@code peer.c} knows the kinds by these names too. */
    public String encode() {
        return kind + " " + bytes + " " + slots + " " + threads;
    }

    static Workload decode(String[] words, int at) {
        return new Workload(
                Kind.valueOf(words[at]),
                Integer.parseInt(words[at + 1]),
                Integer.parseInt(words[at + 2]),
                Integer.parseInt(words[at + 3]));
    }

    public Workload withThreads(int count) {
        return new Workload(kind, bytes, slots, count);
    }

    public int operationsPerStep() {
        return kind == Kind.PUT_MANY ? slots : 1;
    }

    /** Says whether an operation is larger than a page, and so likely to run other code than a small one. */
    public boolean isLarge() {
        return bytes > PAGE;
    }

    /** Returns the distance between slots, which is whole longs. */
    int slotBytes() {
        return kind == Kind.PUT_STRIDED ? bytes / Long.BYTES * STRIDE : Math.ceilDiv(bytes, Long.BYTES) * Long.BYTES;
    }

    /** Returns the bytes of the target that one thread uses. */
    public long span() {
        return (long) slotBytes() * slots;
    }

    /** Returns the size of a slot's operation. Mixed sizes are spread evenly over the powers of two, and are scrambled. */
    int length(long slot) {
        if (kind != Kind.PUT_MIXED && kind != Kind.GET_MIXED) {
            return bytes;
        }
        int most = Math.max(1, bytes >> (slot * 5 % 13));
        return most - (int) (slot * 37 % Math.ceilDiv(most, 2));
    }

    /** Returns the bits of a long that lie in its first bytes. */
    static long maskOf(long length) {
        return length >= Long.BYTES ? -1 : length <= 0 ? 0 : (1L << (Byte.SIZE * length)) - 1;
    }

    /** Returns the long that the target holds at an offset after so many steps; after 0, what it starts with. */
    long expected(long offset, long steps) {
        long slot = offset / slotBytes();
        long within = offset % slotBytes();
        return switch (kind) {
            case GET, GET_MIXED -> offset;
            case FETCH_ADD, COMPARE_SWAP -> steps;
            case ACCUMULATE -> Double.doubleToLongBits((double) ((offset / Double.BYTES + 1) * steps));
            case PUT_STRIDED ->
                steps == 0 || within % STRIDE != 0 ? UNTOUCHED : within == 0 ? steps - 1 : within / STRIDE * Long.BYTES;
            case PUT_MANY -> steps == 0 ? UNTOUCHED : afterPut(slot, within, steps - 1);
            default -> slot >= steps ? UNTOUCHED : afterPut(slot, within, slot + (steps - 1 - slot) / slots * slots);
        };
    }

    private long afterPut(long slot, long within, long step) {
        return (within == 0 ? step : within) | ~maskOf(length(slot) - within);
    }

    /** Makes a native buffer for the origin. */
    MemorySegment newBuffer(Arena arena) {
        return prepareBuffer(arena.allocate(Math.ceilDiv(bytes, Long.BYTES) * (long) Long.BYTES, PAGE));
    }

    /** Fills the origin's buffer. A put stamps its first long with the step, and the addends' sums are exact. */
    MemorySegment prepareBuffer(MemorySegment buffer) {
        for (long at = 0; at < bytes; at += Long.BYTES) {
            buffer.set(JAVA_LONG, at, kind == Kind.ACCUMULATE ? expected(at, 1) : kind.isGet() ? UNTOUCHED : at);
        }
        return buffer;
    }

    public void prepareTarget(MemorySegment target) {
        if (kind == Kind.PUT_MANY) {
            target.asSlice(0, span()).fill((byte) UNTOUCHED);
            return;
        }
        for (long at = 0; at < span(); at += Long.BYTES) {
            target.set(JAVA_LONG, at, expected(at, 0));
        }
    }

    public void checkTarget(MemorySegment target, long steps) {
        int size = slotBytes();
        for (long start = 0; start < span(); start += size) {
            // These puts are all alike, and comparing a slot with the first is much quicker.
            if (kind == Kind.PUT_MANY
                    && start > 0
                    && MemorySegment.mismatch(target, 0, size, target, start, start + size) < 0) {
                continue;
            }
            for (long at = start; at < start + size; at += Long.BYTES) {
                require(target.get(JAVA_LONG, at), expected(at, steps));
            }
        }
    }

    /** Checks all of the last get, of which the loop checked the first long. */
    public void checkBuffer(MemorySegment buffer, long steps) {
        long slot = (steps - 1) & (slots - 1);
        for (long at = 0; kind.isGet() && steps > 0 && at < length(slot); at += Long.BYTES) {
            long mask = maskOf(length(slot) - at);
            require(buffer.get(JAVA_LONG, at) & mask, (slot * slotBytes() + at) & mask);
        }
    }

    public static void require(long actual, long expected) {
        if (actual != expected) {
            throw new IllegalStateException("the benchmark found " + actual + " in place of " + expected);
        }
    }
}
