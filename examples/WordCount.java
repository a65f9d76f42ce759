import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringTokenizer;
import java.util.stream.Stream;

/**
 * Counts words. Each rank tallies its share of the input, and sends each tally to the rank that owns the word. The
 * owners add them up, and rank 0 prints the N commonest words: 10 by default, all for 0.
 *
 * <pre>./yonder run -n 4 examples/WordCount.java [--top N] FILE...</pre>
 *
 * <p>Strings here hold one byte in each character, so any encoding works. Tallies travel as {@code COUNT WORD} lines.
 */
public final class WordCount {
    static final String SPACES = " \t\n\013\f\r";
    static final String BYTE_ORDER_MARK = "\u00ef\u00bb\u00bf";

    public static void main(String[] args) throws IOException {
        boolean hasTop = args.length > 1 && args[0].equals("--top") && args[1].matches("\\d{1,9}");
        int top = hasTop ? Integer.parseInt(args[1]) : 10;
        List<Path> files = filesOf(List.of(args).subList(hasTop ? 2 : 0, args.length));

        try (Yonder yonder = Yonder.join()) {
            Communicator world = yonder.world();
            Map<String, Long> mine = new HashMap<>();
            for (Path file : files) {
                tallyShare(world, file, mine);
            }

            Map<String, Long> owned = addUp(sendToOwners(world, mine));
            long words = world.allreduce(owned.values().stream().reduce(0L, Long::sum), ReduceOp.SUM);
            long distinct = world.allreduce(owned.size(), ReduceOp.SUM);

            MemorySegment candidates = MemorySegment.ofArray(commonest(owned, top));
            MemorySegment all = world.gatherv(candidates, Arena.ofAuto(), 0).all();
            report(world, words + " words, " + distinct + " distinct");
            System.out.write(commonest(addUp(all), top)); // Empty except on rank 0.
        }
    }

    /** Collective: tallies this rank's share of a file. A pipe has no size, so rank 0 reads it alone. */
    static void tallyShare(Communicator world, Path file, Map<String, Long> tallies) throws IOException {
        long size = world.allreduce(Files.isRegularFile(file) ? Files.size(file) : 0, ReduceOp.MIN);
        if (size == 0 && world.rank() > 0) {
            return;
        }
        long at = size * world.rank() / world.size();
        long end = size > 0 ? size * (world.rank() + 1) / world.size() : Long.MAX_VALUE;
        try (InputStream in =
                file.endsWith("/dev/stdin") ? System.in : new BufferedInputStream(Files.newInputStream(file))) {
            in.skipNBytes(at);
            // The previous rank counts the word that this share starts in.
            at += world.rank() > 0 ? readWholeWords(in, 0).length() : 0;
            for (String text; at <= end && !(text = readWholeWords(in, end - at)).isEmpty(); at += text.length()) {
                boolean isMarked = at == 0 && text.startsWith(BYTE_ORDER_MARK);
                StringTokenizer words = new StringTokenizer(text.substring(isMarked ? 3 : 0), SPACES);
                while (words.hasMoreTokens()) {
                    tallies.merge(words.nextToken(), 1L, Long::sum);
                }
            }
        }
    }

    /** Reads the wanted bytes, or 64 KiB if that is less, and then on through the next space. */
    static String readWholeWords(InputStream in, long wanted) throws IOException {
        StringBuilder text = new StringBuilder(new String(in.readNBytes((int) Math.min(wanted, 1 << 16)), ISO_8859_1));
        for (int next = in.read(); next >= 0; next = SPACES.indexOf(next) < 0 ? in.read() : -1) {
            text.append((char) next);
        }
        return text.toString();
    }

    /** Collective: sends each tally to the rank that its word hashes to. Returns those that this rank received. */
    static MemorySegment sendToOwners(Communicator world, Map<String, Long> tallies) {
        List<StringBuilder> blocks =
                Stream.generate(StringBuilder::new).limit(world.size()).toList();
        tallies.forEach(
                (word, count) -> addLine(blocks.get(Math.floorMod(word.hashCode(), world.size())), word, count));
        long[] sizes = blocks.stream().mapToLong(StringBuilder::length).toArray();
        MemorySegment source = MemorySegment.ofArray(String.join("", blocks).getBytes(ISO_8859_1));
        MemorySegment received = world.alltoallv(source, sizes, Arena.ofAuto()).all();
        if (System.getProperty("repeatWhile") != null) {
            repeatForDemo(world, source, sizes, received);
        }
        return received;
    }

    /** Repeats the exchange, and checks it, while a file exists. Meanwhile {@code yonder demo} swaps the transport. */
    static void repeatForDemo(Communicator world, MemorySegment source, long[] sizes, MemorySegment expected) {
        Path file = Path.of(System.getProperty("repeatWhile"));
        report(world, "adding the tallies at their owners");
        int rounds = 1;
        for (; world.allreduce(Files.exists(file) ? 1 : 0, ReduceOp.MIN) == 1; rounds++) {
            try (Arena arena = Arena.ofConfined()) {
                if (world.alltoallv(source, sizes, arena).all().mismatch(expected) >= 0) {
                    throw new IllegalStateException("round " + (rounds + 1) + " differs from the first");
                }
            }
        }
        report(world, rounds + " rounds agreed");
    }

    static void report(Communicator world, String line) {
        if (world.rank() == 0) {
            System.err.println(line);
        }
    }

    static void addLine(StringBuilder lines, String word, long count) {
        lines.append(count).append(' ').append(word).append('\n');
    }

    static Map<String, Long> addUp(MemorySegment lines) {
        // In their order of arrival, so that rank 0 only has to merge the owners' sorted runs.
        Map<String, Long> totals = new LinkedHashMap<>();
        StringTokenizer fields = new StringTokenizer(new String(lines.toArray(JAVA_BYTE), ISO_8859_1), SPACES);
        while (fields.hasMoreTokens()) {
            long count = Long.parseLong(fields.nextToken());
            totals.merge(fields.nextToken(), count, Long::sum);
        }
        return totals;
    }

    /** Returns the first lines, or all for 0, by falling count and then by the words' bytes. */
    static byte[] commonest(Map<String, Long> totals, int top) {
        StringBuilder lines = new StringBuilder();
        totals.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed().thenComparing(Map.Entry.comparingByKey()))
                .limit(top == 0 ? Long.MAX_VALUE : top)
                .forEach(total -> addLine(lines, total.getKey(), total.getValue()));
        return lines.toString().getBytes(ISO_8859_1);
    }

    /** A folder stands for all the files below it. */
    static List<Path> filesOf(List<String> names) throws IOException {
        List<Path> files = new ArrayList<>();
        for (Path path : names.stream().map(Path::of).toList()) {
            try (Stream<Path> below = Files.isDirectory(path)
                    ? Files.walk(path.resolve(".")).filter(Files::isRegularFile)
                    : Stream.of(path)) {
                below.sorted().forEach(files::add);
            }
        }
        List<Path> unreadable =
                files.stream().filter(file -> !Files.isReadable(file)).toList();
        if (names.isEmpty() || !unreadable.isEmpty()) {
            System.err.println(names.isEmpty() ? "usage: [--top N] FILE..." : "cannot read " + unreadable.getFirst());
            System.exit(2);
        }
        return files;
    }
}
