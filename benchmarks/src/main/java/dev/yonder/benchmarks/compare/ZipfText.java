package dev.yonder.benchmarks.compare;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;

/** Seeded text from a million made-up words, in which the nth commonest has about 1/n of the first's count and is longer. */
final class ZipfText {
    private static final double LOG_WORDS = Math.log(1_000_000);
    private static final int WORDS_IN_A_LINE = 12;
    private static final int BUFFER_BYTES = 1 << 20;
    private static final int LONGEST_WORD = 16;

    private ZipfText() {}

    static void write(Path file, long bytes) throws IOException {
        SplittableRandom random = new SplittableRandom(1);
        byte[] buffer = new byte[BUFFER_BYTES + LONGEST_WORD];
        try (OutputStream out = Files.newOutputStream(file)) {
            long words = 0;
            for (long left = bytes; left > 0; ) {
                int length = 0;
                while (length < BUFFER_BYTES) {
                    length = spell((int) Math.exp(LOG_WORDS * random.nextDouble()), buffer, length);
                    buffer[length++] = (byte) (++words % WORDS_IN_A_LINE == 0 ? '\n' : ' ');
                }
                out.write(buffer, 0, (int) Math.min(length, left));
                left -= length;
            }
        }
    }

    /** Returns where the word ends. */
    private static int spell(int rank, byte[] buffer, int start) {
        long letters = rank * 0x9E3779B97F4A7C15L;
        letters ^= letters >>> 29;
        int end = start + 1 + (Integer.SIZE - Integer.numberOfLeadingZeros(rank)) / 3 + (int) (letters >>> 62);
        for (int at = start; at < end; at++, letters >>>= 5) {
            buffer[at] = (byte) ('a' + (int) (letters & 31) % 26);
        }
        return end;
    }
}
