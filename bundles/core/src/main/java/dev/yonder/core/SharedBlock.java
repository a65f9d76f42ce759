package dev.yonder.core;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** Zero-filled memory that processes on one host can map: the locks of some regions, and then a body. */
public interface SharedBlock {
    /** What a neighbour asks the block's maker for. */
    record Name(long token, int regions, long bodyBytes) {
        public static final int BYTES = 20;

        public static Name read(ByteBuffer from) {
            return new Name(from.getLong(), from.getInt(), from.getLong());
        }

        public void write(ByteBuffer to) {
            to.putLong(token).putInt(regions).putLong(bodyBytes);
        }
    }

    Name name();

    MemorySegment body();

    /** Returns a region of the memory, which need not lie in the body, with the block's locks of that index. */
    Region region(int index, MemorySegment memory);

    /** Frees every lock of the block. No process may be using it. */
    void clearLocks();

    /** Returns the whole block, which is retired when its arena closes. */
    Mapping mapping();

    /** Returns where the body starts in the {@link #mapping()}. */
    long bodyOffset();
}
