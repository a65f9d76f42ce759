package dev.yonder.backend.soft;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.dpu.DpuException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** Compares the log's text with that of the C library, which formats it for libdpu. */
class PrintfLogTest {
    private static final double[] DOUBLES = {
        0,
        -0.0,
        0.5,
        1.5,
        2.5,
        0.125,
        9.9999995,
        1e-5,
        0.0001,
        100_000,
        1e6,
        1e15,
        1e100,
        Double.MIN_VALUE,
        Double.MAX_VALUE,
        Double.NaN,
        Double.POSITIVE_INFINITY,
        Double.NEGATIVE_INFINITY
    };
    private static final long[] LONGS = {
        0, 1, -1, 8, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE
    };

    private final SplittableRandom random = new SplittableRandom(7);

    private static MethodHandle snprintf(ValueLayout argument) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(
                linker.defaultLookup().findOrThrow("snprintf"),
                FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, argument),
                Linker.Option.firstVariadicArg(3));
    }

    private static ByteBuffer record(String format) {
        return ByteBuffer.allocate(64).order(ByteOrder.LITTLE_ENDIAN).put((format + "\0").getBytes(ISO_8859_1));
    }

    private static String format(ByteBuffer record) {
        return PrintfLog.format(MemorySegment.ofBuffer(record.rewind()), 0);
    }

    private String randomFormat(String flags, String... letters) {
        StringBuilder format = new StringBuilder("%");
        flags.chars().filter(_ -> random.nextInt(4) == 0).forEach(format::appendCodePoint);
        format.append(random.nextBoolean() ? "" : random.nextInt(1, 30));
        format.append(random.nextBoolean() ? "" : "." + random.nextInt(random.nextBoolean() ? 3 : 25));
        return format.append(letters[random.nextInt(letters.length)]).toString();
    }

    @Test
    void formatsAsTheCLibraryDoes() throws Throwable {
        MethodHandle withLong = snprintf(JAVA_LONG);
        MethodHandle withDouble = snprintf(JAVA_DOUBLE);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(1024);
            MemorySegment word = arena.allocateFrom("words");
            for (int round = 0; round < 5000; round++) {
                long whole = random.nextBoolean()
                        ? LONGS[random.nextInt(LONGS.length)]
                        : random.nextLong() >> random.nextInt(64);
                String format = randomFormat("-+ #0", "d", "u", "x", "X", "o", "ld", "lu", "llx", "lo");
                withLong.invoke(out, out.byteSize(), arena.allocateFrom(format), whole);
                ByteBuffer record = format.contains("l")
                        ? record(format).putLong(whole)
                        : record(format).putInt((int) whole);
                assertThat(format(record)).as("%s of %d", format, whole).isEqualTo(out.getString(0));

                double real = random.nextBoolean()
                        ? DOUBLES[random.nextInt(DOUBLES.length)]
                        : random.nextGaussian() * Math.pow(10, random.nextInt(-8, 12));
                // With '#', glibc's %g drops zeros that the standard keeps when rounding adds a digit.
                format = random.nextBoolean()
                        ? randomFormat("-+ #0", "f", "lf", "e", "E")
                        : randomFormat("-+ 0", "g", "G");
                withDouble.invoke(out, out.byteSize(), arena.allocateFrom(format), real);
                assertThat(format(record(format).putDouble(real)))
                        .as("%s of %s", format, real)
                        .isEqualTo(out.getString(0).replace(',', '.'));

                format = randomFormat("-", "s");
                withLong.invoke(out, out.byteSize(), arena.allocateFrom(format), word.address());
                assertThat(format(record(format).put("words".getBytes(ISO_8859_1))))
                        .as(format)
                        .isEqualTo(out.getString(0));
            }
        }
    }

    @Test
    void formatsPointersCharactersAndBitsAndShowsWhatItDoesNotKnow() {
        assertThat(format(record("%p%8p%3c").putInt(0x1f0).putInt(0).put((byte) 'x')))
                .isEqualTo("0x1f0   (nil)  x");
        assertThat(format(record("%b").putInt(0x80000006))).isEqualTo("0110" + "0".repeat(27) + "1");
        assertThat(format(record("%n%*d%99999d%d").putInt(1).putInt(2).putInt(3).putInt(4)))
                .isEqualTo("%n%*d%99999d4");
    }

    @Test
    void anyBytesGiveTextAndHugeFieldsAreRefused() {
        byte[] alphabet = "%%%\0\0-.9lsdfgc\377".getBytes(ISO_8859_1);
        int printed = 0;
        for (int round = 0; round < 5000; round++) {
            byte[] log = new byte[64];
            for (int at = 0; at < log.length; at++) {
                log[at] = alphabet[random.nextInt(alphabet.length)];
            }
            printed += PrintfLog.format(MemorySegment.ofArray(log), 0).isEmpty() ? 0 : 1;
        }
        assertThat(printed).isGreaterThan(4000);
        MemorySegment wide = MemorySegment.ofArray("%.9999s\0\0".repeat(4000).getBytes(ISO_8859_1));
        assertThatThrownBy(() -> PrintfLog.format(wide, 3))
                .isInstanceOf(DpuException.class)
                .hasMessageContaining("on DPU 3: the log's widths and precisions pass the limit of 33554432 bytes");
    }
}
