package dev.yonder.core.neighbour;

import dev.yonder.control.Handshake;
import dev.yonder.control.JobKey;
import dev.yonder.linux.UnixSockets;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A connection to a neighbour's Unix socket, which proves the key with its first request. One thread at a time. */
final class NeighbourConnection implements AutoCloseable {
    private final Packets packets;
    private final int socket;
    private final Handshake handshake;
    private Step step = Step.GREETING;

    /** The first request, until the neighbour has greeted. */
    private byte[] waiting = {};

    private enum Step {
        GREETING,
        PROOF,
        PROVED
    }

    /** Throws ConnectException if the member does not listen. */
    NeighbourConnection(UUID member, JobKey key, @Nullable Path folder) throws IOException {
        packets = new Packets(folder);
        handshake = new Handshake(key, true, false);
        socket = packets.sockets.connect(member);
    }

    /** Sends a request. The one before it has been answered. */
    void ask(NeighbourRequest request) throws IOException {
        waiting = request.encode();
        send(step == Step.PROVED ? waiting : handshake.greeting());
    }

    boolean isProved() {
        return step == Step.PROVED;
    }

    private void send(byte[] packet) throws IOException {
        packets.send(socket, packet, UnixSockets.NONE);
    }

    /** Returns the answer, or null if it does not come in the time. A later call goes on waiting. */
    @Nullable
    Packet await(long timeoutNs) throws IOException {
        for (long startNs = System.nanoTime(); ; ) {
            Packet answer = step == Step.PROVED ? packets.receive(socket) : null;
            if (answer != null) {
                return answer;
            } else if (step == Step.PROVED || !prove()) {
                long leftNs = timeoutNs - (System.nanoTime() - startNs);
                if (leftNs <= 0) {
                    return null;
                }
                packets.sockets.await(socket, leftNs);
            }
        }
    }

    /** Takes one step, and says whether it could. */
    private boolean prove() throws IOException {
        byte[] packet = packets.receiveBytes(socket);
        if (packet != null && step == Step.GREETING) {
            boolean _ = handshake.takeGreeting(Arrays.copyOf(packet, Handshake.GREETING_BYTES));
            step = Step.PROOF;
            send(handshake.proof());
            try {
                send(waiting);
            } catch (IOException _) {
                // The next packet, or the lack of one, says why.
            }
        } else if (packet != null) {
            handshake.checkProof(packet);
            step = Step.PROVED;
        }
        return packet != null;
    }

    @Override
    public void close() {
        packets.sockets.close(socket);
    }
}
