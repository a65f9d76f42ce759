package dev.yonder.core.collective;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The message of {@link DeadlockProbes}.
 *
 * <pre>
 * 0 failed   4 likely   5 the waits
 * a wait:   0 its id   8 its world rank   12 its context   20 that context's sequence   28 its kind
 * </pre>
 *
 * @param failed the world rank whose failure has led to the first wait, or -1
 * @param likely whether each wait so far is the one that most likely holds up its rank, and may be due to that failure
 * @param path the waits that it has passed, starting with the one that sent it
 */
record Probe(int failed, boolean likely, List<Hop> path) {
    private static final int HEAD_BYTES = Integer.BYTES + 1;
    private static final int HOP_BYTES = 3 * Long.BYTES + Integer.BYTES + 1;

    record Hop(long waitId, int worldRank, long contextId, long sequence, WaitKind waitKind) {}

    static Probe decode(byte[] body) {
        ByteBuffer from = ByteBuffer.wrap(body);
        Probe probe = new Probe(from.getInt(), from.get() != 0, new ArrayList<>());
        while (from.hasRemaining()) {
            probe.path.add(new Hop(
                    from.getLong(),
                    from.getInt(),
                    from.getLong(),
                    from.getLong(),
                    WaitKind.BY_CODE.get(from.get(), "kind of wait")));
        }
        return probe;
    }

    byte[] encode() {
        ByteBuffer to = ByteBuffer.allocate(HEAD_BYTES + path.size() * HOP_BYTES);
        to.putInt(failed).put((byte) (likely ? 1 : 0));
        for (Hop hop : path) {
            to.putLong(hop.waitId).putInt(hop.worldRank).putLong(hop.contextId).putLong(hop.sequence);
            to.put((byte) hop.waitKind.code);
        }
        return to.array();
    }

    Probe through(Hop next) {
        return new Probe(
                failed, likely, Stream.concat(path.stream(), Stream.of(next)).toList());
    }

    Probe unlikely() {
        return new Probe(failed, false, path);
    }
}
