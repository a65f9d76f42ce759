import static dev.yonder.DataType.INT64;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.AtomicOp;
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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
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
            Tallies mine = new Tallies(arena, 0);
            try (Window text = Window.allocate(world, Reader.WINDOW_BYTES);
                    Batch batch = Batch.create(yonder, Reader.ENTRIES)) {
                Reader reader = new Reader(yonder, text, batch, mine);
                for (Path file : files) {
                    reader.addShare(file);
                }
            }

            // Slots for twice the ranks' distinct words, so the table is at most half full.
            long slotsEach = 2 * world.allreduce(mine.distinct, ReduceOp.SUM) / world.size() + 1;
            try (Window slots = Window.allocate(world, slotsEach * Table.SLOT_BYTES);
                    Window spellings = Window.allocate(world, mine.spellingBytes);
                    Epoch _ = slots.lockAll();
                    Epoch _ = spellings.lockAll()) {
                Table table = new Table(slots, spellings, mine, arena);
                if (world.rank() == 0) {
                    System.err.println("adding the tallies to a table of " + table.slotCount + " slots");
                }
                Tallies totals = table.count(arena);
                int rounds = 1;
                while (world.allreduce(repeatWhile.filter(Files::exists).isPresent() ? 1 : 0, ReduceOp.MIN) == 1) {
                    rounds++;
                    try (Arena forRound = Arena.ofConfined()) {
                        if (!table.count(forRound).agreesWith(totals)) {
                            throw new IllegalStateException("round " + rounds + " differs from the first");
                        }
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

        /** One try to claim a slot for a word of this rank. */
        record Probe(Tally tally, long slot) {}

        final Window slots;
        final Window spellings;
        final Communicator world;
        final int ranks;
        final long slotCount;
        final Tallies mine;
        /** At the offset of each of this rank's spellings, the spelling that it is being compared with. */
        final MemorySegment rivals;
        /** On rank 0, a copy of each rank's spellings. */
        final List<MemorySegment> allSpellings = new ArrayList<>();

        Table(Window slots, Window spellings, Tallies mine, Arena arena) {
            this.slots = slots;
            this.spellings = spellings;
            this.mine = mine;
            world = slots.communicator();
            ranks = world.size();
            slotCount = ranks * slots.byteSize(0) / SLOT_BYTES;
            rivals = arena.allocate(mine.spellingBytes);
            spellings.memory().copyFrom(mine.spellings.asSlice(0, mine.spellingBytes));
            spellings.sync();
            world.barrier();
            for (int rank = 0; world.rank() == 0 && rank < ranks; rank++) {
                allSpellings.add(arena.allocate(spellings.byteSize(rank)));
                spellings.get(allSpellings.getLast(), rank, 0);
            }
            spellings.flushAll();
        }

        /** Collective: fills the table afresh. Returns the totals on rank 0, and none elsewhere. */
        Tallies count(Arena arena) {
            slots.memory().fill((byte) 0);
            slots.sync();
            world.barrier();
            Iterator<Tally> rest = mine.stream().iterator();
            List<Probe> batch = new ArrayList<>();
            while (rest.hasNext() || !batch.isEmpty()) {
                while (rest.hasNext() && batch.size() < BATCH) {
                    Tally tally = rest.next();
                    batch.add(new Probe(tally, Math.unsignedMultiplyHigh(tally.hash, slotCount)));
                }
                batch = add(batch);
            }
            world.barrier();
            return world.rank() == 0 ? read(arena) : new Tallies(arena, 0);
        }

        /** Tries a batch of slots at once, so that the round trips overlap. Returns the next tries of those that lost. */
        List<Probe> add(List<Probe> batch) {
            List<Request<Long>> claims = batch.stream().map(this::claim).toList();
            for (int i = 0; i < batch.size(); i++) {
                fetchRival(batch.get(i).tally, claims.get(i).await());
            }
            spellings.flushAll();
            List<Probe> lost = new ArrayList<>();
            for (int i = 0; i < batch.size(); i++) {
                Probe probe = batch.get(i);
                if (claims.get(i).await() == 0 || mine.spells(probe.tally, rivals, probe.tally.offset)) {
                    addCount(probe);
                } else {
                    lost.add(new Probe(probe.tally, (probe.slot + 1) % slotCount));
                }
            }
            slots.flushAll();
            return lost;
        }

        /** Takes the slot if it is free. Gives the key that was there. */
        Request<Long> claim(Probe probe) {
            long key = 1 + probe.tally.offset * ranks + world.rank();
            return slots.compareAndSwapIntegerAsync(INT64, rankOf(probe.slot), slotOffset(probe.slot), 0, key);
        }

        /** Where a slot was taken, gets the spelling of the word that has it. */
        void fetchRival(Tally tally, long key) {
            if (key != 0) {
                long offset = (key - 1) / ranks;
                long length = Math.min(tally.length + 1, spellings.byteSize(rankOf(key - 1)) - offset);
                spellings.get(rivals.asSlice(tally.offset, length), rankOf(key - 1), offset);
            }
        }

        /** The next flush waits for it. */
        void addCount(Probe probe) {
            long offset = slotOffset(probe.slot) + Long.BYTES;
            var _ = slots.fetchIntegerAsync(AtomicOp.ADD, INT64, rankOf(probe.slot), offset, probe.tally.count);
        }

        Tallies read(Arena arena) {
            Tallies totals = new Tallies(arena, slotCount / 2);
            long[] part = new long[Math.toIntExact(slots.byteSize(0) / Long.BYTES)];
            for (int rank = 0; rank < ranks; rank++) {
                slots.getAsync(MemorySegment.ofArray(part), rank, 0).await();
                for (int i = 0; i < part.length; i += 2) {
                    if (part[i] != 0) {
                        totals.addWordAt(allSpellings.get(rankOf(part[i] - 1)), (part[i] - 1) / ranks, part[i + 1]);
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
                    while (!isLast && whole > 0 && !isSpace(text.get(JAVA_BYTE, whole - 1))) {
                        whole--;
                    }
                    long from = 0;
                    while (at < start && from < whole && !isSpace(text.get(JAVA_BYTE, from))) {
                        from++;
                    }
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

    /** A word is a run of bytes between ASCII white space, of any length and encoding. */
    static boolean isSpace(byte value) {
        return value == ' ' || (value >= '\t' && value <= '\r');
    }

    /** A distinct word: where its {@link Tallies} have its spelling, and how often it was seen. */
    record Tally(long hash, long offset, long length, long count) {}

    /** A local hash table of words and their counts, in flat arrays, so that counting a word allocates nothing. */
    static final class Tallies {
        /** A row has the fields of a {@link Tally}, and is free while its count is 0. */
        static final int HASH = 0, OFFSET = 1, LENGTH = 2, COUNT = 3, ROW = 4;

        final Arena arena;
        long[] rows;
        long distinct;
        /** The distinct words, each followed by a space. */
        MemorySegment spellings;

        long spellingBytes;

        Tallies(Arena arena, long expected) {
            this.arena = arena;
            rows = new long[Math.toIntExact((expected * 4 / 3 + 1024) * ROW)];
            spellings = arena.allocate(4096);
        }

        /** Counts the words that start in a range of a text. */
        void addWords(MemorySegment text, long from, long to) {
            for (long at = from; at < to; at++) {
                if (!isSpace(text.get(JAVA_BYTE, at))) {
                    at += addWordAt(text, at, 1);
                }
            }
        }

        /** Returns the word's length. */
        long addWordAt(MemorySegment text, long start, long count) {
            long hash = 0;
            long end = start;
            for (; end < text.byteSize(); end++) {
                byte next = text.get(JAVA_BYTE, end);
                if (isSpace(next)) {
                    break;
                }
                hash = ((end - start) % Long.BYTES == 0 ? mix(hash) : Long.rotateLeft(hash, 8)) ^ (next & 0xFF);
            }
            hash = mix(hash);
            int row = rowOf(hash, text, start, end - start);
            boolean isNew = rows[row + COUNT] == 0;
            rows[row + COUNT] += count;
            if (isNew) {
                keep(row, hash, text.asSlice(start, end - start));
            }
            return end - start;
        }

        /** Loses nothing, so two words of one length, up to 8 bytes, never have one hash. */
        static long mix(long value) {
            long product = value * 0x9E3779B97F4A7C15L;
            return (product ^ (product >>> 32)) * 0x9E3779B97F4A7C15L;
        }

        /** Returns the row that has a word, or else the free one that would get it. */
        int rowOf(long hash, MemorySegment text, long start, long length) {
            int row = (int) Math.unsignedMultiplyHigh(hash, rows.length / ROW) * ROW;
            while (rows[row + COUNT] != 0
                    && !(rows[row + HASH] == hash
                            && rows[row + LENGTH] == length
                            && (length <= Long.BYTES || same(spellings, rows[row + OFFSET], text, start, length)))) {
                row = row + ROW == rows.length ? 0 : row + ROW;
            }
            return row;
        }

        void keep(int row, long hash, MemorySegment word) {
            long end = spellingBytes + word.byteSize();
            if (end >= spellings.byteSize()) {
                spellings = arena.allocate(end + spellings.byteSize()).copyFrom(spellings);
            }
            spellings.asSlice(spellingBytes).copyFrom(word).set(JAVA_BYTE, word.byteSize(), (byte) ' ');
            rows[row + HASH] = hash;
            rows[row + OFFSET] = spellingBytes;
            rows[row + LENGTH] = word.byteSize();
            spellingBytes = end + 1;
            if (++distinct > rows.length / ROW * 3L / 4) {
                grow();
            }
        }

        void grow() {
            long[] old = rows;
            rows = new long[Math.multiplyExact(old.length, 2)];
            for (int row = 0; row < old.length; row += ROW) {
                if (old[row + COUNT] != 0) {
                    int free = rowOf(old[row + HASH], spellings, old[row + OFFSET], old[row + LENGTH]);
                    System.arraycopy(old, row, rows, free, ROW);
                }
            }
        }

        Stream<Tally> stream() {
            return IntStream.iterate(0, row -> row < rows.length, row -> row + ROW)
                    .filter(row -> rows[row + COUNT] != 0)
                    .mapToObj(row ->
                            new Tally(rows[row + HASH], rows[row + OFFSET], rows[row + LENGTH], rows[row + COUNT]));
        }

        /** Says whether a text has this word at an offset, with the space after it. */
        boolean spells(Tally tally, MemorySegment text, long start) {
            return same(spellings, tally.offset, text, start, tally.length + 1);
        }

        static boolean same(MemorySegment one, long at, MemorySegment other, long otherAt, long length) {
            return MemorySegment.mismatch(one, at, at + length, other, otherAt, otherAt + length) < 0;
        }

        boolean agreesWith(Tallies other) {
            return distinct == other.distinct
                    && stream()
                            .allMatch(tally -> tally.count
                                    == other.rows[
                                            other.rowOf(tally.hash, spellings, tally.offset, tally.length) + COUNT]);
        }

        int compareSpellings(Tally one, Tally other) {
            long shorter = Math.min(one.length, other.length);
            long at = MemorySegment.mismatch(
                    spellings, one.offset, one.offset + shorter, spellings, other.offset, other.offset + shorter);
            return at < 0
                    ? Long.compare(one.length, other.length)
                    : Byte.compareUnsigned(
                            spellings.get(JAVA_BYTE, one.offset + at), spellings.get(JAVA_BYTE, other.offset + at));
        }
    }

    /** Prints by falling count and then byte order, and each word as the bytes that it was. */
    static void print(Tallies totals, int top, int rounds) throws IOException {
        long[] counts = totals.stream().mapToLong(Tally::count).sorted().toArray();
        String agreed = rounds > 1 ? "; " + rounds + " rounds agreed" : "";
        System.err.println(LongStream.of(counts).sum() + " words, " + counts.length + " distinct" + agreed);
        int shown = top == 0 ? counts.length : Math.min(top, counts.length);
        Tally[] best = totals.stream()
                .filter(total -> total.count >= counts[counts.length - shown])
                .toArray(Tally[]::new);
        Arrays.parallelSort(
                best, Comparator.comparingLong(Tally::count).reversed().thenComparing(totals::compareSpellings));
        OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);
        for (Tally total : List.of(best).subList(0, shown)) {
            out.write((total.count + " ").getBytes(UTF_8));
            for (long at = 0; at < total.length; at += 1 << 16) {
                out.write(totals.spellings
                        .asSlice(total.offset + at, Math.min(1 << 16, total.length - at))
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
