package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The kinds of memory that take different ways through copies and reductions. */
enum Kind {
    BYTES,
    SHORTS,
    CHARS,
    INTS,
    LONGS,
    FLOATS,
    DOUBLES,
    AUTOMATIC,
    SHARED,
    BLOCK;

    /** Returns a copy of the bytes that starts 8 bytes into its array or allocation. The arena is a shared one. */
    MemorySegment holding(byte[] bytes, Arena arena) {
        int size = (bytes.length + 15) & -8;
        MemorySegment whole =
                switch (this) {
                    case BYTES -> MemorySegment.ofArray(new byte[size]);
                    case SHORTS -> MemorySegment.ofArray(new short[size / 2]);
                    case CHARS -> MemorySegment.ofArray(new char[size / 2]);
                    case INTS -> MemorySegment.ofArray(new int[size / 4]);
                    case LONGS -> MemorySegment.ofArray(new long[size / 8]);
                    case FLOATS -> MemorySegment.ofArray(new float[size / 4]);
                    case DOUBLES -> MemorySegment.ofArray(new double[size / 8]);
                    case AUTOMATIC -> Arena.ofAuto().allocate(size, 8);
                    case SHARED -> arena.allocate(size, 8);
                    case BLOCK -> blockOf(size, arena);
                };
        MemorySegment.copy(bytes, 0, whole, JAVA_BYTE, 8, bytes.length);
        return whole.asSlice(8, bytes.length);
    }

    private static MemorySegment blockOf(int size, Arena arena) {
        try {
            return MemfdBlock.create(arena, new StripeLocks(_ -> false), 0, size)
                    .body();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
