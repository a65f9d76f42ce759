package dev.yonder.launcher.check;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/**
 * One subject's part of the report. The components are the JSON fields.
 *
 * @param result {@code ok}, {@code unavailable} or {@code FAILED}
 * @param why empty if it is ok
 * @param warnings what its processes wrote to standard error
 */
public record Result(
        String kind,
        String name,
        String result,
        String why,
        List<Rate> rates,
        List<String> details,
        List<String> warnings) {
    static final String OK = "ok";
    static final String UNAVAILABLE = "unavailable";
    static final String FAILED = "FAILED";

    private static final String INDENT = "\n    ";
    private static final int WIDTH = 100;

    /** One figure, of three significant digits. */
    public record Rate(String what, BigDecimal value, String unit) {
        /** Reads a number, a unit and a name, with spaces between them. */
        static Rate parse(String text) {
            String[] words = text.split(" ", 3);
            String rounded = new BigDecimal(words[0], new MathContext(3)).toPlainString();
            return new Rate(words[2], new BigDecimal(rounded), words[1]);
        }
    }

    public boolean hasFailed() {
        return result.equals(FAILED);
    }

    public String toText() {
        StringBuilder text = new StringBuilder(kind + " " + name + ": " + result + (why.isEmpty() ? "" : ": " + why));
        String separator = INDENT;
        for (Rate rate : rates) {
            String figure = rate.what + " " + rate.value + " " + rate.unit;
            boolean fits = text.length() - text.lastIndexOf("\n") + figure.length() < WIDTH;
            text.append(fits ? separator : INDENT).append(figure);
            separator = "; ";
        }
        details.forEach(detail -> text.append(INDENT).append(detail));
        warnings.forEach(warning -> text.append(INDENT).append("warning: ").append(warning));
        return text.toString();
    }

    /** Counts the results, as in {@code 5 ok, 3 unavailable, 1 FAILED}. */
    public static String summary(List<Result> results) {
        return results.stream()
                .collect(Collectors.groupingBy(Result::result, LinkedHashMap::new, Collectors.counting()))
                .entrySet()
                .stream()
                .map(count -> count.getValue() + " " + count.getKey())
                .collect(Collectors.joining(", "));
    }
}
