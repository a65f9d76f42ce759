package dev.yonder.benchmarks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.DoubleStream;

/** The readings and the arithmetic that the suites share. */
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

    /** Leaves out the rounds that have no figure. */
    public static double median(double[] numbers) {
        return median(DoubleStream.of(numbers).filter(Double::isFinite));
    }

    public static long cpuNanos(ProcessHandle rank) throws IOException {
        return rank.info()
                .totalCpuDuration()
                .orElseThrow(() -> new IOException("a rank has ended"))
                .toNanos();
    }

    public static double residentMebibytes(ProcessHandle rank) throws IOException {
        return Files.readAllLines(Path.of("/proc/" + rank.pid() + "/status"), ISO_8859_1).stream()
                .filter(line -> line.startsWith("VmRSS:"))
                .mapToDouble(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024.0)
                .findFirst()
                .orElseThrow(() -> new IOException("a rank has ended"));
    }
}
