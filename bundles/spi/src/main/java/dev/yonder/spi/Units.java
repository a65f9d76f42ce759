package dev.yonder.spi;

import java.math.BigInteger;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads times and sizes as all of Yonder's settings and options do: a decimal number and then its unit, in either case.
 * Thread-safe.
 */
public final class Units {
    private static final Pattern AMOUNT = Pattern.compile("\\h*(\\d{1,19})(?:\\.(\\d{1,9}))?\\h*([a-z]+)\\h*");
    private static final long HOUR_MS = 3_600_000;
    private static final Map<String, Long> MILLISECONDS =
            Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "min", 60_000L, "h", HOUR_MS);
    private static final Map<String, Long> BYTES = Map.ofEntries(
            Map.entry("b", 1L),
            Map.entry("k", 1L << 10),
            Map.entry("m", 1L << 20),
            Map.entry("g", 1L << 30),
            Map.entry("t", 1L << 40),
            Map.entry("kib", 1L << 10),
            Map.entry("mib", 1L << 20),
            Map.entry("gib", 1L << 30),
            Map.entry("tib", 1L << 40),
            Map.entry("kb", 1_000L),
            Map.entry("mb", 1_000_000L),
            Map.entry("gb", 1_000_000_000L),
            Map.entry("tb", 1_000_000_000_000L));

    private Units() {}

    /**
     * Reads a time in {@code ms}, {@code s}, {@code m} or {@code min}, or {@code h}.
     *
     * @param name the setting or option, for the message
     * @param text such as {@code 1.5s}
     * @return the time, rounded down to a millisecond
     * @throws IllegalArgumentException if it has no such unit, or is not from 1 ms to 10,000 hours
     */
    public static Duration duration(String name, String text) {
        return Duration.ofMillis(read(
                name,
                text,
                MILLISECONDS,
                10_000 * HOUR_MS,
                "a time from 1ms to 10000h with its unit, such as 500ms, 30s or 5m"));
    }

    /**
     * Reads a size in {@code B}; in {@code KiB} to {@code TiB} or {@code K} to {@code T}, which are powers of 1,024; or
     * in {@code kB} to {@code TB}, which are powers of 1,000.
     *
     * @param name the setting or option, for the message
     * @param text such as {@code 64MiB}
     * @return the bytes, rounded down
     * @throws IllegalArgumentException if it has no such unit, or is not from 1 byte to 2<sup>20</sup> TiB
     */
    public static long bytes(String name, String text) {
        return read(name, text, BYTES, 1L << 60, "a size from 1B to 1048576TiB with its unit, such as 512KiB or 2GiB");
    }

    private static long read(String name, String text, Map<String, Long> units, long max, String expected) {
        Matcher parts = AMOUNT.matcher(text.toLowerCase(Locale.ROOT));
        Long unit = parts.matches() ? units.get(parts.group(3)) : null;
        // BigDecimal takes a JVM a tenth of a second to initialise, and every rank reads a time.
        String decimals = unit == null ? "" : Objects.requireNonNullElse(parts.group(2), "");
        BigInteger one = BigInteger.TEN.pow(decimals.length());
        BigInteger amount = unit == null
                ? BigInteger.ZERO
                : new BigInteger(parts.group(1) + decimals).multiply(BigInteger.valueOf(unit));
        if (amount.compareTo(one) < 0 || amount.compareTo(one.multiply(BigInteger.valueOf(max))) > 0) {
            throw new IllegalArgumentException(name + " is '" + text + "', but must be " + expected);
        }
        return amount.divide(one).longValue();
    }
}
