package dev.yonder.core.tls;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Encrypts another link. A read gives only the bytes of records that have passed their check, and a bad record breaks the link
 * with an {@link SSLException}. Records lie on the heap, where the JDK's cipher is fastest. The caller holds the progress lock.
 *
 * <p>A write may take bytes that the other link has no room for yet. Later reads and writes send them.
 */
public final class TlsLink implements Link {
    /** Records go to the other link in batches of this size, so that the peer decrypts one while this end encrypts the next. */
    private static final int BATCH_BYTES = 60 << 10;

    /** The most that one call encrypts or decrypts, so that other routes get their turn. */
    private static final int TURN_BYTES = 256 << 10;

    private static final int HEADER_BYTES = 5;

    /** What TLS 1.3 allows after a record's header. */
    private static final int MAX_RECORD_BYTES = (16 << 10) + 256;

    /** The room that the engine asks for before it writes any record. */
    private static final int RECORD_ROOM = 17 << 10;

    public static final int SCRATCH_BYTES = BATCH_BYTES + 2 * RECORD_ROOM;

    /** Only a peer that asks for key updates and reads nothing makes more pile up. */
    private static final int MAX_UNSENT_BYTES = 1 << 20;

    private final SSLEngine engine;
    private final Link link;
    private final MemorySegment scratch;

    /** Records that have come, from the position to the limit. Like the next, it grows with the first long transfer. */
    private ByteBuffer incoming;

    /** Records to send, up to the position. */
    private ByteBuffer outgoing;

    /** The rest of a record that was longer than its read, from the position to the limit. */
    private final ByteBuffer decrypted = ByteBuffer.allocate(RECORD_ROOM).limit(0);

    /** Whether the other link was full at the last write. */
    private boolean blocked;

    /** Whether the last read has found room for a write that was refused. */
    private boolean unblocked;

    // Each is thrown once the bytes before it have been handed over.
    private @Nullable IOException writeFailure;
    private @Nullable IOException readFailure;

    TlsLink(SSLEngine engine, Link link, ByteBuffer received, ByteBuffer unsent, MemorySegment scratch) {
        this.engine = engine;
        this.link = link;
        this.scratch = scratch;
        incoming = ByteBuffer.allocate(received.remaining() + RECORD_ROOM)
                .put(received)
                .flip();
        outgoing = ByteBuffer.allocate(unsent.remaining() + 2 * RECORD_ROOM).put(unsent);
    }

    /** Says whether there is something to do that no doorbell will announce. */
    public boolean isBusy() {
        return unblocked || decrypted.hasRemaining() || hasRecord() || writeFailure != null || readFailure != null;
    }

    /** Says whether bytes that a write has taken are still here. */
    public boolean hasUnsent() {
        return outgoing.position() > 0;
    }

    /** Writes those bytes, and says whether none is left. It reads nothing. */
    public boolean sendUnsent() throws IOException {
        flush();
        if (writeFailure != null) {
            throw writeFailure;
        }
        return !hasUnsent();
    }

    @Override
    public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
        if (blocked) {
            flush();
        }
        if (writeFailure != null) {
            throw writeFailure;
        } else if (blocked) {
            return 0;
        }
        CipherWarmUp.noteRecord(length);
        ByteBuffer plain = source.asSlice(offset, Math.min(length, TURN_BYTES)).asByteBuffer();
        while (plain.hasRemaining() && !blocked) {
            encrypt(plain);
            if (outgoing.position() >= BATCH_BYTES) {
                flush();
            }
        }
        if (!blocked && hasUnsent() && (!more || plain.position() < length)) {
            flush();
        }
        return plain.position();
    }

    private void encrypt(ByteBuffer plain) throws SSLException {
        if (outgoing.remaining() < RECORD_ROOM) {
            if (outgoing.position() > MAX_UNSENT_BYTES) {
                throw new SSLException("the peer asks for key updates, and takes none");
            }
            outgoing =
                    ByteBuffer.allocate(outgoing.position() + 2 * RECORD_ROOM).put(outgoing.flip());
        }
        check(engine.wrap(plain, outgoing));
    }

    private void flush() {
        int sent = 0;
        blocked = writeFailure != null;
        try {
            while (sent < outgoing.position() && !blocked) {
                int length = Math.min(outgoing.position() - sent, SCRATCH_BYTES);
                MemorySegment.copy(outgoing.array(), sent, scratch, JAVA_BYTE, 0, length);
                int count = (int) link.write(scratch, 0, length, false);
                sent += count;
                blocked = count < length;
            }
        } catch (IOException e) {
            writeFailure = e;
            blocked = true;
        }
        if (sent > 0) {
            outgoing.flip().position(sent).compact();
        }
    }

    @Override
    public long read(MemorySegment destination, long offset, long length) throws IOException {
        unblocked = false;
        if (blocked) {
            flush();
            unblocked = !blocked;
        }
        int wanted = (int) Math.min(length, TURN_BYTES);
        int done = takeDecrypted(destination, offset, wanted);
        try {
            for (boolean mayHaveMore = true; done < wanted && readFailure == null; ) {
                if (hasRecord()) {
                    done += decrypt(destination, offset + done, wanted - done);
                } else if (mayHaveMore) {
                    mayHaveMore = receive();
                } else {
                    break;
                }
            }
        } catch (IOException e) {
            readFailure = e;
        }
        IOException failure = readFailure != null ? readFailure : writeFailure;
        if (done == 0 && failure != null) {
            throw failure;
        }
        return done;
    }

    /** A header that states too long a record counts as one, which is then refused. */
    private boolean hasRecord() {
        return incoming.remaining() >= HEADER_BYTES
                && (incoming.remaining() >= HEADER_BYTES + recordBytes() || recordBytes() > MAX_RECORD_BYTES);
    }

    private int recordBytes() {
        return incoming.getChar(incoming.position() + 3);
    }

    /** Reads once, and says whether that filled the buffer. */
    private boolean receive() throws IOException {
        int room = Math.min(incoming.capacity() - incoming.remaining(), SCRATCH_BYTES);
        int count = (int) link.read(scratch, 0, room);
        if (count > 0) {
            incoming = count == room && incoming.capacity() < SCRATCH_BYTES
                    ? ByteBuffer.allocate(SCRATCH_BYTES).put(incoming)
                    : incoming.compact();
            MemorySegment.copy(scratch, JAVA_BYTE, 0, incoming.array(), incoming.position(), count);
            incoming.limit(incoming.position() + count).position(0);
        }
        return count == room;
    }

    /** Takes one record, and returns how many bytes have reached the destination. */
    private int decrypt(MemorySegment destination, long offset, int room) throws SSLException {
        int recordBytes = recordBytes();
        if (recordBytes > MAX_RECORD_BYTES) {
            throw new SSLException("a record of " + recordBytes + " bytes, where the limit is " + MAX_RECORD_BYTES);
        }
        CipherWarmUp.noteRecord(recordBytes);
        // The engine checks a record where it lies, before it copies any of it.
        boolean fits = room >= recordBytes;
        ByteBuffer plain = fits ? destination.asSlice(offset, recordBytes).asByteBuffer() : decrypted.clear();
        try {
            check(engine.unwrap(incoming, plain));
        } finally {
            plain.flip();
        }
        while (engine.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.NEED_WRAP) {
            encrypt(ByteBuffer.allocate(0));
            flush();
        }
        return fits ? plain.remaining() : takeDecrypted(destination, offset, room);
    }

    private int takeDecrypted(MemorySegment destination, long offset, int room) {
        int count = Math.min(decrypted.remaining(), room);
        if (count > 0) {
            MemorySegment.copy(decrypted.array(), decrypted.position(), destination, JAVA_BYTE, offset, count);
            decrypted.position(decrypted.position() + count);
        }
        return count;
    }

    /** After the handshake the only task is a key update, which takes microseconds. */
    private void check(SSLEngineResult result) throws SSLException {
        if (result.getStatus() != SSLEngineResult.Status.OK) {
            throw new SSLException("a record ended with " + result.getStatus());
        }
        if (result.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.NEED_TASK) {
            for (Runnable task; (task = engine.getDelegatedTask()) != null; ) {
                task.run();
            }
        }
    }

    @Override
    public boolean park(Runnable onEvent) {
        return !isBusy() && !hasUnsent() && link.park(onEvent);
    }

    /** Sends no closing record. The stream's own acknowledgements show what has arrived. */
    @Override
    public void close() {
        link.close();
    }
}
