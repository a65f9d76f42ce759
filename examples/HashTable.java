import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/**
 * A hash table of accounts, spread over the ranks. Every rank pays random amounts into random accounts: it locks the
 * account's rank, probes for the record, and writes it back. At the end the table must hold every payment.
 *
 * <pre>./yonder run -n 4 examples/HashTable.java [ACCOUNTS [PAYMENTS_PER_RANK]]</pre>
 */
public final class HashTable {
    // A record is three longs. An account's number is positive, so 0 marks a free slot.
    private static final int ACCOUNT = 0;
    private static final int PAYMENTS = 1;
    private static final int TOTAL = 2;
    private static final int FIELDS = 3;
    private static final long RECORD_BYTES = FIELDS * Long.BYTES;

    private final Window window;
    private final int ranks;
    private final int slots;
    private final long[] record = new long[FIELDS];
    private final MemorySegment buffer = MemorySegment.ofArray(record);

    public static void main(String[] args) {
        if (!String.join(" ", args).matches("([1-9]\\d{0,6}( [1-9]\\d{0,8})?)?")) {
            System.err.println("usage: HashTable.java [ACCOUNTS [PAYMENTS_PER_RANK]], with 1 to 9999999 accounts");
            System.exit(2);
        }
        int accounts = args.length > 0 ? Integer.parseInt(args[0]) : 10_000;
        int payments = args.length > 1 ? Integer.parseInt(args[1]) : 10_000;
        try (Yonder yonder = Yonder.join()) {
            long start = System.nanoTime();
            Communicator world = yonder.world();
            int slots = 2 * Math.ceilDiv(accounts, world.size());
            long checksum;
            try (Window window = Window.allocate(world, slots * RECORD_BYTES)) {
                HashTable table = new HashTable(window, world.size(), slots);
                long paid = table.payAtRandom(world.rank() + 1L, accounts, payments);
                world.barrier();
                checksum = table.check(world, paid);
            }
            double millis = (System.nanoTime() - start) / 1e6;
            if (world.rank() == 0) {
                System.out.printf(
                        Locale.ROOT,
                        "the table holds all %d payments: checksum %016x in %.3f ms%n",
                        (long) payments * world.size(),
                        checksum,
                        millis);
            }
        }
    }

    HashTable(Window window, int ranks, int slots) {
        this.window = window;
        this.ranks = ranks;
        this.slots = slots;
    }

    /** Returns the sum of the payments, each weighted by its account's hash. */
    long payAtRandom(long seed, int accounts, int payments) {
        long random = seed;
        long paid = 0;
        for (int i = 0; i < payments; i++) {
            random = random * 6364136223846793005L + 1442695040888963407L;
            int account = 1 + (int) (random >>> 33) % accounts;
            long amount = (random >>> 20) & 1023;
            pay(account, amount);
            paid += hash(account) * (amount + 1);
        }
        return paid;
    }

    void pay(int account, long amount) {
        int owner = account % ranks;
        try (Epoch _ = window.lock(LockType.EXCLUSIVE, owner)) {
            int slot = (int) (hash(account) >>> 33) % slots;
            while (true) {
                window.get(buffer, owner, slot * RECORD_BYTES);
                window.flush(owner);
                if (record[ACCOUNT] == account || record[ACCOUNT] == 0) {
                    break;
                }
                slot = (slot + 1) % slots;
            }
            record[ACCOUNT] = account;
            record[PAYMENTS]++;
            record[TOTAL] += amount;
            window.put(buffer, owner, slot * RECORD_BYTES);
        }
    }

    /** Returns a checksum of all ranks' records, whichever slots they are in. */
    long check(Communicator world, long paid) {
        long[] own;
        try (Epoch _ = window.lock(LockType.SHARED, world.rank())) {
            own = window.memory().toArray(JAVA_LONG);
        }
        long held = 0;
        long sum = 0;
        for (int at = 0; at < own.length; at += FIELDS) {
            held += hash(own[at + ACCOUNT]) * (own[at + TOTAL] + own[at + PAYMENTS]);
            sum += hash(hash(hash(own[at + ACCOUNT]) + own[at + PAYMENTS]) + own[at + TOTAL]);
        }
        if (world.allreduce(paid - held, ReduceOp.SUM) != 0) {
            throw new IllegalStateException("the table does not hold the payments that were made");
        }
        return world.allreduce(sum, ReduceOp.SUM);
    }

    private static long hash(long value) {
        long mixed = value * 0x9E3779B97F4A7C15L;
        return (mixed ^ (mixed >>> 32)) * 0x9E3779B97F4A7C15L;
    }
}
