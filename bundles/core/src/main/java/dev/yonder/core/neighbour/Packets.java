package dev.yonder.core.neighbour;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.core.Buffers;
import dev.yonder.linux.UnixSockets;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Sends and receives whole packets on Unix sockets, through one native buffer. One thread at a time. */
final class Packets {
    final UnixSockets sockets;

    private final MemorySegment buffer = Buffers.allocate(NeighbourRequest.PACKET_BYTES);

    Packets(@Nullable Path folder) {
        sockets = new UnixSockets(true, folder);
    }

    void send(int socket, byte[] packet, int descriptor) throws IOException {
        if (packet.length > buffer.byteSize()) {
            throw new ProtocolException(
                    "a packet of " + packet.length + " bytes is past the limit of " + buffer.byteSize());
        }
        sockets.send(socket, buffer.asSlice(0, packet.length).copyFrom(MemorySegment.ofArray(packet)), descriptor);
    }

    /** Returns null if none has come. */
    @Nullable
    Packet receive(int socket) throws IOException {
        UnixSockets.Received received = sockets.receive(socket, buffer);
        return received == null
                ? null
                : new Packet(buffer.asSlice(0, received.count()).toArray(JAVA_BYTE), received.descriptor());
    }

    /** As {@link #receive}, where no descriptor belongs. */
    byte @Nullable [] receiveBytes(int socket) throws IOException {
        Packet packet = receive(socket);
        if (packet == null) {
            return null;
        }
        sockets.close(packet.descriptor);
        return packet.bytes;
    }
}
