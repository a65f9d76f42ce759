package dev.yonder.core.collective;

import dev.yonder.core.Fault;
import dev.yonder.core.Port;
import dev.yonder.core.Target;
import dev.yonder.core.port.Ports;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.stream.IntStream;

/**
 * Spreads a {@link ContextError} to the members of its context. Each member keeps it in the context itself, and passes it on to
 * the members that its collectives talk to, so it arrives even if its first sender dies. Thread-safe.
 */
final class ContextErrors implements Port {
    /** How many errors of unknown contexts are kept. Most come after the context's end; a few just before its start. */
    private static final int MAX_UNCLAIMED = 4096;

    private final Contexts contexts;
    /** By context id, oldest first. The caller holds the progress lock. */
    private final SequencedMap<Long, ContextError> unclaimed = new LinkedHashMap<>();

    ContextErrors(Contexts contexts) {
        this.contexts = contexts;
    }

    @Override
    public void receive(Target source, long contextId, byte[] body) {
        ContextError error = ContextError.decode(body);
        LocalContext context = contexts.find(contextId);
        if (context != null) {
            spread(context, error);
        } else if (error.replaces(unclaimed.get(contextId))) {
            unclaimed.put(contextId, error);
            if (unclaimed.size() > MAX_UNCLAIMED) {
                unclaimed.pollFirstEntry();
            }
        }
    }

    /** Applies what has come for a context that this rank has only now made known. */
    void claim(LocalContext context) {
        contexts.engine.run(() -> {
            ContextError error = unclaimed.remove(context.id);
            Fault noQuorum = contexts.peers.noQuorum();
            if (noQuorum != null) {
                context.breakBy(new ContextError(0, noQuorum));
            } else if (error != null) {
                spread(context, error);
            }
        });
    }

    /** Breaks a context on this rank now, and on its other members soon. */
    void spread(LocalContext context, ContextError error) {
        contexts.engine.run(() -> {
            if (context.breakBy(error)) {
                IntStream.iterate(1, distance -> distance < context.size(), distance -> 2 * distance)
                        .flatMap(distance -> IntStream.of(distance, -distance))
                        .map(step -> liveMemberAt(context, step))
                        .filter(member -> member != context.rank())
                        .distinct()
                        .forEach(member -> tell(context.serialOf(member), context.id, error));
            }
        });
    }

    /** Returns the first live member from that many places away. */
    private static int liveMemberAt(LocalContext context, int step) {
        int member = Math.floorMod(context.rank() + step, context.size());
        while (context.hasFailed(member)) {
            member = Math.floorMod(member + Integer.signum(step), context.size());
        }
        return member;
    }

    /** Has one member of a context break it. */
    void tell(int serial, long contextId, ContextError error) {
        contexts.mesh.target(serial).sendUnordered(Ports.CONTEXT_ERROR, contextId, error.encode());
    }
}
