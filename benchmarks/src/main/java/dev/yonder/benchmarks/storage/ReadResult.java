package dev.yonder.benchmarks.storage;

import java.util.stream.Stream;

/**
 * One case against one of fio's engines, as medians. Where fio gave no figure, its rate and the ratio are NaN. The rank
 * prints it as a line: the fields in order, with spaces between.
 */
public record ReadResult(
        String name,
        String backend,
        String engine,
        double rate,
        double fioRate,
        double ratio,
        double target,
        double allocated) {
    String encode() {
        return "%s %s %s %s %s %s %s %s".formatted(name, backend, engine, rate, fioRate, ratio, target, allocated);
    }

    static ReadResult decode(String line) {
        String[] words = line.split(" ", -1);
        double[] numbers =
                Stream.of(words).skip(3).mapToDouble(Double::parseDouble).toArray();
        return new ReadResult(words[0], words[1], words[2], numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]);
    }
}
