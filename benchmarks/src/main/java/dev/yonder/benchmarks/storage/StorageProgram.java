package dev.yonder.benchmarks.storage;

import static dev.yonder.benchmarks.Figures.median;
import static dev.yonder.benchmarks.storage.ReadCase.DEPTH;
import static dev.yonder.benchmarks.storage.ReadCase.STAMP_EVERY;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.sun.management.ThreadMXBean;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Events;
import dev.yonder.storage.FileOption;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.SplittableRandom;

/**
 * The one rank of {@code bench storage}. Its rounds and fio's alternate, so that both see the same disk. The arguments are an
 * empty file, its size in MiB, the number of rounds and a round's milliseconds. It prints {@link ReadResult}s.
 */
public final class StorageProgram {
    private static final int MIB = 1 << 20;
    private static final int WARM_UP_ROUNDS = 4;
    private static final Duration READ_TIMEOUT = Duration.ofMinutes(1);
    private static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    private final ReadCase timed;
    private final StorageFile file;
    private final StorageBuffer buffer;
    private final MemorySegment memory;
    private final Batch batch;
    private final Events events;
    private final Entries entries = Entries.create();
    private final SplittableRandom random = new SplittableRandom();
    private final long blocks;
    /** What each slot of the buffer is reading. */
    private final long[] offsets = new long[DEPTH];

    private long issued;

    private StorageProgram(ReadCase timed, StorageFile file, StorageBuffer buffer, Batch batch) {
        this.timed = timed;
        this.file = file;
        this.buffer = buffer;
        this.batch = batch;
        memory = buffer.memory();
        events = Events.create();
        blocks = file.byteSize() / timed.blockBytes();
    }

    public static void main(String[] args) throws InterruptedException {
        Path path = Path.of(args[0]);
        Set<String> complaints = new HashSet<>();
        try (Yonder yonder = Yonder.join()) {
            fill(yonder, path, Integer.parseInt(args[1]));
            for (ReadCase timed : ReadCase.ALL) {
                try (StorageFile file = StorageFile.open(yonder, path, timed.direct() ? FileOption.DIRECT : READ);
                        StorageBuffer buffer = StorageBuffer.allocate(yonder, (long) DEPTH * timed.blockBytes());
                        Batch batch = Batch.create(yonder, DEPTH)) {
                    new StorageProgram(timed, file, buffer, batch)
                            .measure(Integer.parseInt(args[2]), Long.parseLong(args[3]), complaints);
                }
            }
        } catch (IOException | YonderException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }

    private static void fill(Yonder yonder, Path path, int mebibytes) throws IOException {
        try (StorageFile file = StorageFile.open(yonder, path, WRITE, FileOption.DIRECT);
                StorageBuffer buffer = StorageBuffer.allocate(yonder, MIB)) {
            if (!file.isDirect()) {
                throw new IOException("the file system of " + path.getParent() + " has no direct I/O; use --dir");
            }
            SplittableRandom noise = new SplittableRandom(1);
            for (long start = 0; start < (long) mebibytes * MIB; start += MIB) {
                MemorySegment memory = buffer.memory();
                for (long at = 0; at < MIB; at += Long.BYTES) {
                    memory.set(JAVA_LONG, at, at % STAMP_EVERY == 0 ? start + at : noise.nextLong());
                }
                file.write(start, buffer, 0, MIB);
            }
            file.force();
        }
    }

    private void measure(int rounds, long millis, Set<String> complaints) throws IOException, InterruptedException {
        System.err.println("timing " + timed.name());
        for (long at = 0; !timed.direct() && at < file.byteSize(); at += buffer.byteSize()) {
            file.read(at, buffer, 0, buffer.byteSize());
        }
        long roundNs = Duration.ofMillis(millis).toNanos();
        for (int i = 0; i < WARM_UP_ROUNDS; i++) {
            readFor(roundNs / 2);
        }
        double[] rates = new double[rounds];
        double[] allocatedEach = new double[rounds];
        double[][] peerRates = new double[timed.engines().size()][rounds];
        for (int round = 0; round < rounds; round++) {
            // As fio's ramp does.
            readFor(roundNs / 4);
            long allocated = THREADS.getTotalThreadAllocatedBytes();
            long startNs = System.nanoTime();
            long reads = readFor(roundNs);
            rates[round] = reads * 1e9 / (System.nanoTime() - startNs);
            allocatedEach[round] = (double) (THREADS.getTotalThreadAllocatedBytes() - allocated) / reads;
            for (int engine = 0; engine < peerRates.length; engine++) {
                peerRates[engine][round] = peerRate(timed.engines().get(engine), millis, complaints);
            }
        }
        for (int engine = 0; engine < peerRates.length; engine++) {
            double[] peer = peerRates[engine];
            double[] ratios = new double[rounds];
            Arrays.setAll(ratios, round -> rates[round] / peer[round]);
            ReadResult result = new ReadResult(
                    timed.name(),
                    batch.backend().orElseThrow(),
                    timed.engines().get(engine),
                    median(rates),
                    median(peer),
                    median(ratios),
                    timed.target(),
                    median(allocatedEach));
            System.out.println(result.encode());
        }
    }

    private double peerRate(String engine, long millis, Set<String> complaints) throws InterruptedException {
        try {
            return Fio.measure(timed, engine, file.path(), millis);
        } catch (IOException e) {
            if (complaints.add(engine)) {
                System.err.println("no figure from fio's " + engine + " engine: " + e.getMessage());
            }
            return Double.NaN;
        }
    }

    /** Keeps the batch full for a time, and then empties it. Returns the reads done. */
    private long readFor(long nanos) throws IOException {
        long startNs = System.nanoTime();
        long issuedBefore = issued;
        entries.clear();
        for (int slot = 0; slot < DEPTH; slot++) {
            addRead(slot);
        }
        batch.submit(entries);
        while (System.nanoTime() - startNs < nanos) {
            reap(true);
        }
        while (batch.outstanding() > 0) {
            reap(false);
        }
        return issued - issuedBefore;
    }

    private void reap(boolean refill) throws IOException {
        if (batch.awaitEvents(1, timed.refill(), READ_TIMEOUT, events) == 0) {
            throw new IOException("no read ended within " + READ_TIMEOUT);
        }
        entries.clear();
        for (int i = 0; i < events.size(); i++) {
            int slot = (int) events.cookie(i);
            int lastStamp = timed.blockBytes() - STAMP_EVERY;
            if (events.status(i) != Status.COMPLETE
                    || events.bytes(i) != timed.blockBytes()
                    || memory.get(JAVA_LONG, (long) slot * timed.blockBytes() + lastStamp)
                            != offsets[slot] + lastStamp) {
                throw new IOException("the read at offset " + offsets[slot] + " gave wrong data: " + events.get(i));
            }
            if (refill) {
                addRead(slot);
            }
        }
        batch.submit(entries);
    }

    private void addRead(int slot) {
        offsets[slot] = (timed.random() ? random.nextLong(blocks) : issued % blocks) * timed.blockBytes();
        issued++;
        entries.read(file, offsets[slot], buffer, (long) slot * timed.blockBytes(), timed.blockBytes(), slot);
    }
}
