import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.window.Window;
import java.io.BufferedInputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringTokenizer;
import java.util.stream.Stream;

/**
 * Counts words. Each rank tallies its share of the input, and writes each tally into the memory of the rank that owns
 * the word. The owners add them up, and rank 0 prints the N commonest words: 10 by default, all for 0.
 *
 * <pre>./yonder run -n 4 examples/WordCount.java [--top N] FILE...</pre>
 *
 * <p>Strings here hold one byte in each character, so nothing is decoded. Tallies travel as {@code COUNT WORD} lines.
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
            report(world, words + " words, " + distinct + " distinct");

            // Only rank 0 receives the owners' commonest words, so the others print nothing.
            MemorySegment candidates = MemorySegment.ofArray(commonest(owned, top));
            byte[] all = world.gatherv(candidates, Arena.ofAuto(), 0).all().toArray(JAVA_BYTE);
            new FileOutputStream(FileDescriptor.out).write(commonest(addUp(all), top));
        }
    }

    /** Collective: sends each tally to the rank that its word hashes to. Returns those that this rank received. */
    static byte[] sendToOwners(Communicator world, Map<String, Long> tallies) {
        List<StringBuilder> lines =
                Stream.generate(StringBuilder::new).limit(world.size()).toList();
        tallies.forEach((word, count) -> addLine(lines.get(Math.floorMod(word.hashCode(), world.size())), word, count));
        List<byte[]> blocks = lines.stream()
                .map(block -> block.toString().getBytes(ISO_8859_1))
                .toList();

        long[] incoming = blocks.stream().mapToLong(block -> block.length).toArray();
        world.allreduce(incoming, ReduceOp.SUM);
        try (Window inbox = Window.allocate(world, Long.BYTES + incoming[world.rank()])) {
            append(inbox, blocks);
            if (System.getProperty("repeatWhile") != null) {
                repeatForDemo(inbox, blocks, Path.of(System.getProperty("repeatWhile")));
            }
            return inbox.memory().asSlice(Long.BYTES).toArray(JAVA_BYTE);
        }
    }

    /** Collective: appends a block to each rank's inbox, and returns their offsets. An inbox starts with its length. */
    static long[] append(Window inbox, List<byte[]> blocks) {
        long[] offsets = new long[blocks.size()];
        inbox.memory().fill((byte) 0);
        inbox.fence();
        for (int owner = 0; owner < blocks.size(); owner++) {
            // The atomic add reserves room, and the put fills it. The owner takes no part in either.
            offsets[owner] = Long.BYTES + inbox.fetchAndAdd(owner, 0, blocks.get(owner).length);
            inbox.put(MemorySegment.ofArray(blocks.get(owner)), owner, offsets[owner]);
        }
        inbox.fence();
        return offsets;
    }

    /** Appends the blocks again, and reads them back, while a file exists. Meanwhile the demo swaps the transport. */
    static void repeatForDemo(Window inbox, List<byte[]> blocks, Path file) {
        Communicator world = inbox.communicator();
        report(world, "adding the tallies at their owners");
        int rounds = 0;
        for (; world.allreduce(Files.exists(file) ? 1 : 0, ReduceOp.MIN) == 1; rounds++) {
            long[] offsets = append(inbox, blocks);
            List<byte[]> copies =
                    blocks.stream().map(block -> new byte[block.length]).toList();
            for (int owner = 0; owner < blocks.size(); owner++) {
                inbox.get(MemorySegment.ofArray(copies.get(owner)), owner, offsets[owner]);
            }
            inbox.fence();
            if (!Arrays.deepEquals(copies.toArray(), blocks.toArray())) {
                throw new IllegalStateException("an inbox does not hold what was sent to it");
            }
        }
        report(world, rounds + " rounds agreed");
    }

    /** Collective: tallies this rank's share of a file. A pipe has no size, so rank 0 reads it alone. */
    static void tallyShare(Communicator world, Path file, Map<String, Long> tallies) throws IOException {
        long size = world.allreduce(Files.isRegularFile(file) ? Files.size(file) : 0, ReduceOp.MIN);
        if (size == 0 && world.rank() > 0) {
            return;
        }
        long at = size * world.rank() / world.size();
        long end = size > 0 ? size * (world.rank() + 1) / world.size() : Long.MAX_VALUE;
        boolean isStdin = file.endsWith("/dev/stdin");
        try (InputStream in = isStdin ? System.in : new BufferedInputStream(Files.newInputStream(file))) {
            in.skipNBytes(at);
            // The previous rank counts the word that this share starts in.
            at += world.rank() > 0 ? readWholeWords(in, 0).length() : 0;
            while (at <= end) {
                String text = readWholeWords(in, end - at);
                if (text.isEmpty()) {
                    break;
                }
                int start = at == 0 && text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length() : 0;
                StringTokenizer words = new StringTokenizer(text.substring(start), SPACES);
                while (words.hasMoreTokens()) {
                    tallies.merge(words.nextToken(), 1L, Long::sum);
                }
                at += text.length();
            }
        }
    }

    /** Reads the wanted bytes, or 64 KiB if that is less, and then on through the next space. */
    static String readWholeWords(InputStream in, long wanted) throws IOException {
        StringBuilder text = new StringBuilder(new String(in.readNBytes((int) Math.min(wanted, 1 << 16)), ISO_8859_1));
        for (int next = in.read(); next >= 0; next = in.read()) {
            text.append((char) next);
            if (SPACES.indexOf(next) >= 0) {
                break;
            }
        }
        return text.toString();
    }

    static void report(Communicator world, String line) {
        if (world.rank() == 0) {
            System.err.println(line);
        }
    }

    static void addLine(StringBuilder lines, String word, long count) {
        lines.append(count).append(' ').append(word).append('\n');
    }

    static Map<String, Long> addUp(byte[] lines) {
        // In their order of arrival, so that rank 0 only has to merge the owners' sorted runs.
        Map<String, Long> totals = new LinkedHashMap<>();
        StringTokenizer fields = new StringTokenizer(new String(lines, ISO_8859_1), SPACES);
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
