package dev.yonder.core.wire;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.spi.transport.Link;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Random;

/** A link in memory that reads what it was written, in cuts of seeded lengths. */
public final class Pipe implements Link {
    private final Random random;
    private ByteBuffer bytes = ByteBuffer.allocate(0);

    public Pipe(Random random) {
        this.random = random;
    }

    public void add(byte[] more) {
        bytes = ByteBuffer.allocate(bytes.remaining() + more.length)
                .put(bytes)
                .put(more)
                .flip();
    }

    public boolean isEmpty() {
        return !bytes.hasRemaining();
    }

    @Override
    public long write(MemorySegment source, long offset, long length, boolean more) {
        long count = cut(length);
        add(source.asSlice(offset, count).toArray(JAVA_BYTE));
        return count;
    }

    @Override
    public long read(MemorySegment destination, long offset, long length) {
        int count = (int) cut(Math.min(length, bytes.remaining()));
        MemorySegment.copy(bytes.array(), bytes.position(), destination, JAVA_BYTE, offset, count);
        bytes.position(bytes.position() + count);
        return count;
    }

    private long cut(long length) {
        return Math.min(length, random.nextInt(1 << random.nextInt(19)));
    }

    @Override
    public void close() {}
}
