package dev.yonder.benchmarks;

import static dev.yonder.DataType.INT64;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.AtomicOp;
import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;

/**
 * One rank's traffic, built so that an operation that is lost, repeated or reordered shows. One thread at a time uses it.
 *
 * <p>The data window has an area for each origin, which keeps a model of it, and then a vector that all origins add to:
 *
 * <pre>
 * area:  counter | CHAIN_LONGS changed by accumulates that do not commute | BLOCKS of BLOCK_BYTES for puts
 * </pre>
 *
 * The locked window is one long, raised by a get and a put under an exclusive lock.
 */
final class CheckedLoad {
    private static final int CHAIN_LONGS = 512;
    private static final int CHAIN_OFFSET = Long.BYTES;
    private static final int BLOCKS = 4;
    private static final int BLOCK_BYTES = 64 << 10;
    private static final int BLOCKS_OFFSET = CHAIN_OFFSET + CHAIN_LONGS * Long.BYTES;
    private static final int AREA_BYTES = BLOCKS_OFFSET + BLOCKS * BLOCK_BYTES;
    private static final int SHARED_LONGS = 1024;
    private static final int ATOMICS = 16;
    private static final List<ReduceOp> CHAIN = List.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.BITWISE_XOR);

    /** Puts, accumulates, atomics, and the gets and the put that check them. */
    static final int OPERATIONS_PER_STEP = BLOCKS + CHAIN.size() + 1 + ATOMICS + 1 + 3;

    private final Window data;
    private final Window locked;
    private final Communicator world;
    private final SplittableRandom random;
    private final long areaOffset;
    private final List<MemorySegment> models = new ArrayList<>();
    private final long[] stepsTo;
    private final MemorySegment found;
    private final MemorySegment operands;
    private final MemorySegment ones;
    private final MemorySegment lockedValue;

    /** The caller keeps an epoch open on all of {@code data}, and none on {@code locked}. */
    CheckedLoad(Window data, Window locked, Arena arena, long seed) {
        this.data = data;
        this.locked = locked;
        world = data.communicator();
        random = new SplittableRandom(seed + world.rank());
        areaOffset = (long) world.rank() * AREA_BYTES;
        stepsTo = new long[world.size()];
        for (int target = 0; target < world.size(); target++) {
            // Yonder's own memory and the heap take different ways to the wire.
            models.add(
                    target % 2 == 0
                            ? arena.allocate(AREA_BYTES, Long.BYTES)
                            : MemorySegment.ofArray(new long[AREA_BYTES / Long.BYTES]));
        }
        found = arena.allocate(AREA_BYTES, Long.BYTES);
        operands = arena.allocate(JAVA_LONG, (long) CHAIN.size() * CHAIN_LONGS);
        ones = arena.allocateFrom(
                JAVA_LONG, LongStream.generate(() -> 1).limit(SHARED_LONGS).toArray());
        lockedValue = arena.allocate(JAVA_LONG);
    }

    static long dataBytes(int ranks) {
        return (long) ranks * AREA_BYTES + SHARED_LONGS * Long.BYTES;
    }

    /** Sends one burst to a random rank while it holds that rank's lock, reads the area back, and throws if it is wrong. */
    void step() {
        int target = random.nextInt(world.size());
        MemorySegment model = models.get(target);
        try (Epoch _ = locked.lock(LockType.EXCLUSIVE, target)) {
            locked.getAsync(lockedValue, target, 0).await();
            putBlocks(target, model);
            accumulateChain(target, model);
            data.accumulate(ones, INT64, ReduceOp.SUM, target, (long) world.size() * AREA_BYTES);
            raiseCounter(target, model);
            data.flush(target);
            lockedValue.set(JAVA_LONG, 0, lockedValue.get(JAVA_LONG, 0) + 1);
            locked.put(lockedValue, target, 0);
        }
        stepsTo[target]++;
        data.getAsync(found, target, areaOffset).await();
        long wrong = found.mismatch(model);
        if (wrong >= 0) {
            String part = wrong < CHAIN_OFFSET ? "an atomic" : wrong < BLOCKS_OFFSET ? "an accumulate" : "a put";
            throw new IllegalStateException(part + " to rank " + target + " was lost, repeated or reordered: byte "
                    + wrong + " of the area is wrong after step " + stepsTo[target]);
        }
    }

    /** Each put has a length from 8 bytes to a whole block, small ones as often as large. */
    private void putBlocks(int target, MemorySegment model) {
        for (int block = 0; block < BLOCKS; block++) {
            int longs = 1 + random.nextInt((BLOCK_BYTES / Long.BYTES) >> random.nextInt(13));
            long skipped = random.nextInt(BLOCK_BYTES / Long.BYTES - longs + 1);
            long offset = BLOCKS_OFFSET + (long) block * BLOCK_BYTES + skipped * Long.BYTES;
            MemorySegment source = model.asSlice(offset, (long) longs * Long.BYTES);
            for (int i = 0; i < longs; i++) {
                source.setAtIndex(JAVA_LONG, i, random.nextLong());
            }
            data.put(source, target, areaOffset + offset);
        }
    }

    /** The operands are odd, so that a product forgets nothing. */
    private void accumulateChain(int target, MemorySegment model) {
        MemorySegment chain = model.asSlice(CHAIN_OFFSET, CHAIN_LONGS * Long.BYTES);
        for (int link = 0; link < CHAIN.size(); link++) {
            MemorySegment source = operands.asSlice(link * chain.byteSize(), chain.byteSize());
            ReduceOp op = CHAIN.get(link);
            for (int i = 0; i < CHAIN_LONGS; i++) {
                long operand = random.nextLong() | 1;
                long old = chain.getAtIndex(JAVA_LONG, i);
                source.setAtIndex(JAVA_LONG, i, operand);
                chain.setAtIndex(
                        JAVA_LONG,
                        i,
                        switch (op) {
                            case SUM -> old + operand;
                            case PRODUCT -> old * operand;
                            default -> old ^ operand;
                        });
            }
            data.accumulate(source, INT64, op, target, areaOffset + CHAIN_OFFSET);
        }
    }

    /** All the atomics are in flight at once, and must give back consecutive values. */
    private void raiseCounter(int target, MemorySegment model) {
        long first = model.get(JAVA_LONG, 0);
        List<Request<Long>> requests = new ArrayList<>();
        for (int i = 0; i < ATOMICS; i++) {
            requests.add(data.fetchIntegerAsync(AtomicOp.ADD, INT64, target, areaOffset, 1));
        }
        requests.add(data.compareAndSwapIntegerAsync(INT64, target, areaOffset, first + ATOMICS, first + ATOMICS + 1));
        for (int i = 0; i < requests.size(); i++) {
            require("an atomic on rank " + target, requests.get(i).await(), first + i);
        }
        model.set(JAVA_LONG, 0, first + requests.size());
    }

    long steps() {
        return LongStream.of(stepsTo).sum();
    }

    /** Collective: each rank checks its own memory, by plain loads, against what the origins say that they sent. */
    void checkTotals() {
        long[] checksums = {};
        long steps = 0;
        for (int target = 0; target < world.size(); target++) {
            long[] sent = world.allgather(checksum(models.get(target)));
            long total = world.allreduce(stepsTo[target], ReduceOp.SUM);
            if (target == world.rank()) {
                checksums = sent;
                steps = total;
            }
        }
        data.sync();
        locked.sync();
        for (int origin = 0; origin < world.size(); origin++) {
            MemorySegment area = data.memory().asSlice((long) origin * AREA_BYTES, AREA_BYTES);
            require("the checksum of rank " + origin + "'s area", checksum(area), checksums[origin]);
        }
        for (long sum : data.memory().asSlice((long) world.size() * AREA_BYTES).toArray(JAVA_LONG)) {
            require("the sum of all ranks' accumulates", sum, steps);
        }
        require("the count kept under the lock", locked.memory().get(JAVA_LONG, 0), steps);
    }

    private static long checksum(MemorySegment bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes.toArray(JAVA_BYTE));
        return crc.getValue();
    }

    static void require(String what, long actual, long expected) {
        if (actual != expected) {
            throw new IllegalStateException(what + " is " + actual + " in place of " + expected
                    + ": something was lost, repeated or reordered");
        }
    }
}
