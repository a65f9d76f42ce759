package dev.yonder.launcher.service;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Sets of CPUs in the kernel's form, such as {@code 0-3,8}. */
public final class CpuList {
    private static final Pattern RANGE = Pattern.compile("\\s*(\\d{1,4})\\s*(?:-\\s*(\\d{1,4})\\s*)?");

    private CpuList() {}

    public static NavigableSet<Integer> parse(String text) {
        NavigableSet<Integer> cpus = new TreeSet<>();
        for (String part : text.split(",", -1)) {
            Matcher range = RANGE.matcher(part);
            int first = range.matches() ? Integer.parseInt(range.group(1)) : -1;
            int last = first < 0 || range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (first < 0 || last < first) {
                throw new IllegalArgumentException("'" + text + "' is not a list of CPUs such as 0-3,8");
            }
            IntStream.rangeClosed(first, last).forEach(cpus::add);
        }
        return cpus;
    }

    public static String format(Collection<Integer> cpus) {
        return cpus.stream().sorted().distinct().map(String::valueOf).collect(Collectors.joining(","));
    }

    /** Returns those that this process may use. */
    public static NavigableSet<Integer> allowed() throws IOException {
        String field = "Cpus_allowed_list:";
        return Files.readAllLines(Path.of("/proc/self/status"), ISO_8859_1).stream()
                .filter(line -> line.startsWith(field))
                .map(line -> parse(line.substring(field.length())))
                .findFirst()
                .orElseThrow(() -> new IOException("/proc/self/status lists no CPUs"));
    }
}
