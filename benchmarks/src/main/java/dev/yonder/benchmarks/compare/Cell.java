package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Figures;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;

/** One entry of a {@link Table}: its value for JSON, in the unit of its key; its text; and bold for a loss. */
record Cell(Object value, String text, boolean bold) {
    static final Cell MET = new Cell(true, "met");
    static final Cell MISSED = new Cell(false, "missed", true);
    /** Left out of JSON. */
    static final Cell NONE = new Cell("", "-");

    Cell(Object value, String text) {
        this(value, text, false);
    }

    /** Takes a ratio to a peer, and whether it means that Yonder lost. */
    static Cell loss(double ratio, boolean lost) {
        Cell plain = number(ratio);
        return new Cell(plain.value, plain.text, lost);
    }

    static Cell count(long count) {
        return new Cell(count, String.format(Locale.ROOT, "%,d", count));
    }

    static Cell verdict(boolean met) {
        return met ? MET : MISSED;
    }

    static Cell number(double number) {
        return number(number, "");
    }

    static Cell number(double number, String unit) {
        BigDecimal rounded = Figures.significant(number);
        return new Cell(rounded, String.format(Locale.ROOT, "%,." + rounded.scale() + "f%s", rounded, unit));
    }

    /** Takes a number that was chosen and not measured. */
    static Cell exact(double number) {
        BigDecimal plain =
                new BigDecimal(BigDecimal.valueOf(number).stripTrailingZeros().toPlainString());
        return new Cell(plain, plain.toString());
    }

    static Cell time(double nanos) {
        List<String> units = List.of(" ns", " µs", " ms", " s");
        int unit = Math.clamp((int) Math.log10(nanos) / 3, 0, units.size() - 1);
        return new Cell(Figures.significant(nanos), number(nanos / Math.pow(1000, unit), units.get(unit)).text);
    }

    static Cell size(long bytes) {
        int unit = Math.min(2, Long.numberOfTrailingZeros(bytes) / 10);
        return new Cell(
                bytes, (bytes >> (10 * unit)) + List.of(" B", " KiB", " MiB").get(unit));
    }
}
