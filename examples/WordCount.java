import static dev.yonder.DataType.INT64;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageFile;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Counts words. Each rank tallies its share of the input, and adds its tallies by remote atomics to one hash table that
 * is spread over all the ranks' memory. The owner of a slot takes no part in that.
 *
 * <pre>./yonder run -n 4 examples/WordCount.java [--top N] FILE...</pre>
 *
 * <p>Prints the N commonest words: 10 by default, all for 0. While a file named by the system property {@code
 * repeatWhile} exists, the table is emptied and filled again, and each round is checked against the first.
 */
public final class WordCount {
    public static void main(String[] args) throws IOException {
        boolean hasTop = args.length > 1 && args[0].equals("--top") && args[1].matches("\\d{1,9}");
        List<Path> files = filesOf(List.of(args).subList(hasTop ? 2 : 0, args.length));
        Optional<Path> repeatWhile =
                Optional.ofNullable(System.getProperty("repeatWhile")).map(Path::of);

        try (Yonder yonder = Yonder.join();
                Arena arena = Arena.ofShared()) {
            Communicator world = yonder.world();
            Tallies mine = new Tallies(arena);
            try (Window text = Window.allocate(world, Reader.WINDOW_BYTES);
                    Batch batch = Batch.create(yonder, Reader.ENTRIES)) {
                Reader reader = new Reader(yonder, text, batch, mine);
                for (Path file : files) {
                    reader.addShare(file);
                }
            }

            // Slots for twice the ranks' distinct words, so the table is at most half full.
            long slotsEach = 2 * world.allreduce(mine.counts.size(), ReduceOp.SUM) / world.size() + 1;
            try (Window slots = Window.allocate(world, slotsEach * Table.SLOT_BYTES);
                    Window spellings = Window.allocate(world, mine.spellingBytes);
                    Epoch _ = slots.lockAll();
                    Epoch _ = spellings.lockAll()) {
                Table table = new Table(slots, spellings, mine, arena);
                if (world.rank() == 0) {
                    System.err.println("adding the tallies to a table of " + table.slotCount + " slots");
                }
                Map<Word, Long> totals = table.count();
                int rounds = 1;
                while (world.allreduce(repeatWhile.filter(Files::exists).isPresent() ? 1 : 0, ReduceOp.MIN) == 1) {
                    rounds++;
                    if (!table.count().equals(totals)) {
                        throw new IllegalStateException("round " + rounds + " differs from the first");
                    }
                }
                if (world.rank() == 0) {
                    print(totals, hasTop ? Integer.parseInt(args[1]) : 10, rounds);
                }
            }
        }
    }

    /**
     * The hash table, in two windows. A rank's part of {@code spellings} holds its distinct words, each followed by a
     * space. A slot is two longs: the key of a spelling, or 0 while the slot is free, and then the word's count.
     */
    static final class Table {
        static final int SLOT_BYTES = 2 * Long.BYTES;
        static final int BATCH = 4096;

        /** A word of this rank: where its spelling is, and how often the rank saw it. */
        record Entry(long offset, long length, long hash, long count) {}

        /** One try to claim a slot for an entry. */
        record Probe(Entry entry, long slot) {}

        final Window slots;
        final Window spellings;
        final Communicator world;
        final int ranks;
        final long slotCount;
        final List<Entry> entries = new ArrayList<>();
        /** At the offset of each of this rank's spellings, the spelling that it is being compared with. */
        final MemorySegment rivals;
        /** On rank 0, a copy of each rank's spellings. */
        final List<MemorySegment> allSpellings = new ArrayList<>();

        Table(Window slots, Window spellings, Tallies mine, Arena arena) {
            this.slots = slots;
            this.spellings = spellings;
            world = slots.communicator();
            ranks = world.size();
            slotCount = ranks * slots.byteSize(0) / SLOT_BYTES;
            rivals = arena.allocate(mine.spellingBytes);
            long offset = 0;
            for (var tally : mine.counts.entrySet()) {
                MemorySegment word = tally.getKey().bytes;
                spellings.memory().asSlice(offset).copyFrom(word).set(JAVA_BYTE, word.byteSize(), (byte) ' ');
                entries.add(new Entry(offset, word.byteSize() + 1, tally.getKey().hash, tally.getValue()[0]));
                offset += word.byteSize() + 1;
            }
            spellings.sync();
            world.barrier();
            for (int rank = 0; world.rank() == 0 && rank < ranks; rank++) {
                allSpellings.add(arena.allocate(spellings.byteSize(rank)));
                spellings.get(allSpellings.getLast(), rank, 0);
            }
            spellings.flushAll();
        }

        /** Collective: fills the table afresh. Returns the totals on rank 0, and none elsewhere. */
        Map<Word, Long> count() {
            slots.memory().fill((byte) 0);
            slots.sync();
            world.barrier();
            Queue<Probe> waiting = new ArrayDeque<>();
            entries.forEach(entry -> waiting.add(new Probe(entry, Long.remainderUnsigned(entry.hash, slotCount))));
            while (!waiting.isEmpty()) {
                List<Probe> batch = Stream.generate(waiting::remove)
                        .limit(Math.min(BATCH, waiting.size()))
                        .toList();
                waiting.addAll(add(batch));
            }
            world.barrier();
            return world.rank() == 0 ? read() : Map.of();
        }

        /** Tries a batch of slots at once, so that the round trips overlap. Returns the next tries of those that lost. */
        List<Probe> add(List<Probe> batch) {
            // Claim each slot, if it is free.
            List<Request<Long>> claims = new ArrayList<>();
            for (Probe probe : batch) {
                long key = 1 + probe.entry.offset * ranks + world.rank();
                claims.add(slots.compareAndSwapIntegerAsync(INT64, rankOf(probe.slot), slotOffset(probe.slot), 0, key));
            }
            // Where a slot was taken, fetch the spelling of the word that has it.
            for (int i = 0; i < batch.size(); i++) {
                long key = claims.get(i).await();
                if (key != 0) {
                    Entry entry = batch.get(i).entry;
                    long offset = (key - 1) / ranks;
                    long length = Math.min(entry.length, spellings.byteSize(rankOf(key - 1)) - offset);
                    spellings.get(rivals.asSlice(entry.offset, length), rankOf(key - 1), offset);
                }
            }
            spellings.flushAll();
            // Add the count where the slot is this word's, and try the next slot where it is another's.
            List<Probe> lost = new ArrayList<>();
            for (int i = 0; i < batch.size(); i++) {
                Entry entry = batch.get(i).entry;
                long slot = batch.get(i).slot;
                MemorySegment own = spellings.memory().asSlice(entry.offset, entry.length);
                if (claims.get(i).await() == 0 || own.mismatch(rivals.asSlice(entry.offset, entry.length)) < 0) {
                    MemorySegment count = MemorySegment.ofArray(new long[] {entry.count});
                    slots.accumulate(count, INT64, ReduceOp.SUM, rankOf(slot), slotOffset(slot) + Long.BYTES);
                } else {
                    lost.add(new Probe(entry, (slot + 1) % slotCount));
                }
            }
            slots.flushAll();
            return lost;
        }

        Map<Word, Long> read() {
            Map<Word, Long> totals = new HashMap<>();
            long[] part = new long[Math.toIntExact(slots.byteSize(0) / Long.BYTES)];
            for (int rank = 0; rank < ranks; rank++) {
                slots.getAsync(MemorySegment.ofArray(part), rank, 0).await();
                for (int i = 0; i < part.length; i += 2) {
                    if (part[i] != 0) {
                        MemorySegment text = allSpellings.get(rankOf(part[i] - 1));
                        totals.put(Word.at(text, (part[i] - 1) / ranks), part[i + 1]);
                    }
                }
            }
            return totals;
        }

        /** Slots and keys are both dealt to the ranks in turn. */
        int rankOf(long number) {
            return (int) (number % ranks);
        }

        long slotOffset(long slot) {
            return slot / ranks * SLOT_BYTES;
        }
    }

    /** A run of bytes between ASCII white space, of any length and encoding. */
    record Word(MemorySegment bytes, long hash) implements Comparable<Word> {
        /** Returns the word that starts at an offset; empty if white space is there. */
        static Word at(MemorySegment text, long start) {
            long hash = 0;
            long end = start;
            for (; end < text.byteSize() && !isSpace(text.get(JAVA_BYTE, end)); end++) {
                hash = (hash + text.get(JAVA_BYTE, end) + 129) * 0x9E3779B97F4A7C15L;
            }
            return new Word(text.asSlice(start, end - start), hash ^ (hash >>> 32));
        }

        static boolean isSpace(byte value) {
            return value == ' ' || (value >= '\t' && value <= '\r');
        }

        @Override
        public int compareTo(Word other) {
            long at = bytes.mismatch(other.bytes);
            return at < 0 || at == bytes.byteSize() || at == other.bytes.byteSize()
                    ? Long.compare(bytes.byteSize(), other.bytes.byteSize())
                    : Byte.compareUnsigned(bytes.get(JAVA_BYTE, at), other.bytes.get(JAVA_BYTE, at));
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Word word && bytes.mismatch(word.bytes) < 0;
        }

        @Override
        public int hashCode() {
            return (int) hash;
        }
    }

    /** Reads this rank's share of each file, by batches of reads that land straight in its part of a window. */
    record Reader(Yonder yonder, Window window, Batch batch, Tallies tallies) {
        static final long WINDOW_BYTES = 2 << 20;
        static final int ENTRIES = 8;
        /** How far past its share a rank reads at first, for the end of its last word. */
        static final long OVERLAP = 4096;

        static final MemorySegment BYTE_ORDER_MARK = MemorySegment.ofArray("\uFEFF".getBytes(UTF_8));

        /** Collective: shares a file out among the ranks. What has no size, such as a pipe, goes to rank 0 alone. */
        void addShare(Path path) throws IOException {
            Communicator world = window.communicator();
            long size = world.allreduce(Files.isRegularFile(path) ? Files.size(path) : 0, ReduceOp.MIN);
            if (size > 0) {
                try (StorageFile file = StorageFile.open(yonder, path)) {
                    addShare(file, size, world.rank(), world.size());
                }
            } else if (world.rank() == 0) {
                Path copy = Files.createTempFile("words", null);
                try (StorageFile file = StorageFile.open(yonder, copy);
                        OutputStream out = Files.newOutputStream(copy, StandardOpenOption.DELETE_ON_CLOSE);
                        InputStream in = path.equals(Path.of("/dev/stdin")) ? System.in : Files.newInputStream(path)) {
                    addShare(file, in.transferTo(out), 0, 1);
                }
            }
        }

        /** Counts the words that start in one of a file's equal shares. */
        void addShare(StorageFile file, long size, int share, int shares) throws IOException {
            long first = read(file, 0, window.memory().asSlice(0, 3)).mismatch(BYTE_ORDER_MARK) < 0 ? 3 : 0;
            long start = first + (size - first) * share / shares;
            long end = first + (size - first) * (share + 1) / shares;
            // The byte before the share shows whether a word began earlier, and so belongs to an earlier share.
            long at = Math.max(first, start - 1);
            long length = Math.min(WINDOW_BYTES, end - at + OVERLAP);
            while (at < end) {
                try (Arena forLongWord = Arena.ofConfined()) {
                    MemorySegment room = length <= WINDOW_BYTES ? window.memory() : forLongWord.allocate(length);
                    MemorySegment text = read(file, at, room.asSlice(0, Math.min(length, size - at)));
                    boolean isLast = text.byteSize() < length;
                    long whole = text.byteSize();
                    while (!isLast && whole > 0 && !Word.isSpace(text.get(JAVA_BYTE, whole - 1))) {
                        whole--;
                    }
                    long from = at < start ? Word.at(text, 0).bytes.byteSize() : 0;
                    tallies.addWords(text, from, Math.min(whole, end - at));
                    at = isLast ? end : at + whole;
                    length = whole == 0 ? 2 * length : Math.min(WINDOW_BYTES, end - at + OVERLAP);
                }
            }
        }

        /** Fills a segment from an offset on, and returns as much of it as the file had. */
        MemorySegment read(StorageFile file, long offset, MemorySegment into) throws IOException {
            long piece = Math.max(WINDOW_BYTES / ENTRIES, Math.ceilDiv(into.byteSize(), ENTRIES));
            Entries entries = Entries.create();
            for (long at = 0; at < into.byteSize(); at += piece) {
                entries.read(file, offset + at, into.asSlice(at, Math.min(piece, into.byteSize() - at)), at);
            }
            batch.submit(entries);
            long length = into.byteSize();
            for (Event event : batch.awaitEvents(ENTRIES, ENTRIES)) {
                if (event.status() != Status.COMPLETE) {
                    throw new IOException(event.reason());
                }
                length = event.bytes() < piece ? Math.min(length, event.cookie() + event.bytes()) : length;
            }
            return into.asSlice(0, length);
        }
    }

    /** How often this rank has seen each word. */
    static final class Tallies {
        final Map<Word, long[]> counts = new HashMap<>();
        final Arena arena;
        long spellingBytes;

        Tallies(Arena arena) {
            this.arena = arena;
        }

        /** Counts the words that start in a range of a text. */
        void addWords(MemorySegment text, long from, long to) {
            for (long at = from; at < to; at++) {
                if (!Word.isSpace(text.get(JAVA_BYTE, at))) {
                    at += addWordAt(text, at);
                }
            }
        }

        /** Returns the word's length. */
        long addWordAt(MemorySegment text, long start) {
            Word word = Word.at(text, start);
            long length = word.bytes.byteSize();
            long[] count = counts.get(word);
            if (count == null) {
                counts.put(new Word(arena.allocate(length).copyFrom(word.bytes), word.hash), new long[] {1});
                spellingBytes += length + 1;
            } else {
                count[0]++;
            }
            return length;
        }
    }

    /** Prints by falling count and then byte order, and each word as the bytes that it was. */
    static void print(Map<Word, Long> totals, int top, int rounds) throws IOException {
        long[] counts =
                totals.values().stream().mapToLong(count -> count).sorted().toArray();
        String agreed = rounds > 1 ? "; " + rounds + " rounds agreed" : "";
        System.err.println(LongStream.of(counts).sum() + " words, " + counts.length + " distinct" + agreed);
        int shown = top == 0 ? counts.length : Math.min(top, counts.length);
        List<Map.Entry<Word, Long>> best = totals.entrySet().parallelStream()
                .filter(total -> total.getValue() >= counts[counts.length - shown])
                .sorted(Map.Entry.<Word, Long>comparingByValue().reversed().thenComparing(Map.Entry::getKey))
                .toList();
        OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);
        for (var total : best.subList(0, shown)) {
            out.write((total.getValue() + " ").getBytes(UTF_8));
            MemorySegment word = total.getKey().bytes;
            for (long at = 0; at < word.byteSize(); at += 1 << 16) {
                out.write(word.asSlice(at, Math.min(1 << 16, word.byteSize() - at))
                        .toArray(JAVA_BYTE));
            }
            out.write('\n');
        }
        out.flush();
    }

    /** A folder stands for all the files below it. */
    static List<Path> filesOf(List<String> names) throws IOException {
        List<Path> files = new ArrayList<>();
        for (Path path : names.stream().map(Path::of).toList()) {
            if (Files.isDirectory(path)) {
                try (Stream<Path> below = Files.walk(path.resolve("."))) {
                    files.addAll(below.filter(Files::isRegularFile).sorted().toList());
                }
            } else {
                files.add(path);
            }
        }
        Optional<Path> unreadable =
                files.stream().filter(file -> !Files.isReadable(file)).findFirst();
        if (names.isEmpty() || unreadable.isPresent()) {
            System.err.println(unreadable.map(file -> "cannot read " + file).orElse("usage: [--top N] FILE..."));
            System.exit(2);
        }
        return files;
    }
}
