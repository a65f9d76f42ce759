package dev.yonder.itests.windows;

import static dev.yonder.DataType.UINT8;
import static dev.yonder.ReduceOp.REPLACE;
import static dev.yonder.ReduceOp.SUM;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.harness.Bytes;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Draws the phases of a legal program from a seed, and runs them one operation after another on plain arrays.
 *
 * <p>In a phase, each slot of each rank's memory is used in one of three ways, so that the outcome does not depend on
 * timing: one origin does anything to it, all origins read it, or all apply one commutative accumulate.
 */
final class RandomProgram {
    private static final int[] SLOTS = {8, 24, 136, 1000, 9000, 70_000};
    static final int SIZE = IntStream.of(SLOTS).sum();

    private static final List<DataType> INTEGERS =
            Stream.of(DataType.values()).filter(Reference::isInteger).toList();
    private static final List<ReduceOp> COMMUTATIVE =
            List.of(SUM, ReduceOp.PRODUCT, ReduceOp.MAX, ReduceOp.MIN, ReduceOp.BITWISE_XOR);

    enum Kind {
        PUT,
        GET,
        ACCUMULATE,
        FETCH,
        ATOMIC,
        COMPARE_AND_SWAP;

        boolean isOrdered() {
            return this != PUT && this != GET;
        }
    }

    /**
     * @param flushFirst true if it conflicts with its origin's previous operation on the slot
     * @param old what the model held there before it
     * @param comparand for {@code COMPARE_AND_SWAP}
     */
    record Operation(
            int origin,
            int target,
            long offset,
            Kind kind,
            boolean flushFirst,
            boolean async,
            DataType type,
            ReduceOp op,
            MemorySegment operand,
            MemorySegment old,
            long comparand) {}

    private final SplittableRandom random;
    private final List<MemorySegment> memories;

    RandomProgram(long seed, int ranks) {
        random = new SplittableRandom(seed);
        memories = Stream.generate(() -> Bytes.zeros(SIZE)).limit(ranks).toList();
    }

    /** Returns what a rank's memory holds after the phases drawn so far. */
    MemorySegment memory(int rank) {
        return memories.get(rank);
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Returns the next phase's operations, with those of different slots interleaved. */
    List<Operation> nextPhase() {
        List<List<Operation>> slots = new ArrayList<>();
        for (int target = 0; target < memories.size(); target++) {
            int start = 0;
            for (int length : SLOTS) {
                slots.add(useSlot(target, start, length));
                start += length;
            }
        }
        List<Operation> phase = new ArrayList<>();
        while (!slots.isEmpty()) {
            int chosen = random.nextInt(slots.size());
            phase.add(slots.get(chosen).removeFirst());
            slots.removeIf(List::isEmpty);
        }
        return phase;
    }

    private List<Operation> useSlot(int target, int start, int length) {
        List<Operation> operations = new ArrayList<>();
        int use = random.nextInt(4);
        int owner = random.nextInt(memories.size());
        DataType commonType = oneOf(INTEGERS);
        ReduceOp commonOp = oneOf(COMMUTATIVE);
        for (int left = random.nextInt(1, 7); left > 0; left--) {
            int anyone = random.nextInt(memories.size());
            if (use == 0) {
                operations.add(draw(anyone, target, start, length, Kind.GET, false, UINT8, REPLACE));
            } else if (use == 1) {
                operations.add(draw(anyone, target, start, length, Kind.ACCUMULATE, false, commonType, commonOp));
            } else {
                Kind kind = oneOf(List.of(Kind.values()));
                boolean conflicts = !operations.isEmpty()
                        && !(kind.isOrdered() && operations.getLast().kind().isOrdered());
                DataType type = kind.isOrdered() ? oneOf(INTEGERS) : UINT8;
                ReduceOp op = kind.isOrdered() ? oneOf(List.of(ReduceOp.values())) : REPLACE;
                operations.add(draw(owner, target, start, length, kind, conflicts, type, op));
            }
        }
        return operations;
    }

    private Operation draw(
            int origin, int target, int start, int length, Kind kind, boolean flushFirst, DataType type, ReduceOp op) {
        int width = type.byteSize();
        int room = length / width;
        int count =
                switch (kind) {
                    case ATOMIC, COMPARE_AND_SWAP -> 1;
                    case ACCUMULATE, FETCH -> random.nextInt(Math.min(room, 1200) + 1);
                    case PUT, GET -> random.nextInt(room + 1);
                };
        long offset = start + (long) random.nextInt(room - count + 1) * width;
        MemorySegment place = memory(target).asSlice(offset, (long) count * width);
        MemorySegment old = Bytes.zeros(place.byteSize()).copyFrom(place);
        MemorySegment operand = Bytes.random(random.nextLong(), place.byteSize());
        long comparand = 0;
        switch (kind) {
            case GET -> {}
            case PUT -> place.copyFrom(operand);
            case ACCUMULATE, FETCH -> Reference.accumulate(place, operand, type, op);
            case ATOMIC -> Reference.accumulate(place, operand, type, SUM);
            case COMPARE_AND_SWAP -> {
                boolean matches = random.nextBoolean();
                comparand = Reference.read(old, 0, type) + (matches ? 0 : 1);
                place.copyFrom(matches ? operand : old);
            }
        }
        return new Operation(
                origin, target, offset, kind, flushFirst, random.nextBoolean(), type, op, operand, old, comparand);
    }
}
