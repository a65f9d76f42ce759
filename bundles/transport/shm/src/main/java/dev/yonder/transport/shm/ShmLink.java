package dev.yonder.transport.shm;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.linux.MemoryFile;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Two rings in one memory file, and a socket. The connecting side makes the file and sends an offer: a token (8) and
 * the file's descriptor (4), in the machine's byte order. The token is also in the file, to distinguish it from a later file with
 * that descriptor. After that the socket is only the doorbell, and its closing shows each side that the other has gone.
 */
final class ShmLink implements Link {
    private static final long TOKEN_AT = 2 * ByteRing.BYTES;
    private static final long FILE_BYTES = TOKEN_AT + Long.BYTES;
    private static final long OFFER_BYTES = Long.BYTES + Integer.BYTES;

    private final ShmEndpoint endpoint;
    private final int socket;
    /** The connecting side keeps it open until the first bytes arrive, which shows that the peer has mapped it. */
    private @Nullable MemoryFile file;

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
        endpoint.sockets.peerOfSameUser(socket);
        MemoryFile created = MemoryFile.create("yonder-link", FILE_BYTES);
        file = created;
        adopt(created.mapUnmanaged(), true);
        long token = ThreadLocalRandom.current().nextLong();
        Objects.requireNonNull(rings).mapping.set(JAVA_LONG, TOKEN_AT, token);
        endpoint.scratch.set(JAVA_LONG, 0, token);
        endpoint.scratch.set(JAVA_INT, Long.BYTES, created.descriptor());
        if (endpoint.sockets.send(socket, endpoint.scratch, 0, OFFER_BYTES, false) != OFFER_BYTES) {
            throw new IOException("a new socket is full");
        }
    }

    private void acceptRings(long token, int descriptor) throws IOException {
        try (MemoryFile offered = MemoryFile.open(endpoint.sockets.peerOfSameUser(socket), descriptor, FILE_BYTES)) {
            MemorySegment mapping = offered.mapUnmanaged();
            if (mapping.get(JAVA_LONG, TOKEN_AT) != token) {
                MemoryFile.unmap(mapping);
                throw new IOException("the peer has withdrawn its memory");
            }
            adopt(mapping, false);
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
            long count = endpoint.sockets.receive(
                    socket, endpoint.scratch, 0, rings == null ? OFFER_BYTES : endpoint.scratch.byteSize());
            if (rings == null && count > 0 && endReason == null) {
                if (count != OFFER_BYTES) {
                    throw new IOException("the peer sent no memory");
                }
                acceptRings(endpoint.scratch.get(JAVA_LONG, 0), endpoint.scratch.get(JAVA_INT, Long.BYTES));
            }
        } catch (IOException e) {
            endReason = endReason == null ? String.valueOf(e.getMessage()) : endReason;
        }
    }

    @Override
    public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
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
        long count = rings == null ? 0 : rings.in.read(destination, offset, length);
        if (count == 0 && endReason != null) {
            throw new IOException(endReason);
        }
        if (count > 0) {
            closeFile();
            if (Objects.requireNonNull(rings).in.takeWriterAsleep()) {
                ringDoorbell();
            }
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

    private void closeFile() {
        if (file != null) {
            file.close();
            file = null;
        }
    }

    @Override
    public void close() {
        endpoint.forget(socket);
        closeFile();
        if (rings != null) {
            MemoryFile.unmap(rings.mapping);
        }
        rings = null;
        endReason = "the link is closed";
    }
}
