package dev.yonder.benchmarks;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.stream.DoubleStream;

/** The arithmetic that the suites' reports share. */
public final class Figures {
    private Figures() {}

    public static BigDecimal rounded(double number, int decimals) {
        return BigDecimal.valueOf(number).setScale(decimals, RoundingMode.HALF_UP);
    }

    /** Rounds to three significant digits, but keeps every digit before the point and at most three after it. */
    public static BigDecimal significant(double number) {
        return rounded(number, number == 0 ? 0 : Math.clamp(2 - (int) Math.floor(Math.log10(Math.abs(number))), 0, 3));
    }

    /** Returns NaN for no numbers. */
    public static double median(DoubleStream numbers) {
        double[] sorted = numbers.sorted().toArray();
        return sorted.length == 0 ? Double.NaN : (sorted[sorted.length / 2] + sorted[(sorted.length - 1) / 2]) / 2;
    }
}
