package dev.yonder.core.collective;

import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.Port;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/**
 * Finds the mismatch that no message shows: an exception has unwound one rank into closing a window, while the others wait
 * for it in another window or communicator.
 *
 * <p>A close that has waited a while sends a probe to the rank that it waits for. If the thread that uses that context
 * there is itself waiting, the probe goes on to whom it waits for. A probe that comes home twice by the same waits has
 * found a cycle, and every context on it is broken.
 */
final class DeadlockProbes implements Port {
    private static final int HOP_BYTES = 3 * Long.BYTES;

    private final Contexts contexts;
    private final Set<Wait> waits = ConcurrentHashMap.newKeySet();

    DeadlockProbes(Contexts contexts) {
        this.contexts = contexts;
    }

    /** One thread's wait for one peer. */
    final class Wait implements AutoCloseable {
        private final Thread thread = Thread.currentThread();
        private final Context context;
        private final int peer;
        private final BooleanSupplier over;
        private final boolean closing;
        private long id;
        /** Under the role. */
        private byte[] lastCycle = Messenger.empty();

        private Wait(Context context, int peer, BooleanSupplier over, boolean closing) {
            this.context = context;
            this.peer = peer;
            this.over = over;
            this.closing = closing;
        }

        /** Says that the wait has lasted another while. */
        void prolong() {
            if (id == 0) {
                id = contexts.roster.newId();
                waits.add(this);
            }
            if (closing) {
                forward(Messenger.empty());
            }
        }

        /** A probe is the waits that it has passed: for each, its id, context and sequence. */
        private void forward(byte[] path) {
            contexts.messenger.note(
                    peer,
                    Port.PROBE,
                    context.id,
                    ByteBuffer.allocate(path.length + HOP_BYTES)
                            .put(path)
                            .putLong(id)
                            .putLong(context.id)
                            .putLong(context.sequence)
                            .array());
        }

        @Override
        public void close() {
            if (id != 0) {
                waits.remove(this);
            }
        }
    }

    Wait newWait(Context context, int peer, BooleanSupplier over, boolean closing) {
        return new Wait(context, peer, over, closing);
    }

    @Override
    public void receive(int source, long contextId, byte[] path) {
        Context context = contexts.find(contextId);
        Thread user = context == null ? null : context.user.get();
        // A context that no live thread uses would have been used by the one that is closing.
        Wait wait = waits.stream()
                .filter(candidate -> (user != null && user.isAlive()) ? candidate.thread == user : candidate.closing)
                .findAny()
                .orElse(null);
        if (wait == null || wait.over.getAsBoolean()) {
            return;
        }
        ByteBuffer hops = ByteBuffer.wrap(path);
        if (hops.getLong(0) == wait.id) {
            if (Arrays.equals(path, wait.lastCycle)) {
                breakCycle(hops, source);
            }
            wait.lastCycle = path;
        } else if (IntStream.range(0, path.length / HOP_BYTES)
                .noneMatch(hop -> hops.getLong(hop * HOP_BYTES) == wait.id)) {
            wait.forward(path);
        }
    }

    private void breakCycle(ByteBuffer hops, int source) {
        String why = "rank %d is closing a window, while rank %d waits for it in another call"
                .formatted(contexts.roster.rank(), source);
        for (int at = 0; at < hops.limit(); at += HOP_BYTES) {
            contexts.breakFrom(hops.getLong(at + Long.BYTES), hops.getLong(at + 2 * Long.BYTES), why);
        }
    }
}
