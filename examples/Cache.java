import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/**
 * A key-value cache in the memory of all ranks, with no server: each rank reads and writes the others' slots itself. A
 * key has one slot, and evicts whatever was there. The program looks up squares and checks each hit.
 *
 * <pre>./yonder run -n 4 --job cache examples/Cache.java [SECONDS]</pre>
 */
public final class Cache implements AutoCloseable {
    /** A slot holds the key's length plus one (0 if it is empty), the value's length, the key and the value. */
    private static final int SLOT_BYTES = 256;

    private static final int HEADER_BYTES = 2 * Integer.BYTES;
    private static final int SLOTS_PER_RANK = 4096;

    private final Window slots;
    private final int ranks;

    /** Collective, as is {@link #close}. */
    Cache(Communicator world) {
        slots = Window.allocate(world, (long) SLOTS_PER_RANK * SLOT_BYTES);
        ranks = world.size();
    }

    void put(String key, String value) {
        byte[] keyBytes = key.getBytes(UTF_8);
        byte[] valueBytes = value.getBytes(UTF_8);
        if (keyBytes.length + valueBytes.length > SLOT_BYTES - HEADER_BYTES) {
            throw new IllegalArgumentException(
                    "the entry of '" + key + "' does not fit a slot of " + SLOT_BYTES + " bytes");
        }
        ByteBuffer slot = ByteBuffer.allocate(SLOT_BYTES);
        slot.putInt(keyBytes.length + 1).putInt(valueBytes.length).put(keyBytes).put(valueBytes);
        try (Epoch _ = slots.lock(LockType.EXCLUSIVE, ownerOf(key))) {
            slots.put(MemorySegment.ofArray(slot.array()), ownerOf(key), offsetOf(key));
        }
    }

    Optional<String> get(String key) {
        byte[] slot = new byte[SLOT_BYTES];
        try (Epoch _ = slots.lock(LockType.SHARED, ownerOf(key))) {
            slots.get(MemorySegment.ofArray(slot), ownerOf(key), offsetOf(key));
        } // The bytes are here once the epoch has ended.
        ByteBuffer header = ByteBuffer.wrap(slot);
        int keyLength = header.getInt() - 1;
        return keyLength >= 0 && new String(slot, HEADER_BYTES, keyLength, UTF_8).equals(key)
                ? Optional.of(new String(slot, HEADER_BYTES + keyLength, header.getInt(), UTF_8))
                : Optional.empty();
    }

    private int ownerOf(String key) {
        return Math.floorMod(key.hashCode(), ranks);
    }

    private long offsetOf(String key) {
        return (long) Math.floorMod(key.hashCode() / ranks, SLOTS_PER_RANK) * SLOT_BYTES;
    }

    @Override
    public void close() {
        slots.close();
    }

    public static void main(String[] args) {
        if (args.length > 1 || (args.length == 1 && !args[0].matches("\\d{1,9}"))) {
            System.err.println("usage: Cache.java [SECONDS], where SECONDS is a whole number; 60 by default");
            System.exit(2);
        }
        long runNs = TimeUnit.SECONDS.toNanos(args.length == 0 ? 60 : Long.parseLong(args[0]));
        try (Yonder yonder = Yonder.join();
                Cache cache = new Cache(yonder.world())) {
            SplittableRandom random = new SplittableRandom(yonder.world().rank());
            long lookups = 0;
            long hits = 0;
            for (long startNs = System.nanoTime(); lookups < 2000 || System.nanoTime() - startNs < runNs; lookups++) {
                long number = random.nextLong(1000);
                String key = number + "²";
                String square = Long.toString(number * number);
                Optional<String> cached = cache.get(key);
                if (cached.isEmpty()) {
                    cache.put(key, square);
                } else if (cached.get().equals(square)) {
                    hits++;
                } else {
                    throw new IllegalStateException(key + " is " + square + ", but the cache has " + cached.get());
                }
            }
            System.out.println("rank " + yonder.world().rank() + ": " + hits + " hits in " + lookups + " lookups");
        }
    }
}
