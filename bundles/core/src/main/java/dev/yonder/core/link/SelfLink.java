package dev.yonder.core.link;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Connects an endpoint to itself, and has the accepting end echo some bytes. That tests the transport. It also loads a
 * fresh bundle's classes, which would otherwise happen while every operation waits for the progress lock. The caller does not
 * hold that lock, and nothing else uses the endpoint yet.
 */
final class SelfLink {
    private static final int BYTES = 1024;
    private static final int QUICK_STEPS = 16;
    /** A millisecond apart. Steps are counted and not time, so that a slow or paused machine fails no transport. */
    private static final int MAX_STEPS = 2000;

    private final Arena arena = Arena.ofAuto();
    private final MemorySegment original = arena.allocate(JAVA_INT, BYTES / Integer.BYTES);
    private final MemorySegment relayed = arena.allocate(BYTES);
    private final MemorySegment echo = arena.allocate(BYTES);
    private final Endpoint endpoint;
    private @Nullable Link accepted;
    private long sent;
    private long arrived;
    private long sentBack;
    private long returned;

    SelfLink(Endpoint endpoint) {
        this.endpoint = endpoint;
        for (int i = 0; i < BYTES / Integer.BYTES; i++) {
            original.setAtIndex(JAVA_INT, i, ~i);
        }
    }

    /**
     * Returns if the bytes came back unchanged. Whatever the transport throws passes through.
     *
     * @param wait whether to wait for a transport that needs time
     */
    void test(boolean wait) throws IOException {
        int steps = wait ? MAX_STEPS : QUICK_STEPS;
        try (Link dialled = endpoint.connect(endpoint.address())) {
            for (int step = 0; step < steps && returned < BYTES; step++) {
                if (step >= QUICK_STEPS) {
                    LockSupport.parkNanos(1_000_000);
                }
                advance(dialled);
            }
        } finally {
            if (accepted != null) {
                accepted.close();
            }
        }
        if (returned != BYTES) {
            throw new IOException(
                    accepted == null ? "the connection never came in" : returned + " of " + BYTES + " bytes came back");
        }
        if (echo.mismatch(original) >= 0) {
            throw new IOException("the bytes were changed on their way");
        }
    }

    private void advance(Link dialled) throws IOException {
        // The first byte stands for the proof of the key.
        long toSend = (arrived == 0 ? 1 : BYTES) - sent;
        if (toSend > 0) {
            sent += dialled.write(original, sent, toSend, false);
        }
        boolean _ = endpoint.arm();
        endpoint.disarm();
        endpoint.poll(true);
        if (accepted == null) {
            accepted = endpoint.accept();
        }
        if (accepted != null && arrived < BYTES) {
            boolean first = arrived == 0;
            arrived += accepted.read(relayed, arrived, BYTES - arrived);
            if (first && arrived > 0) {
                accepted.onKeyProved();
                dialled.onKeyProved();
            }
        }
        if (accepted != null && sentBack < arrived) {
            sentBack += accepted.write(relayed, sentBack, arrived - sentBack, false);
        }
        returned += dialled.read(echo, returned, BYTES - returned);
    }
}
