package dev.yonder.core.wire;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;

/**
 * A frame's header. An instance is reused from frame to frame.
 *
 * <pre>
 * 0 kind   1 last   2 type   3 op   4 length (32 bits)   8 a   16 b   24 c      little-endian
 * </pre>
 *
 * <p>An operation is one or more frames, of which the last is marked. Operations are numbered in the order they are sent.
 */
@SuppressWarnings("EnumOrdinal") // Ordinals are the encoding; the wire version covers them.
public final class Frame {
    public static final int HEADER_BYTES = 32;
    /** The most that one frame carries through a buffer. */
    public static final int MAX_STAGED_BYTES = 64 << 10;
    /** The most that one frame carries from or into its final place. */
    public static final int MAX_BULK_BYTES = 1 << 20;

    public static final int MAX_MESSAGE_BYTES = 64 << 20;
    /** From this length on, memory that Yonder owns is not copied. */
    public static final int ZERO_COPY_BYTES = 32 << 10;

    /** The body of a {@link FrameKind#KEY} that grants access. */
    public static final int KEY_BYTES = 24;

    private static final FrameKind[] KINDS = FrameKind.values();
    private static final DataType[] TYPES = DataType.values();
    private static final AtomicOp[] ATOMICS = AtomicOp.values();
    private static final ReduceOp[] REDUCTIONS = ReduceOp.values();

    public FrameKind kind = FrameKind.END;
    public boolean last;
    public int length;
    public long a;
    public long b;
    public long c;

    /** Where a streamed body goes in its destination: at {@code b}, a message's at 0, or where the handler says. */
    public long bodyOffset;

    private int type;
    private int op;

    /** Packs a header's first word. */
    public static long head(FrameKind kind, boolean last, long length) {
        return kind.ordinal() | (last ? 0x100 : 0) | length << 32;
    }

    /** Packs what is added to the first word of an atomic or an accumulate. */
    public static long typed(DataType type, Enum<?> op) {
        return (long) type.ordinal() << 16 | (long) op.ordinal() << 24;
    }

    void decode(MemorySegment buffer, long at) throws ProtocolException {
        long head = buffer.get(JAVA_LONG_UNALIGNED, at);
        int code = (int) head & 0xff;
        if (code >= KINDS.length) {
            throw new ProtocolException("a frame of unknown kind " + code);
        }
        kind = KINDS[code];
        last = (head & 0x100) != 0;
        type = (int) (head >>> 16) & 0xff;
        op = (int) (head >>> 24) & 0xff;
        length = (int) (head >>> 32);
        if (length < 0 || length > kind.maxLength || (kind == FrameKind.ATOMIC && length != Long.BYTES)) {
            throw new ProtocolException("a " + kind + " frame of " + Integer.toUnsignedLong(length)
                    + " bytes, where the limit is " + kind.maxLength);
        }
        a = buffer.get(JAVA_LONG_UNALIGNED, at + 8);
        b = buffer.get(JAVA_LONG_UNALIGNED, at + 16);
        c = buffer.get(JAVA_LONG_UNALIGNED, at + 24);
        bodyOffset = kind == FrameKind.MESSAGE ? 0 : b;
    }

    public DataType type() throws ProtocolException {
        return lookUp(TYPES, type);
    }

    public AtomicOp atomicOp() throws ProtocolException {
        return lookUp(ATOMICS, op);
    }

    public ReduceOp reduceOp() throws ProtocolException {
        return lookUp(REDUCTIONS, op);
    }

    private <T> T lookUp(T[] values, int code) throws ProtocolException {
        if (code >= values.length) {
            throw new ProtocolException("a " + kind + " frame with the unknown type or operation " + code);
        }
        return values[code];
    }
}
