package dev.yonder.transport.shm;

import dev.yonder.linux.MemoryFile;
import dev.yonder.linux.UnixSockets;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Two rings in one memory file, and a socket. The connecting side makes the file, and sends its descriptor with one byte. After
 * that the socket is only the doorbell, and its closing shows each side that the other has gone.
 */
final class ShmLink implements Link {
    private static final long FILE_BYTES = 2 * ByteRing.BYTES;

    private final ShmEndpoint endpoint;
    private final int socket;
    /** What to run at the next event, while the link is parked. */
    private @Nullable Runnable onEvent;

    private @Nullable Rings rings;
    /** Why the link has ended, or null. Bytes that are in the ring can still be read. */
    private @Nullable String endReason;

    private boolean full;

    private record Rings(MemorySegment mapping, ByteRing in, ByteRing out) {}

    ShmLink(ShmEndpoint endpoint, int socket) {
        this.endpoint = endpoint;
        this.socket = socket;
    }

    void offerRings() throws IOException {
        try (MemoryFile file = MemoryFile.create("yonder-link", FILE_BYTES)) {
            adopt(file.mapUnmanaged(), true);
            endpoint.unix.send(socket, endpoint.scratch.asSlice(0, 1), file.descriptor());
        }
    }

    private void acceptRings() throws IOException {
        endpoint.unix.requireSameUser(socket);
        UnixSockets.Received offer = endpoint.unix.receive(socket, endpoint.scratch.asSlice(0, 1));
        if (offer != null) {
            try (MemoryFile file = MemoryFile.adopt(offer.descriptor(), FILE_BYTES)) {
                adopt(file.mapUnmanaged(), false);
            }
        }
    }

    private void adopt(MemorySegment mapping, boolean connecting) {
        ByteRing first = new ByteRing(mapping.asSlice(0, ByteRing.BYTES));
        ByteRing second = new ByteRing(mapping.asSlice(ByteRing.BYTES, ByteRing.BYTES));
        rings = connecting ? new Rings(mapping, first, second) : new Rings(mapping, second, first);
    }

    /** Reads the offer, a doorbell byte or the end of the stream. */
    void readSocket() {
        try {
            if (rings == null && endReason == null) {
                acceptRings();
            } else {
                endpoint.sockets.receive(socket, endpoint.scratch, 0, endpoint.scratch.byteSize());
            }
        } catch (IOException e) {
            endReason = endReason == null ? String.valueOf(e.getMessage()) : endReason;
        }
        Runnable action = onEvent;
        if (action != null) {
            unpark();
            action.run();
        }
    }

    @Override
    public boolean park(Runnable action) {
        unpark();
        if (rings == null || !arm()) {
            return false;
        }
        onEvent = action;
        endpoint.setParked(this, true);
        return true;
    }

    private void unpark() {
        if (onEvent != null) {
            onEvent = null;
            endpoint.setParked(this, false);
            disarm();
        }
    }

    @Override
    public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
        unpark();
        if (rings == null) {
            readSocket();
        }
        if (endReason != null) {
            throw new IOException(endReason);
        }
        if (rings == null) {
            return 0;
        }
        long count = rings.out.write(source, offset, length);
        full = count < length;
        if (count > 0 && rings.out.takeReaderAsleep()) {
            ringDoorbell();
        }
        return count;
    }

    @Override
    public long read(MemorySegment destination, long offset, long length) throws IOException {
        unpark();
        long count = rings == null ? 0 : rings.in.read(destination, offset, length);
        if (count == 0 && endReason != null) {
            throw new IOException(endReason);
        }
        if (count > 0 && Objects.requireNonNull(rings).in.takeWriterAsleep()) {
            ringDoorbell();
        }
        return count;
    }

    private void ringDoorbell() {
        // An error means that the peer has gone, which the next read of the socket detects.
        endpoint.sockets.sendQuickly(socket, endpoint.scratch, 0, 1, false);
    }

    boolean arm() {
        return endReason == null
                && (rings == null || (rings.in.sleepUntilData() && (!full || rings.out.sleepUntilRoom())));
    }

    void disarm() {
        if (rings != null) {
            rings.in.takeReaderAsleep();
            rings.out.takeWriterAsleep();
        }
    }

    @Override
    public void close() {
        endpoint.forget(socket);

        if (rings != null) {
            MemoryFile.unmap(rings.mapping);
        }
        rings = null;
        onEvent = null;
        endReason = "the link is closed";
    }
}
