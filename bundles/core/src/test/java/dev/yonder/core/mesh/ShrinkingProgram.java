package dev.yonder.core.mesh;

import dev.yonder.core.Port;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongConsumer;

/**
 * One rank of a program that shrinks after each failure, and may regroup, for a {@link Simulation}. The real shrink blocks a thread, so this
 * sends its two last steps over the real streams, and makes the same calls on the failure detector. A team is a mask of ranks.
 */
final class ShrinkingProgram {
    private static final long PORT = Port.FIRST_FIXED;
    private static final long AGREES = 1L << 32;
    private static final long PROPOSES = 2L << 32;
    private static final long OBJECTS = 3L << 32;
    private static final int JOINED_SHIFT = 40;

    private final LocalMesh mesh;
    private final LongConsumer onGoingOn;

    /** The ranks from which each message has come. */
    private final Map<Long, Long> senders = new HashMap<>();

    private long team;
    private long wanted;
    private boolean agreed;
    private boolean proposes;

    /** {@code onGoingOn} is told of each team with which this rank has finished a shrink. */
    ShrinkingProgram(LocalMesh mesh, LongConsumer onGoingOn) {
        this.mesh = mesh;
        this.onGoingOn = onGoingOn;
        team = (1L << mesh.peers.size()) - 1;
        wanted = team;
        mesh.openPort(PORT, (source, message, _) -> receive(source.serial(), message));
        mesh.onFailure(failed -> mesh.engine.post(() -> shrinkWithout(failed)));
    }

    long team() {
        return team;
    }

    /** Says whether no shrink is under way. */
    boolean isSettled() {
        return wanted == team;
    }

    /** Takes the last step of a regroup, which is a shrink of the new world. */
    void confirm(long world) {
        team = 0;
        wanted = world;
        agreed = false;
        send(AGREES | wanted);
    }

    private long stamped(long message) {
        return message | (long) mesh.peers.size() << JOINED_SHIFT;
    }

    private void shrinkWithout(int failed) {
        wanted &= ~(1L << failed);
        agreed = false;
        send(AGREES | wanted);
    }

    private void send(long message) {
        ranks().stream().forEach(rank -> mesh.target(rank).sendUnordered(PORT, stamped(message), new byte[0]));
    }

    private BitSet ranks() {
        return BitSet.valueOf(new long[] {wanted});
    }

    private void receive(int source, long message) {
        senders.merge(message, 1L << source, (earlier, now) -> earlier | now);
        mesh.engine.post(this::advance);
    }

    private long sendersOf(long step) {
        return senders.getOrDefault(stamped(step | wanted), 0L);
    }

    private void advance() {
        if (wanted == team || mesh.peers.isOut()) {
            return;
        }
        if (!agreed && sendersOf(AGREES) == wanted) {
            agreed = true;
            proposes = mesh.detector.proposeVoters(ranks());
            send((proposes ? PROPOSES : OBJECTS) | wanted);
        } else if (agreed && (sendersOf(PROPOSES) | sendersOf(OBJECTS)) == wanted) {
            if (proposes) {
                mesh.detector.settleVoters(ranks(), sendersOf(OBJECTS) == 0);
            }
            team = wanted;
            onGoingOn.accept(team);
        }
    }
}
