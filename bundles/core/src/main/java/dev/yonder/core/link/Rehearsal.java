package dev.yonder.core.link;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Passes a byte through a new endpoint to itself, before it carries traffic. A freshly installed bundle loads and links its
 * classes on first use, which would otherwise happen under the role, with every operation waiting.
 */
final class Rehearsal {
    private static final int STEPS = 16;

    private Rehearsal() {}

    /** Off the role, before the transport is admitted. A transport need not reach itself, so nothing here is a fault. */
    static void run(OpenTransport transport) {
        MemorySegment scratch = Arena.ofAuto().allocate(1);
        GuardedLink accepted = null;
        try (GuardedLink dialled = transport.connect(transport.offer)) {
            for (int step = 0; step < STEPS; step++) {
                dialled.write(scratch, 0, 1, false);
                transport.arm();
                transport.disarm();
                transport.poll(true);
                accepted = accepted == null ? transport.accept() : accepted;
                if (accepted != null && accepted.read(scratch, 0, 1) > 0) {
                    return;
                }
            }
        } catch (IOException _) {
            // Its first real link says whether it works.
        } finally {
            if (accepted != null) {
                accepted.close();
            }
        }
    }
}
