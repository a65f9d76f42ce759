package dev.yonder.transport.shm;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * Bytes from one writer to one reader, through memory that both map. Each side has its own instance.
 *
 * <pre>
 * 0    bytes written      128  bytes read      256  reader asleep      384  writer asleep      4096  data
 * </pre>
 *
 * <p>A side sets its flag and then looks at the other's count; the other stores its count and then looks at the flag. All
 * four are volatile, so one of them sees the other.
 */
public final class ByteRing {
    private static final long CAPACITY = 256 << 10;
    private static final long DATA = 4096;
    public static final long BYTES = DATA + CAPACITY;

    /** The most bytes that are published at a time, so that both sides can copy concurrently. */
    private static final long STEP = CAPACITY / 4;

    private static final long WRITTEN = 0;
    private static final long READ = 128;
    private static final long READER_ASLEEP = 256;
    private static final long WRITER_ASLEEP = 384;
    private static final VarHandle WORD = JAVA_LONG.varHandle();

    private final MemorySegment memory;
    /** This side's own count, and the last that a writer saw of the reader's. */
    private long position;

    private long knownRead;

    /** Takes {@link #BYTES} of memory that was zero before either side used it. */
    public ByteRing(MemorySegment memory) {
        this.memory = memory;
    }

    /** Writer: copies in what fits. */
    public long write(MemorySegment source, long offset, long length) throws IOException {
        long done = 0;
        while (done < length) {
            if (position - knownRead > CAPACITY - STEP) {
                knownRead = (long) WORD.getVolatile(memory, READ);
            }
            long count = nextChunk(CAPACITY - checkedFill(position - knownRead), length - done);
            if (count == 0) {
                break;
            }
            MemorySegment.copy(source, offset + done, memory, DATA + (position & (CAPACITY - 1)), count);
            position += count;
            done += count;
            WORD.setVolatile(memory, WRITTEN, position);
        }
        return done;
    }

    /** Reader: copies out what is there. */
    public long read(MemorySegment destination, long offset, long length) throws IOException {
        long available = Math.min(length, checkedFill((long) WORD.getVolatile(memory, WRITTEN) - position));
        for (long done = 0; done < available; ) {
            long count = nextChunk(available - done, length);
            MemorySegment.copy(memory, DATA + (position & (CAPACITY - 1)), destination, offset + done, count);
            position += count;
            done += count;
            WORD.setVolatile(memory, READ, position);
        }
        return available;
    }

    private long nextChunk(long available, long wanted) {
        return Math.min(Math.min(available, wanted), Math.min(STEP, CAPACITY - (position & (CAPACITY - 1))));
    }

    private static long checkedFill(long used) throws IOException {
        if (used < 0 || used > CAPACITY) {
            throw new IOException("the peer's count says that a ring of " + CAPACITY + " bytes holds " + used);
        }
        return used;
    }

    /** Reader: asks for the doorbell; false if there are bytes already. */
    public boolean sleepUntilData() {
        WORD.setVolatile(memory, READER_ASLEEP, 1L);
        return (long) WORD.getVolatile(memory, WRITTEN) == position;
    }

    /** Writer: asks for the doorbell; false if there is room already. */
    public boolean sleepUntilRoom() {
        WORD.setVolatile(memory, WRITER_ASLEEP, 1L);
        return position - (long) WORD.getVolatile(memory, READ) == CAPACITY;
    }

    /** Clears the reader's flag, and says whether it was set. */
    public boolean takeReaderAsleep() {
        return take(READER_ASLEEP);
    }

    /** Clears the writer's flag, and says whether it was set. */
    public boolean takeWriterAsleep() {
        return take(WRITER_ASLEEP);
    }

    private boolean take(long flag) {
        return (long) WORD.getVolatile(memory, flag) != 0 && (long) WORD.getAndSet(memory, flag, 0L) != 0;
    }
}
