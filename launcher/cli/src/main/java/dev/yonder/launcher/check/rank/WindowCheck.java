package dev.yonder.launcher.check.rank;

import static dev.yonder.launcher.check.rank.CheckFailure.requireEqual;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.launcher.check.rank.Sample.Piece;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/**
 * Collective, in an epoch on all ranks: two ranks operate on each other's part at once. The owner fills and compares its
 * part by plain access, so a fault in puts cannot hide one in gets.
 */
final class WindowCheck {
    static final int ATOMIC_BYTES = 2 * Long.BYTES;

    private static final int ADDS = 100;
    /** Its bytes differ, so that a wrong byte order shows. */
    private static final long OPERAND = 0x0001_0203_0405_0607L;

    private final Window window;
    private final String name;
    private final Communicator world;
    private final int peer;
    private long lastSeed;

    WindowCheck(Window window, String name) {
        this.window = window;
        this.name = name;
        world = window.communicator();
        peer = 1 - world.rank();
    }

    /** Takes a buffer of Yonder's own memory. It and each part have the sample's size. */
    void run(Sample sample, MemorySegment own) {
        transfer(sample, own, "one at a time", true);
        transfer(sample, own, "all in flight", false);
        transfer(sample, sample.noise(0), "with heap buffers", false);
        accumulate(sample, own);
        atomics();
    }

    private void transfer(Sample sample, MemorySegment buffer, String how, boolean flushEach) {
        Say.STEP.print("puts on " + name + ", " + how);
        long local = nextSeed();
        long remote = nextSeed();
        fill(sample, buffer, local, remote);
        forEach(sample, flushEach, piece -> window.put(piece.of(buffer), peer, piece.offset()));
        verify(sample, "the target", window.memory(), sample.noise(local + peer, remote + world.rank()));

        Say.STEP.print("gets on " + name + ", " + how);
        local = nextSeed();
        remote = nextSeed();
        fill(sample, buffer, local, remote);
        forEach(sample, flushEach, piece -> window.get(piece.of(buffer), peer, piece.offset()));
        verify(sample, "the destination", buffer, sample.noise(remote + peer, local + world.rank()));
    }

    private void accumulate(Sample sample, MemorySegment buffer) {
        Say.STEP.print("accumulates on " + name);
        long local = nextSeed();
        long remote = nextSeed();
        fill(sample, buffer, local, remote);
        forEach(
                sample,
                false,
                piece -> window.accumulate(piece.of(buffer), DataType.UINT8, ReduceOp.SUM, peer, piece.offset()));
        byte[] sums = sample.noise(remote + world.rank()).toArray(JAVA_BYTE);
        byte[] operands = sample.noise(local + peer).toArray(JAVA_BYTE);
        for (Piece piece : sample.pieces) {
            for (int at = piece.offset(); at < piece.offset() + piece.length(); at++) {
                sums[at] += operands[at];
            }
        }
        verify(sample, "the target", window.memory(), MemorySegment.ofArray(sums));
    }

    /** Both ranks add to one counter in each part, and each swaps a word of its peer's. */
    void atomics() {
        Say.STEP.print("atomics on " + name);
        window.memory().asSlice(0, ATOMIC_BYTES).fill((byte) 0);
        meet();
        long fetched = 0;
        for (int i = 0; i < ADDS; i++) {
            fetched += window.fetchAndAdd(0, 0, OPERAND) + window.fetchAndAdd(1, 0, OPERAND);
        }
        requireEqual("the old value of a swap", window.compareAndSwap(peer, Long.BYTES, 0, OPERAND), 0);
        requireEqual("the old value of a refused swap", window.compareAndSwap(peer, Long.BYTES, 0, 1), OPERAND);
        window.flushAll();
        meet();
        // Each of the two counters gave out every multiple below its end once.
        long adds = 2L * ADDS;
        requireEqual(
                "the sum of the fetched values", world.allreduce(fetched, ReduceOp.SUM), adds * (adds - 1) * OPERAND);
        requireEqual("the counter", window.memory().get(JAVA_LONG, 0), adds * OPERAND);
        requireEqual("the swapped word", window.memory().get(JAVA_LONG, Long.BYTES), OPERAND);
        meet();
    }

    /** Returns a new seed for rank 0. The one after it is rank 1's. */
    private long nextSeed() {
        lastSeed += 2;
        return lastSeed;
    }

    private void fill(Sample sample, MemorySegment buffer, long local, long remote) {
        buffer.copyFrom(sample.noise(local + world.rank()));
        window.memory().copyFrom(sample.noise(remote + world.rank()));
        meet();
    }

    /** Returns once both ranks' operations are complete. */
    private void forEach(Sample sample, boolean flushEach, Consumer<Piece> operation) {
        for (Piece piece : sample.pieces) {
            operation.accept(piece);
            if (flushEach) {
                window.flush(peer);
            }
        }
        window.flush(peer);
        meet();
    }

    /** The ranks then meet, so that the step which the report names is the one that failed. */
    private void verify(Sample sample, String what, MemorySegment actual, MemorySegment expected) {
        sample.verify(what, actual, expected);
        meet();
    }

    private void meet() {
        window.sync();
        world.barrier();
        window.sync();
    }
}
