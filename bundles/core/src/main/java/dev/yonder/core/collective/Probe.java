package dev.yonder.core.collective;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The message of {@link DeadlockProbes}: the waits that it has passed, starting with the one that sent it.
 *
 * <pre>
 * 0 reach   1 for each wait:   0 its id   8 its world rank   12 its context   20 that context's sequence   28 its purpose
 * </pre>
 */
@SuppressWarnings("EnumOrdinal") // The wire version covers the ordinals.
record Probe(Reach reach, List<Hop> path) {
    private static final int HOP_BYTES = 3 * Long.BYTES + Integer.BYTES + 1;

    /** Whose waits it may follow on a rank, where the thread that last used the context is not waiting. */
    enum Reach {
        /** Nobody's, unless that thread has ended and another is closing. */
        USERS,
        /** Any thread's, on the first rank or where that thread has ended. */
        LIKELY_THREADS,
        ALL_THREADS
    }

    record Hop(long waitId, int worldRank, long contextId, long sequence, Purpose purpose) {}

    static Probe decode(byte[] body) {
        ByteBuffer from = ByteBuffer.wrap(body);
        Reach reach = Reach.values()[from.get()];
        List<Hop> path = new ArrayList<>();
        while (from.hasRemaining()) {
            path.add(new Hop(
                    from.getLong(), from.getInt(), from.getLong(), from.getLong(), Purpose.values()[from.get()]));
        }
        return new Probe(reach, path);
    }

    byte[] encode() {
        ByteBuffer to = ByteBuffer.allocate(1 + path.size() * HOP_BYTES).put((byte) reach.ordinal());
        for (Hop hop : path) {
            to.putLong(hop.waitId).putInt(hop.worldRank).putLong(hop.contextId).putLong(hop.sequence);
            to.put((byte) hop.purpose.ordinal());
        }
        return to.array();
    }

    Probe through(Hop next) {
        return new Probe(reach, Stream.concat(path.stream(), Stream.of(next)).toList());
    }
}
