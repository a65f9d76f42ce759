package dev.yonder.harness;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/** Makes and compares test data. */
public final class Bytes {
    private Bytes() {}

    public static MemorySegment zeros(long length) {
        return MemorySegment.ofArray(new byte[Math.toIntExact(length)]);
    }

    /** Returns heap bytes that depend only on the seed. A longer result starts with the shorter one. */
    public static MemorySegment random(long seed, long length) {
        // Without the optimising compiler, nextBytes is several times slower.
        SplittableRandom random = new SplittableRandom(seed);
        long[] words = new long[Math.toIntExact(Math.ceilDiv(length, Long.BYTES))];
        for (int i = 0; i < words.length; i++) {
            words[i] = random.nextLong();
        }
        return zeros(length).copyFrom(longs(words).asSlice(0, length));
    }

    public static MemorySegment longs(long... values) {
        return MemorySegment.ofArray(values);
    }

    public static long longAt(MemorySegment memory, long offset) {
        return memory.get(JAVA_LONG_UNALIGNED, offset);
    }

    public static void assertSameBytes(MemorySegment expected, MemorySegment actual, String what) {
        assertEquals(expected.byteSize(), actual.byteSize(), what);
        long at = expected.mismatch(actual);
        if (at >= 0) {
            throw new AssertionError("%s: byte %d of %d is %02x, not %02x"
                    .formatted(what, at, actual.byteSize(), actual.get(JAVA_BYTE, at), expected.get(JAVA_BYTE, at)));
        }
    }

    public static void assertZero(MemorySegment actual, String what) {
        assertSameBytes(zeros(actual.byteSize()), actual, what);
    }
}
