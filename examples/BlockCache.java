import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.zip.CRC32C;

/**
 * A cache of blocks that never change, with a server and clients that start and end at any time. A hit is one get from the
 * server's memory, and runs none of its code. A miss calls a function there, which loads the block and evicts another.
 *
 * <pre>
 * ./yonder key pool.key
 * export YONDER_KEY_FILE=pool.key
 * ./yonder exec --job cache examples/BlockCache.java serve cache.handle
 * ./yonder exec examples/BlockCache.java client cache.handle [SECONDS]
 * </pre>
 */
public final class BlockCache {
    private static final int BLOCKS = 4096;
    private static final int BLOCK_BYTES = 4096;
    private static final int SLOTS = 1024;
    /** An entry is a block, its key, and the checksum of both. */
    private static final int KEY_AT = BLOCK_BYTES;

    private static final int CHECKSUM_AT = KEY_AT + Long.BYTES;
    private static final int ENTRY_BYTES = CHECKSUM_AT + Long.BYTES;
    /** Each slot starts on a cache line. */
    private static final int SLOT_BYTES = Math.ceilDiv(ENTRY_BYTES, 64) * 64;
    /** The tag of a miss, whose offset is the key. */
    private static final long LOAD = 1;

    private BlockCache() {}

    /** Serves until the registration is closed. The file gets the handle's bytes. */
    static Registration serve(Yonder yonder, Path file) throws IOException {
        Registration cache = Registration.allocate(yonder, (long) SLOTS * SLOT_BYTES);
        cache.onGet(LOAD, call -> call.offset() < BLOCKS ? insert(cache.memory(), call.offset()) : null);
        Path draft = Files.write(
                Path.of(file + "." + yonder.self().id()), cache.handle().toBytes());
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        return cache;
    }

    /** Takes no lock: an entry that is read half written, or that two loads mix, fails its checksum and is a miss. */
    private static MemorySegment insert(MemorySegment slots, long key) {
        byte[] bytes = new byte[ENTRY_BYTES];
        MemorySegment entry = MemorySegment.ofArray(bytes).copyFrom(load(key));
        entry.set(JAVA_LONG_UNALIGNED, KEY_AT, key);
        entry.set(JAVA_LONG_UNALIGNED, CHECKSUM_AT, checksum(bytes));
        slots.asSlice(slotOf(key)).copyFrom(entry);
        return entry.asSlice(0, BLOCK_BYTES);
    }

    /** Stands for a slow store. Each long of a block is its own offset in the store. */
    private static MemorySegment load(long key) {
        long[] words = new long[BLOCK_BYTES / Long.BYTES];
        for (int i = 0; i < words.length; i++) {
            words[i] = key * BLOCK_BYTES + (long) i * Long.BYTES;
        }
        return MemorySegment.ofArray(words);
    }

    private static long slotOf(long key) {
        return key % SLOTS * SLOT_BYTES;
    }

    private static long checksum(byte[] entry) {
        CRC32C crc = new CRC32C();
        crc.update(entry, 0, CHECKSUM_AT);
        return crc.getValue();
    }

    /** Reads blocks from whichever server the file names. For one thread at a time. */
    static final class Client {
        private static final int RETRY_MS = 100;
        private static final int MOST_RETRIES = 600;

        private final Yonder yonder;
        private final Path file;
        private final byte[] bytes = new byte[ENTRY_BYTES];
        private final MemorySegment entry = MemorySegment.ofArray(bytes);
        private final MemorySegment block = entry.asSlice(0, BLOCK_BYTES);
        private Handle server;
        private long hits;
        private long misses;
        private long absent;

        Client(Yonder yonder, Path file) throws IOException {
            this.yonder = yonder;
            this.file = file;
            server = Handle.fromBytes(yonder, Files.readAllBytes(file));
        }

        /** Returns the block, which the next call overwrites; or nothing if the store has none. Waits a minute for a lost server. */
        Optional<MemorySegment> read(long key) throws IOException, InterruptedException {
            for (int retries = 0; ; retries++) {
                try {
                    return hit(key) || miss(key) ? Optional.of(block) : Optional.empty();
                } catch (YonderException e) {
                    boolean isLost = e.code() == ErrorCode.PEER_FAILED || e.code() == ErrorCode.NOT_FOUND;
                    if (!isLost || retries == MOST_RETRIES) {
                        throw e;
                    }
                    Thread.sleep(RETRY_MS);
                    server = Handle.fromBytes(yonder, Files.readAllBytes(file));
                }
            }
        }

        private boolean hit(long key) {
            server.getAsync(entry, slotOf(key)).await();
            boolean isHit = entry.get(JAVA_LONG_UNALIGNED, KEY_AT) == key
                    && entry.get(JAVA_LONG_UNALIGNED, CHECKSUM_AT) == checksum(bytes);
            hits += isHit ? 1 : 0;
            return isHit;
        }

        private boolean miss(long key) {
            try {
                server.withTag(LOAD).getAsync(block, key).await();
                misses++;
                return true;
            } catch (YonderException e) {
                if (e.code() != ErrorCode.NOT_FOUND) {
                    throw e;
                }
                // A cache that has closed gives NOT_FOUND too, and then so does its memory.
                server.getAsync(entry, slotOf(key)).await();
                absent++;
                return false;
            }
        }

        long misses() {
            return misses;
        }

        String transport() {
            try {
                return server.peer().transport();
            } catch (YonderException _) {
                return "none";
            }
        }

        @Override
        public String toString() {
            return "%d hits, %d misses, %d absent; server %s over %s"
                    .formatted(hits, misses, absent, server.peer().id(), transport());
        }
    }

    /** Reads and checks random blocks, mostly low ones and a few that do not exist, and prints the totals each second. */
    private static void browse(Client client, long seconds) throws IOException, InterruptedException {
        SplittableRandom random = new SplittableRandom(ProcessHandle.current().pid());
        for (long second = 0; second < seconds; second++) {
            for (long startNs = System.nanoTime(); System.nanoTime() - startNs < TimeUnit.SECONDS.toNanos(1); ) {
                long key = (long) (Math.pow(random.nextDouble(), 8) * BLOCKS * 1.1);
                Optional<MemorySegment> block = client.read(key);
                if (block.isPresent() != (key < BLOCKS)
                        || (block.isPresent() && block.get().mismatch(load(key)) >= 0)) {
                    throw new IllegalStateException("the cache gave the wrong answer for block " + key);
                }
            }
            System.out.println(client);
        }
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        boolean serves = args.length == 2 && args[0].equals("serve");
        boolean reads =
                (args.length == 2 || (args.length == 3 && args[2].matches("\\d{1,9}"))) && args[0].equals("client");
        if (!serves && !reads) {
            System.err.println("usage: BlockCache.java serve FILE, or BlockCache.java client FILE [SECONDS]");
            System.exit(2);
        }
        Path file = Path.of(args[1]);
        if (reads && !Files.exists(file)) {
            System.err.println("there is no " + file + "; start a server first");
            System.exit(1);
        }
        try (Yonder yonder = Yonder.join()) {
            if (serves) {
                try (Registration _ = serve(yonder, file)) {
                    System.out.println("serving as " + yonder.self().id());
                    Thread.sleep(Long.MAX_VALUE);
                }
            } else {
                browse(new Client(yonder, file), args.length == 3 ? Long.parseLong(args[2]) : Long.MAX_VALUE);
            }
        }
    }
}
