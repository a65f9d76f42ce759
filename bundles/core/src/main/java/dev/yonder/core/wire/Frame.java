package dev.yonder.core.wire;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.internal.WireCodes;
import java.net.ProtocolException;
import java.util.function.IntFunction;
import org.agrona.UnsafeApi;

/**
 * A frame's header. An instance is reused from frame to frame.
 *
 * <pre>
 * 0 kind   1 last   2 type   3 op   4 length (32 bits)   8 a   16 b   24 c      little-endian
 * </pre>
 *
 * <p>An operation is one or more frames, of which the last is marked. Operations are numbered in the order they are sent.
 */
public final class Frame {
    public static final int HEADER_BYTES = 32;
    /** The most that one frame carries through a buffer. */
    public static final int MAX_STAGED_BYTES = 64 << 10;
    /** The most that one frame carries from or into its final place. */
    public static final int MAX_BULK_BYTES = 1 << 20;

    /** The body of a {@link FrameKind#KEY} that grants access. */
    public static final int KEY_BYTES = 24;

    private static final WireCodes.Table<FrameKind> KINDS =
            new WireCodes.Table<>(FrameKind.values(), kind -> kind.code);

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
        return kind.code | (last ? 0x100 : 0) | length << 32;
    }

    /** Packs what is added to the first word of an atomic or an accumulate. */
    public static long typed(DataType type, int opCode) {
        return (long) WireCodes.of(type) << 16 | (long) opCode << 24;
    }

    /** Reads the header at an address. */
    void decode(long at) throws ProtocolException {
        long head = UnsafeApi.getLong(at);
        int code = (int) head & 0xff;
        FrameKind known = KINDS.find(code);
        if (known == null) {
            throw new ProtocolException("a frame of unknown kind " + code);
        }
        kind = known;
        last = (head & 0x100) != 0;
        type = (int) (head >>> 16) & 0xff;
        op = (int) (head >>> 24) & 0xff;
        length = (int) (head >>> 32);
        if (length < 0 || length > kind.maxLength || (kind == FrameKind.ATOMIC && length != Long.BYTES)) {
            throw new ProtocolException("a " + kind + " frame of " + Integer.toUnsignedLong(length)
                    + " bytes, where the limit is " + kind.maxLength);
        }
        a = UnsafeApi.getLong(at + 8);
        b = UnsafeApi.getLong(at + 16);
        c = UnsafeApi.getLong(at + 24);
        bodyOffset = kind == FrameKind.MESSAGE ? 0 : b;
    }

    public DataType type() throws ProtocolException {
        return lookUp(WireCodes::dataType, type);
    }

    public AtomicOp atomicOp() throws ProtocolException {
        return lookUp(WireCodes::atomicOp, op);
    }

    public ReduceOp reduceOp() throws ProtocolException {
        return lookUp(WireCodes::reduceOp, op);
    }

    private <T> T lookUp(IntFunction<T> table, int code) throws ProtocolException {
        try {
            return table.apply(code);
        } catch (IllegalArgumentException _) {
            throw new ProtocolException("a " + kind + " frame with the unknown type or operation " + code);
        }
    }
}
