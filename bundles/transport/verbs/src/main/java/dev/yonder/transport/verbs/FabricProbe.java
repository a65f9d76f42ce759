package dev.yonder.transport.verbs;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.concurrent.locks.LockSupport;

/** Finds out whether two ports of this host are on one InfiniBand fabric. Separate fabrics often have the same subnet prefix. */
final class FabricProbe {
    /** About 4 ms, so that the adapter gives up after about 35. */
    private static final int ACK_TIMEOUT = 10;

    /** A tenth of a millisecond apart, for an adapter that never gives up. */
    private static final int MAX_STEPS = 5000;

    private FabricProbe() {}

    /** Sends a byte from one to the other, and says whether it came. */
    static boolean joins(Port from, Port to, VerbsSettings settings, InetAddress jobAddress) {
        try (LoneConnection here = new LoneConnection(from, settings.withAckTimeout(ACK_TIMEOUT), jobAddress);
                LoneConnection there = new LoneConnection(to, settings, jobAddress)) {
            ReliableConnection sender = here.connection;
            ReliableConnection receiver = there.connection;
            sender.connect(receiver.hello);
            receiver.connect(sender.hello);
            MemorySegment data = MemorySegment.ofArray(new byte[1]);
            sender.write(data, 0, 1, false);
            for (int step = 0; step < MAX_STEPS; step++) {
                if (receiver.read(data, 0, 1) == 1) {
                    return true;
                }
                sender.advance();
                LockSupport.parkNanos(100_000);
            }
            return false;
        } catch (IOException _) {
            return false;
        }
    }
}
