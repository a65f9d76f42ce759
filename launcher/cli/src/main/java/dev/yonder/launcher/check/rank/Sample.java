package dev.yonder.launcher.check.rank;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** The pieces that a check transfers, laid out with gaps that show a transfer which writes too much. */
final class Sample {
    final List<Piece> pieces = new ArrayList<>();
    final int byteSize;

    record Piece(int offset, int length) {
        MemorySegment of(MemorySegment whole) {
            return whole.asSlice(offset, length);
        }
    }

    Sample(IntStream lengths, int gap) {
        int end = gap;
        for (int length : lengths.toArray()) {
            pieces.add(new Piece(end, length));
            end += length + gap;
        }
        byteSize = end;
    }

    /** Every size up to 160 bytes, those beside the powers of two up to 256 KiB, 400 seeded ones, and one over 1 MiB. */
    static Sample ofOddSizes() {
        IntStream.Builder lengths = IntStream.builder();
        IntStream.rangeClosed(1, 160).forEach(lengths);
        for (int size = 256; size <= 256 << 10; size *= size < 4096 ? 2 : 8) {
            lengths.add(size - 1).add(size + 1);
        }
        new SplittableRandom(1).ints(400, 1, 600).forEach(lengths);
        return new Sample(lengths.add((1 << 20) + 3).build(), 3);
    }

    /** Returns seeded bytes on the heap, for the pieces and the gaps. */
    MemorySegment noise(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        long[] words = new long[Math.ceilDiv(byteSize, Long.BYTES)];
        for (int i = 0; i < words.length; i++) {
            words[i] = random.nextLong();
        }
        return MemorySegment.ofArray(words).asSlice(0, byteSize);
    }

    /** Returns the noise of one seed in the pieces, and that of another in the gaps. */
    MemorySegment noise(long pieceSeed, long gapSeed) {
        MemorySegment data = noise(pieceSeed);
        MemorySegment whole = noise(gapSeed);
        pieces.forEach(piece -> piece.of(whole).copyFrom(piece.of(data)));
        return whole;
    }

    /** Compares every byte, and throws with the first that differs. */
    void verify(String what, MemorySegment actual, MemorySegment expected) {
        CheckFailure.requireEqual("the size of " + what, actual.byteSize(), expected.byteSize());
        long at = actual.mismatch(expected);
        if (at < 0) {
            return;
        }
        String place = pieces.stream()
                .filter(piece -> at >= piece.offset && at < piece.offset + piece.length)
                .map(piece -> "byte " + (at - piece.offset) + " of a transfer of " + piece.length + " bytes")
                .findFirst()
                .orElse("byte " + at + ", which is outside every transfer,");
        throw new CheckFailure("wrong data in " + what + ": " + place + " is " + hex(actual, at) + ", and should be "
                + hex(expected, at));
    }

    private static String hex(MemorySegment bytes, long at) {
        return "0x" + HexFormat.of().toHexDigits(bytes.get(JAVA_BYTE, at));
    }
}
