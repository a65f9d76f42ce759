import static dev.yonder.DataType.INT64;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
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
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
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
            long slotsEach = 2 * world.allreduce(mine.distinct, ReduceOp.SUM) / world.size() + 1;
            try (Window slots = Window.allocate(world, slotsEach * Table.SLOT_BYTES);
                    Window spellings = Window.allocate(world, mine.spellingBytes);
                    Epoch _ = slots.lockAll();
                    Epoch _ = spellings.lockAll()) {
                Table table = new Table(slots, spellings, mine, arena);
                if (world.rank() == 0) {
                    System.err.println("adding the tallies to a table of " + table.slotCount + " slots");
                }
                Total[] totals = table.count();
                int rounds = 1;
                while (world.allreduce(repeatWhile.filter(Files::exists).isPresent() ? 1 : 0, ReduceOp.MIN) == 1) {
                    rounds++;
                    if (Arrays.compare(table.count(), totals) != 0) {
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
     * The hash table, in two windows. A rank's part of {@code spellings} holds the spellings of its distinct
     * words. A slot is two longs: the key of a spelling, or 0 while the slot is free, and then the word's count.
     */
    static final class Table {
        static final int SLOT_BYTES = 2 * Long.BYTES;
        static final int BATCH = 4096;

        /** One try to claim a slot for a word of this rank. */
        record Probe(long offset, long length, long count, long slot) {}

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
            rivals = arena.allocate(mine.spellingBytes, Long.BYTES);
            spellings.memory().copyFrom(mine.spellings.asSlice(0, mine.spellingBytes));
            spellings.sync();
            world.barrier();
            for (int rank = 0; world.rank() == 0 && rank < ranks; rank++) {
                allSpellings.add(arena.allocate(spellings.byteSize(rank), Long.BYTES));
                spellings.get(allSpellings.getLast(), rank, 0);
            }
            spellings.flushAll();
        }

        /** Collective: fills the table afresh. Returns the totals in order on rank 0, and none elsewhere. */
        Total[] count() {
            slots.memory().fill((byte) 0);
            slots.sync();
            world.barrier();
            long[] rows = mine.rows;
            List<Probe> batch = new ArrayList<>();
            for (int row = 0; row < rows.length || !batch.isEmpty(); batch = add(batch)) {
                for (; row < rows.length && batch.size() < BATCH; row += Tallies.ROW) {
                    if (rows[row + Tallies.COUNT] != 0) {
                        batch.add(firstProbe(rows, row));
                    }
                }
            }
            world.barrier();
            return world.rank() == 0 ? read() : new Total[0];
        }

        Probe firstProbe(long[] rows, int row) {
            long slot = Math.unsignedMultiplyHigh(rows[row + Tallies.HASH], slotCount);
            return new Probe(rows[row + Tallies.OFFSET], rows[row + Tallies.LENGTH], rows[row + Tallies.COUNT], slot);
        }

        /** Tries a batch of slots at once, so that the round trips overlap. Returns the next tries of those that lost. */
        List<Probe> add(List<Probe> batch) {
            List<Request<Long>> claims = batch.stream().map(this::claim).toList();
            long[] keys = new long[batch.size()];
            for (int i = 0; i < keys.length; i++) {
                keys[i] = claims.get(i).await();
                if (keys[i] != 0) {
                    fetchRival(batch.get(i), keys[i]);
                }
            }
            spellings.flushAll();
            List<Probe> lost = new ArrayList<>();
            for (int i = 0; i < keys.length; i++) {
                Probe probe = batch.get(i);
                if (keys[i] == 0 || same(mine.spellings, probe.offset, rivals, probe.offset, HEAD + probe.length)) {
                    addCount(probe);
                } else {
                    lost.add(new Probe(probe.offset, probe.length, probe.count, (probe.slot + 1) % slotCount));
                }
            }
            slots.flushAll();
            return lost;
        }

        /** Takes the slot if it is free. Gives the key that was there. */
        Request<Long> claim(Probe probe) {
            long key = 1 + probe.offset * ranks + world.rank();
            return slots.compareAndSwapIntegerAsync(INT64, rankOf(probe.slot), slotOffset(probe.slot), 0, key);
        }

        /** Gets the spelling of the word that has the slot. */
        void fetchRival(Probe probe, long key) {
            long offset = (key - 1) / ranks;
            long length = Math.min(HEAD + probe.length, spellings.byteSize(rankOf(key - 1)) - offset);
            spellings.get(rivals.asSlice(probe.offset, length), rankOf(key - 1), offset);
        }

        /** The next flush waits for it. */
        void addCount(Probe probe) {
            long offset = slotOffset(probe.slot) + Long.BYTES;
            var _ = slots.fetchIntegerAsync(AtomicOp.ADD, INT64, rankOf(probe.slot), offset, probe.count);
        }

        Total[] read() {
            List<Total> totals = new ArrayList<>();
            long[] part = new long[Math.toIntExact(slots.byteSize(0) / Long.BYTES)];
            for (int rank = 0; rank < ranks; rank++) {
                slots.getAsync(MemorySegment.ofArray(part), rank, 0).await();
                for (int i = 0; i < part.length; i += 2) {
                    if (part[i] != 0) {
                        totals.add(Total.of(part[i + 1], allSpellings.get(rankOf(part[i] - 1)), (part[i] - 1) / ranks));
                    }
                }
            }
            Total[] sorted = totals.toArray(new Total[0]);
            Arrays.parallelSort(sorted);
            return sorted;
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
                    long to = Math.min(whole, Math.max(from, end - at));
                    while (to > from && to < whole && !isSpace(text.get(JAVA_BYTE, to - 1))) {
                        to++;
                    }
                    tallies.addWords(text.asSlice(from, to - from));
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

    /** A spelling is a word's length in this many bytes, then the word, and then zeros up to a multiple of 8. */
    static final int HEAD = Long.BYTES;

    static boolean same(MemorySegment one, long at, MemorySegment other, long otherAt, long length) {
        return MemorySegment.mismatch(one, at, at + length, other, otherAt, otherAt + length) < 0;
    }

    /** A local hash table of words and their counts, in flat arrays, so that counting a word allocates nothing. */
    static final class Tallies {
        /** A row has a word's hash, the offset of its spelling, its length and its count, which is 0 in a free row. */
        static final int HASH = 0, OFFSET = 1, LENGTH = 2, COUNT = 3, ROW = 4;

        final Arena arena;
        /** Text is scanned here, since an array is fast before the JIT has done its best, and a segment is not. */
        final byte[] block = new byte[1 << 14];

        long[] rows = new long[1024 * ROW];
        long distinct;
        MemorySegment spellings;
        long spellingBytes;

        Tallies(Arena arena) {
            this.arena = arena;
            spellings = arena.allocate(4096, Long.BYTES);
        }

        /** Counts the words of a text that cuts none in two. */
        void addWords(MemorySegment text) {
            long hash = 0;
            long length = 0;
            for (long at = 0; at < text.byteSize(); at += block.length) {
                int filled = (int) Math.min(block.length, text.byteSize() - at);
                MemorySegment.copy(text, JAVA_BYTE, at, block, 0, filled);
                for (int i = 0; i < filled; i++) {
                    byte next = block[i];
                    if (next > ' ' || !isSpace(next)) {
                        hash = ((length++ & 7) == 0 ? mix(hash) : (hash << 8) | (hash >>> 56)) ^ (next & 0xFF);
                    } else if (length > 0) {
                        add(mix(hash), text, at + i - length, length);
                        hash = 0;
                        length = 0;
                    }
                }
            }
            if (length > 0) {
                add(mix(hash), text, text.byteSize() - length, length);
            }
        }

        /** Loses nothing, so two words of one length, up to 8 bytes, never have one hash. */
        static long mix(long value) {
            long product = value * 0x9E3779B97F4A7C15L;
            return (product ^ (product >>> 32)) * 0x9E3779B97F4A7C15L;
        }

        void add(long hash, MemorySegment text, long start, long length) {
            int row = firstRow(hash);
            for (; rows[row + COUNT] != 0; row = nextRow(row)) {
                if (rows[row + HASH] == hash
                        && rows[row + LENGTH] == length
                        && (length <= Long.BYTES || same(spellings, rows[row + OFFSET] + HEAD, text, start, length))) {
                    rows[row + COUNT]++;
                    return;
                }
            }
            rows[row + HASH] = hash;
            rows[row + OFFSET] = keep(text, start, length);
            rows[row + LENGTH] = length;
            rows[row + COUNT] = 1;
            if (++distinct > rows.length / ROW * 3L / 4) {
                grow();
            }
        }

        int firstRow(long hash) {
            return (int) (((hash >>> 32) * (rows.length / ROW)) >>> 32) * ROW;
        }

        int nextRow(int row) {
            return (row + ROW) & (rows.length - 1);
        }

        /** Returns the offset of the word's new spelling. */
        long keep(MemorySegment text, long start, long length) {
            long offset = spellingBytes;
            spellingBytes += HEAD + ((length + 7) & -8);
            if (spellingBytes > spellings.byteSize()) {
                spellings = arena.allocate(spellingBytes + spellings.byteSize(), Long.BYTES)
                        .copyFrom(spellings);
            }
            spellings.set(JAVA_LONG, offset, length);
            MemorySegment.copy(text, start, spellings, offset + HEAD, length);
            return offset;
        }

        void grow() {
            long[] old = rows;
            rows = new long[Math.multiplyExact(old.length, 2)];
            for (int row = 0; row < old.length; row += ROW) {
                if (old[row + COUNT] != 0) {
                    int free = firstRow(old[row + HASH]);
                    while (rows[free + COUNT] != 0) {
                        free = nextRow(free);
                    }
                    System.arraycopy(old, row, rows, free, ROW);
                }
            }
        }
    }

    /** A word of the table, ordered by falling count and then by its bytes. The first 8 of them mostly settle that. */
    record Total(long count, long first, MemorySegment spellings, long start, long length)
            implements Comparable<Total> {
        static final ValueLayout.OfLong IN_BYTE_ORDER = JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN);

        static Total of(long count, MemorySegment spellings, long offset) {
            long start = offset + HEAD;
            return new Total(
                    count, spellings.get(IN_BYTE_ORDER, start), spellings, start, spellings.get(JAVA_LONG, offset));
        }

        @Override
        public int compareTo(Total other) {
            if (count != other.count) {
                return count > other.count ? -1 : 1;
            }
            long own = first;
            long theirs = other.first;
            for (long at = Long.BYTES; own == theirs && at < length && at < other.length; at += Long.BYTES) {
                own = spellings.get(IN_BYTE_ORDER, start + at);
                theirs = other.spellings.get(IN_BYTE_ORDER, other.start + at);
            }
            return own == theirs ? Long.compare(length, other.length) : Long.compareUnsigned(own, theirs);
        }
    }

    /** Prints each word as the bytes that it was. */
    static void print(Total[] totals, int top, int rounds) throws IOException {
        long words = Stream.of(totals).mapToLong(Total::count).sum();
        String agreed = rounds > 1 ? "; " + rounds + " rounds agreed" : "";
        System.err.println(words + " words, " + totals.length + " distinct" + agreed);
        OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);
        byte[] piece = new byte[1 << 16];
        byte[] label = {};
        for (int i = 0; i < totals.length && (top == 0 || i < top); i++) {
            Total total = totals[i];
            if (i == 0 || total.count != totals[i - 1].count) {
                label = (total.count + " ").getBytes(UTF_8);
            }
            out.write(label);
            for (long at = 0; at < total.length; at += piece.length) {
                int length = (int) Math.min(piece.length, total.length - at);
                MemorySegment.copy(total.spellings, JAVA_BYTE, total.start + at, piece, 0, length);
                out.write(piece, 0, length);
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
