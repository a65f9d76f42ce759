package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.mailbox.Fragment;
import dev.yonder.core.mailbox.Mailbox;

/**
 * The steps that every collective starts with. They are the same for every call, so ranks whose calls differ still exchange steps, and all
 * find the mismatch. Small data travels in them.
 *
 * <p>In each round, a group of ranks exchanges its data with the next group, and the two become one: first single ranks, then
 * pairs, and so on. That is also the grouping of every reduction. Where the upper group is the smaller, the lower ranks that
 * have a partner pass its part on to those that have none.
 *
 * <p>It never blocks. {@link #advance()} runs with the progress lock held, and the rest on the thread that has the collective.
 */
final class Rounds {
    /** The most that travels in the rounds. */
    static final int SMALL_BYTES = 32 << 10;

    // A step's flags, which every member ends up knowing.
    private static final int CONFLICT = 1 << 3;
    private static final int RAISED = 1 << 4;

    /** The data that a group holds. */
    private enum Part {
        /** Its members' blocks, each at its rank's place. */
        BLOCKS,
        /** The root's bytes, if it has the root. */
        ROOTS,
        /** Its members' elements, combined. */
        COMBINED,
        /** The same, while each member also collects the groups below it. */
        COMBINED_AND_PREFIX
    }

    /** What this rank gives, and in the end the result. */
    Scratch data = new Scratch();

    /** The result of a scan, if {@link #hasPrefix}. */
    Scratch prefix = new Scratch();

    boolean hasPrefix;

    private final Steps steps;
    private final int rank;
    private final int size;
    private Scratch other = new Scratch();
    private Scratch spare = new Scratch();

    private Part part = Part.BLOCKS;
    private int bytes;
    private int root;
    private DataType type = DataType.BYTE;
    private ReduceOp op = ReduceOp.REPLACE;
    private int flags;

    /** The size of a full group in this round. */
    private int width;

    private boolean sent;
    private boolean received;

    /** How far away the next member is that this one passes the upper group's part to. */
    private int relay;

    Rounds(Steps steps, int rank, int size) {
        this.steps = steps;
        this.rank = rank;
        this.size = size;
    }

    void startBarrier(boolean raise) {
        start(Part.BLOCKS, 0);
        flags = raise ? RAISED : 0;
    }

    /** Gives all the blocks to all. The caller then puts its own at {@code rank * each}. */
    void startGather(int each) {
        data.reserve((long) each * size);
        start(Part.BLOCKS, each);
    }

    void startBroadcast(int length, int from) {
        data.reserve(length);
        root = from;
        start(Part.ROOTS, length);
    }

    void startReduction(int length, DataType elements, ReduceOp operation) {
        data.reserve(length);
        other.reserve(length);
        type = elements;
        op = operation;
        start(Part.COMBINED, length);
    }

    /** For an inclusive scan, the caller also puts its elements in the prefix. */
    void startScan(int length, DataType elements, ReduceOp operation, boolean inclusive) {
        startReduction(length, elements, operation);
        prefix.reserve(length);
        spare.reserve(length);
        part = Part.COMBINED_AND_PREFIX;
        hasPrefix = inclusive;
    }

    private void start(Part known, int length) {
        part = known;
        bytes = length;
        flags = 0;
        width = 1;
        sent = false;
        received = false;
    }

    boolean hasConflict() {
        return (flags & CONFLICT) != 0;
    }

    boolean isRaised() {
        return (flags & RAISED) != 0;
    }

    /** Goes as far as it can. After false, the {@link Steps} know what to wait for. */
    boolean advance() {
        for (; width < size; width *= 2) {
            int lower = rank & -(2 * width);
            if (lower + width < size && !exchange(lower, lower + width)) {
                return false;
            }
        }
        return true;
    }

    private boolean exchange(int lower, int upper) {
        int pairs = Math.min(width, size - upper);
        int index = rank & (width - 1);
        boolean below = rank < upper;
        if (!sent && index < pairs && !send(rank ^ width, data, below ? lower : upper)) {
            return false;
        }
        sent = true;
        Scratch theirs = part == Part.BLOCKS || part == Part.ROOTS ? data : other;
        if (!received) {
            int distance = index < pairs ? 0 : pairs * Integer.highestOneBit(index / pairs);
            if (!receive(distance == 0 ? rank ^ width : rank - distance, theirs, below ? upper : lower)) {
                return false;
            }
            received = true;
            relay = Math.max(pairs, 2 * distance);
        }
        for (; below && index + relay < width; relay *= 2) {
            if (!send(rank + relay, theirs, upper)) {
                return false;
            }
        }
        if (theirs == other && !hasConflict()) {
            combine(below);
        }
        sent = false;
        received = false;
        return true;
    }

    /** Returns where the part lies of the group that starts at a rank. */
    private int offsetOf(int first) {
        return part == Part.BLOCKS ? first * bytes : 0;
    }

    private int lengthOf(int first) {
        if (part == Part.BLOCKS) {
            return Math.min(width, size - first) * bytes;
        }
        return part != Part.ROOTS || (root & -width) == first ? bytes : 0;
    }

    private boolean send(int member, Scratch from, int group) {
        return steps.trySend(member, flags, from.words, offsetOf(group), hasConflict() ? 0 : lengthOf(group));
    }

    private boolean receive(int member, Scratch into, int group) {
        Mailbox mailbox = steps.mailboxOf(member);
        Fragment step = steps.tryReceive(member, mailbox);
        if (step == null) {
            return false;
        }
        flags |= step.kindAndFlags();
        if (!steps.matches(step, lengthOf(group))) {
            flags |= CONFLICT;
        } else if (!hasConflict()) {
            step.copyTo(into.words, offsetOf(group));
        }
        mailbox.drop(step);
        return true;
    }

    private void combine(boolean below) {
        if (below) {
            data.combine(other, type, op, bytes);
            return;
        }
        if (part == Part.COMBINED_AND_PREFIX) {
            extendPrefix();
        }
        Scratch own = data;
        other.combine(own, type, op, bytes);
        data = other;
        other = own;
    }

    private void extendPrefix() {
        Scratch longer = spare;
        System.arraycopy(other.words, 0, longer.words, 0, Math.ceilDiv(bytes, Long.BYTES));
        if (hasPrefix) {
            longer.combine(prefix, type, op, bytes);
        }
        spare = prefix;
        prefix = longer;
        hasPrefix = true;
    }
}
