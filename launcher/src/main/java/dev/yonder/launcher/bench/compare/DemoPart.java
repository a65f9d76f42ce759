package dev.yonder.launcher.bench.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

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

/** The demo against {@code tr | sort | uniq -c}, on a text and on its first quarter and sixteenth. */
final class DemoPart {
    private static final byte[] BYTE_ORDER_MARK = "\uFEFF".getBytes(UTF_8);
    /** The most that the time for each byte may rise from one size to the next. */
    private static final double MOST_GROWTH = 1.1;

    private final Path folder;
    private final Table table = new Table(
            "demo",
            "Counting words",
            "bytes=Text",
            "distinctWords=Distinct words",
            "yonderNs=yonder demo",
            "pipelineNs=Pipeline",
            "ratio=Ratio",
            "met=Faster",
            "growth=Growth of time over size's",
            "growthMet=In step");
    private double lastNanosPerByte = Double.NaN;

    private DemoPart(Path folder) {
        this.folder = folder;
    }

    /** Takes a text, or makes one of the given size. Its files go in a folder of their own below {@code parent}. */
    static Table run(Path parent, @Nullable Path given, long bytes, boolean quick)
            throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory(parent.toAbsolutePath(), "yonder-bench");
        Thread cleaner = new Thread(() -> Scratch.delete(folder));
        Runtime.getRuntime().addShutdownHook(cleaner);
        try {
            Path whole = given == null ? folder.resolve("whole") : given;
            if (given == null) {
                ZipfText.write(whole, bytes);
            }
            DemoPart part = new DemoPart(folder);
            for (int divisor : quick ? List.of(4, 1) : List.of(16, 4, 1)) {
                part.race(part.copyStart(whole, divisor), divisor == 1);
            }
            return part.table;
        } finally {
            Scratch.delete(folder);
            Runtime.getRuntime().removeShutdownHook(cleaner);
        }
    }

    /** Leaves out a byte-order mark, which only the demo would skip. The copy is cached, and its writing is over. */
    private Path copyStart(Path whole, int divisor) throws IOException {
        Path text = folder.resolve("text");
        Files.deleteIfExists(text);
        try (InputStream head = Files.newInputStream(whole);
                FileChannel from = FileChannel.open(whole);
                FileChannel to = FileChannel.open(text, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            long at = Arrays.equals(head.readNBytes(BYTE_ORDER_MARK.length), BYTE_ORDER_MARK)
                    ? BYTE_ORDER_MARK.length
                    : 0;
            for (long moved = 1, end = Math.ceilDiv(from.size(), divisor); at < end && moved > 0; at += moved) {
                moved = from.transferTo(at, end - at, to);
            }
            from.force(false);
            to.force(false);
        }
        return text;
    }

    private void race(Path text, boolean isWhole) throws IOException, InterruptedException {
        long bytes = Files.size(text);
        System.err.println("counting the words of " + bytes + " bytes");
        Path ours = folder.resolve("ours");
        Path theirs = folder.resolve("theirs");
        long own = Commands.time(List.of(Commands.yonder("demo", "--top", "0", text.toString())), ours);
        List<ProcessBuilder> pipeline = List.of(
                new ProcessBuilder("tr", "-s", " \\t\\n\\v\\f\\r", "\\n").redirectInput(text.toFile()),
                new ProcessBuilder("sort"),
                new ProcessBuilder("uniq", "-c"));
        pipeline.forEach(command -> command.environment().put("LC_ALL", "C"));
        long peer = Commands.time(pipeline, theirs);
        int distinct = requireEqualCounts(ours, theirs);
        double nanosPerByte = (double) own / Math.max(1, bytes);
        double growth = nanosPerByte / lastNanosPerByte;
        lastNanosPerByte = nanosPerByte;
        table.add(
                new Cell(bytes, Cell.number(bytes / 1e6, " MB").text()),
                Cell.count(distinct),
                Cell.time((double) own),
                Cell.time((double) peer),
                Cell.loss((double) own / peer, own > peer),
                isWhole ? Cell.verdict(own < peer) : Cell.NONE,
                Double.isNaN(growth) ? Cell.NONE : Cell.number(growth),
                Double.isNaN(growth) ? Cell.NONE : Cell.verdict(growth <= MOST_GROWTH));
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
