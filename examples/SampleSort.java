import dev.yonder.Blocks;
import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Locale;

/**
 * Sorts batches of random keys across the ranks. They pool a few samples, choose the keys at which one rank's share ends
 * and the next one's begins, send every key to its rank by {@code alltoallv}, and sort what arrives. Each batch is checked
 * for its order, and all together for keys that were lost or changed.
 *
 * <pre>./yonder run -n 4 examples/SampleSort.java [KEYS_PER_RANK [BATCHES]]</pre>
 */
public final class SampleSort {
    private static final int SAMPLES = 8;

    private final Communicator world;
    private final int[] keys;
    private final int[] owners;
    private final int[] outgoing;
    private final int[] samples = new int[SAMPLES];
    private final int[] pooled;
    /** Rank r gets the keys from {@code splitters[r]} up to the next splitter. */
    private final int[] splitters;

    private final int[] starts;
    private final long[] byteSizes;
    private final int[] digits = new int[256];
    private int[] share = new int[0];
    private int[] spare = new int[0];
    private long random;
    /** The squares of the keys made here, less those of the keys that ended here. Over all ranks it must be 0. */
    private long balance;

    public static void main(String[] args) {
        if (!String.join(" ", args).matches("([1-9]\\d{0,6}( [1-9]\\d{0,8})?)?")) {
            System.err.println("usage: SampleSort.java [KEYS_PER_RANK [BATCHES]], with 1 to 9999999 keys");
            System.exit(2);
        }
        int keys = args.length > 0 ? Integer.parseInt(args[0]) : 100_000;
        int batches = args.length > 1 ? Integer.parseInt(args[1]) : 10;
        try (Yonder yonder = Yonder.join()) {
            long start = System.nanoTime();
            Communicator world = yonder.world();
            SampleSort sorter = new SampleSort(world, keys);
            long sum = 0;
            for (int batch = 0; batch < batches; batch++) {
                sorter.makeKeys();
                sum += sorter.check(sorter.sort());
            }
            if (world.allreduce(sorter.balance, ReduceOp.SUM) != 0) {
                throw new IllegalStateException("the sorted keys are not the keys that were made");
            }
            long checksum = world.allreduce(sum, ReduceOp.SUM);
            double millis = (System.nanoTime() - start) / 1e6;
            if (world.rank() == 0) {
                System.out.printf(
                        Locale.ROOT,
                        "sorted %d batches of %d keys: checksum %016x in %.3f ms%n",
                        batches,
                        (long) keys * world.size(),
                        checksum,
                        millis);
            }
        }
    }

    SampleSort(Communicator world, int count) {
        this.world = world;
        keys = new int[count];
        owners = new int[count];
        outgoing = new int[count];
        pooled = new int[SAMPLES * world.size()];
        splitters = new int[world.size()];
        starts = new int[world.size()];
        byteSizes = new long[world.size()];
        random = world.rank() + 1L;
    }

    void makeKeys() {
        for (int i = 0; i < keys.length; i++) {
            random = random * 6364136223846793005L + 1442695040888963407L;
            keys[i] = (int) (random >>> 33);
            balance += (long) keys[i] * keys[i];
        }
    }

    /** Returns how many keys this rank's share has. */
    int sort() {
        for (int i = 0; i < SAMPLES; i++) {
            samples[i] = keys[i * keys.length / SAMPLES];
        }
        world.allgather(MemorySegment.ofArray(samples), MemorySegment.ofArray(pooled));
        chooseSplitters();
        groupByOwner();
        Blocks arrived = world.alltoallv(MemorySegment.ofArray(outgoing), byteSizes, (bytes, _) -> makeRoom(bytes));
        int count = (int) (arrived.all().byteSize() / Integer.BYTES);
        for (int shift = 0; shift < Integer.SIZE; shift += 16) {
            sortByDigit(share, spare, count, shift);
            sortByDigit(spare, share, count, shift + 8);
        }
        return count;
    }

    /** The samples are few, so an insertion sort will do. */
    private void chooseSplitters() {
        for (int i = 1; i < pooled.length; i++) {
            int sample = pooled[i];
            int at = i;
            for (; at > 0 && pooled[at - 1] > sample; at--) {
                pooled[at] = pooled[at - 1];
            }
            pooled[at] = sample;
        }
        for (int rank = 1; rank < splitters.length; rank++) {
            splitters[rank] = pooled[rank * SAMPLES];
        }
    }

    private void groupByOwner() {
        Arrays.fill(starts, 0);
        for (int i = 0; i < keys.length; i++) {
            owners[i] = ownerOf(keys[i]);
            starts[owners[i]]++;
        }
        for (int rank = 0; rank < starts.length; rank++) {
            byteSizes[rank] = (long) starts[rank] * Integer.BYTES;
        }
        countsToStarts(starts);
        for (int i = 0; i < keys.length; i++) {
            outgoing[starts[owners[i]]++] = keys[i];
        }
    }

    /** Counts the splitters that the key has reached, by sign bits, since a branch on a random key is slow. */
    private int ownerOf(int key) {
        int owner = 0;
        for (int rank = 1; rank < splitters.length; rank++) {
            owner += (splitters[rank] - 1 - key) >>> 31;
        }
        return owner;
    }

    private MemorySegment makeRoom(long bytes) {
        int count = Math.toIntExact(bytes / Integer.BYTES);
        if (count > share.length) {
            share = new int[count];
            spare = new int[count];
        }
        return MemorySegment.ofArray(share).asSlice(0, bytes);
    }

    /** One pass of a radix sort. */
    private void sortByDigit(int[] from, int[] to, int count, int shift) {
        Arrays.fill(digits, 0);
        for (int i = 0; i < count; i++) {
            digits[(from[i] >>> shift) & 255]++;
        }
        countsToStarts(digits);
        for (int i = 0; i < count; i++) {
            to[digits[(from[i] >>> shift) & 255]++] = from[i];
        }
    }

    private static void countsToStarts(int[] counts) {
        int start = 0;
        for (int i = 0; i < counts.length; i++) {
            int count = counts[i];
            counts[i] = start;
            start += count;
        }
    }

    /** Returns a sum that depends on the order of the keys. */
    long check(int count) {
        if (count > 0 && (ownerOf(share[0]) != world.rank() || ownerOf(share[count - 1]) != world.rank())) {
            throw new IllegalStateException("rank " + world.rank() + " has keys of another rank's share");
        }
        long sum = 0;
        for (int i = 0; i < count; i++) {
            if (i > 0 && share[i] < share[i - 1]) {
                throw new IllegalStateException(share[i] + " follows " + share[i - 1]);
            }
            balance -= (long) share[i] * share[i];
            sum += (i + 1L) * share[i];
        }
        return sum;
    }
}
