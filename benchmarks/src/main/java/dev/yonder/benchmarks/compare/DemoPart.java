package dev.yonder.benchmarks.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.benchmarks.Figures;
import dev.yonder.launcher.embed.Scratch;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The demo against {@code tr | sort | uniq -c}. Its start is its time on a text of one word. */
final class DemoPart {
    private static final byte[] BYTE_ORDER_MARK = "\uFEFF".getBytes(UTF_8);
    private static final double MOST_PIPELINES = 2;
    private static final int ROUNDS = 3;

    private DemoPart() {}

    /** Takes a text, or makes one of the given size. Its files go in a folder of their own below {@code parent}. */
    static Table run(Path parent, @Nullable Path given, long bytes, Choices choices)
            throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory(parent.toAbsolutePath(), "yonder-bench");
        Thread cleaner = new Thread(() -> Scratch.delete(folder));
        Runtime.getRuntime().addShutdownHook(cleaner);
        try {
            Path whole = given == null ? folder.resolve("whole") : given;
            if (given == null) {
                ZipfText.write(whole, bytes);
            }
            return measure(copy(whole, folder.resolve("text")), choices.rounds(ROUNDS));
        } finally {
            Scratch.delete(folder);
            Runtime.getRuntime().removeShutdownHook(cleaner);
        }
    }

    /** Leaves out a byte-order mark, which only the demo would skip. The copy is cached, and its writing is over. */
    private static Path copy(Path whole, Path text) throws IOException {
        try (InputStream head = Files.newInputStream(whole);
                FileChannel from = FileChannel.open(whole);
                FileChannel to = FileChannel.open(text, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            long at = Arrays.equals(head.readNBytes(BYTE_ORDER_MARK.length), BYTE_ORDER_MARK)
                    ? BYTE_ORDER_MARK.length
                    : 0;
            for (long moved = 1, end = from.size(); at < end && moved > 0; at += moved) {
                moved = from.transferTo(at, end - at, to);
            }
            from.force(false);
            to.force(false);
        }
        return text;
    }

    private static Table measure(Path text, int rounds) throws IOException, InterruptedException {
        long bytes = Files.size(text);
        System.err.println("counting the words of " + bytes + " bytes");
        Path word = Files.writeString(text.resolveSibling("word"), "word\n");
        Path ours = text.resolveSibling("ours");
        Path theirs = text.resolveSibling("theirs");
        double[][] nanos = new double[3][rounds];
        int distinct = 0;
        for (int round = 0; round < rounds; round++) {
            nanos[0][round] = timeDemo(word, ours);
            nanos[1][round] = timeDemo(text, ours);
            nanos[2][round] = timePipeline(text, theirs);
            distinct = requireEqualCounts(ours, theirs);
        }
        double start = Figures.median(nanos[0]);
        double own = Figures.median(nanos[1]);
        double peer = Figures.median(nanos[2]);
        double ratio = Math.max(0, own - start) / peer;
        return new Table("demo", "Counting words")
                .newRow()
                .put(
                        "bytes",
                        "Text",
                        new Cell(bytes, Cell.number(bytes / 1e6, " MB").text()))
                .put("distinctWords", "", Cell.count(distinct))
                .put("yonderNs", "Demo", Cell.time(own))
                .put("startNs", "Its start", Cell.time(start))
                .put("pipelineNs", "Pipeline", Cell.time(peer))
                .put("ratio", "Ratio less the start", Cell.loss(ratio, ratio > MOST_PIPELINES))
                .putTarget("Target", MOST_PIPELINES, ratio <= MOST_PIPELINES);
    }

    private static double timeDemo(Path text, Path output) throws IOException, InterruptedException {
        return (double) Commands.time(List.of(Commands.yonder("demo", "--top", "0", text.toString())), output);
    }

    private static double timePipeline(Path text, Path output) throws IOException, InterruptedException {
        List<ProcessBuilder> pipeline = List.of(
                new ProcessBuilder("tr", "-s", " \\t\\n\\v\\f\\r", "\\n").redirectInput(text.toFile()),
                new ProcessBuilder("sort"),
                new ProcessBuilder("uniq", "-c"));
        pipeline.forEach(command -> command.environment().put("LC_ALL", "C"));
        return (double) Commands.time(pipeline, output);
    }

    /** Returns the number of distinct words. The pipeline pads its counts, and makes an empty word of leading space. */
    static int requireEqualCounts(Path ours, Path theirs) throws IOException {
        Set<String> expected;
        try (Stream<String> lines = Files.lines(theirs, ISO_8859_1)) {
            expected = lines.filter(line -> !line.endsWith(" "))
                    .map(String::stripLeading)
                    .collect(Collectors.toCollection(HashSet::new));
        }
        int distinct = expected.size();
        for (String line : Files.readAllLines(ours, ISO_8859_1)) {
            if (!expected.remove(line)) {
                throw new IOException("the demo printed '" + line + "', and the pipeline did not");
            }
        }
        if (!expected.isEmpty()) {
            throw new IOException("the pipeline printed '" + expected.iterator().next() + "', and the demo did not");
        }
        return distinct;
    }
}
