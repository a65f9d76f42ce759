package dev.yonder.offload.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.offload.BufferRange;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * A command to the plugin {@code rdmo}: a sequence of requests. Each starts with one byte, its code.
 *
 * <pre>
 * 1 EXPOSE    range (20); the answer is the range's key (8)
 * 2 WITHDRAW  key (8)
 * 3 LOG       cursor key (8)  cursor offset (8)  log key (8); names the log of the appends that follow it
 * 4 APPEND    length (4)  data
 * 5 WRITE     key (8)  offset (8)  length (4)  data
 * 6 FENCE
 * 7 FLUSH
 * </pre>
 */
public final class RdmoCommand {
    private static final byte EXPOSE = 1;
    private static final byte WITHDRAW = 2;
    private static final byte LOG = 3;
    private static final byte APPEND = 4;
    private static final byte WRITE = 5;
    public static final byte FENCE = 6;
    public static final byte FLUSH = 7;

    // The sizes of requests, without their data.
    public static final int LOG_BYTES = 1 + 3 * Long.BYTES;
    public static final int APPEND_BYTES = 1 + Integer.BYTES;
    public static final int WRITE_BYTES = 1 + 2 * Long.BYTES + Integer.BYTES;

    private RdmoCommand() {}

    /** Receives decoded requests. Their data is a slice of the command. */
    public interface Handler {
        void expose(BufferRange range);

        void withdraw(long key);

        /** Must read all of this log's appends with {@link #decodeAppend}, even if it throws. */
        void appendAll(long cursorKey, long cursorOffset, long dataKey);

        void write(long key, long offset, MemorySegment data);

        /** Serves both a fence and a flush. */
        void flush();
    }

    public static byte[] encodeExpose(BufferRange range) {
        return range.write(ByteBuffer.allocate(1 + BufferRange.BYTES).put(EXPOSE))
                .array();
    }

    public static byte[] encodeWithdraw(long key) {
        return ByteBuffer.allocate(1 + Long.BYTES).put(WITHDRAW).putLong(key).array();
    }

    public static void putLog(ByteBuffer to, long cursorKey, long cursorOffset, long dataKey) {
        to.put(LOG).putLong(cursorKey).putLong(cursorOffset).putLong(dataKey);
    }

    public static void putAppend(ByteBuffer to, MemorySegment data) {
        putData(to.put(APPEND), data);
    }

    public static void putWrite(ByteBuffer to, long key, long offset, MemorySegment data) {
        putData(to.put(WRITE).putLong(key).putLong(offset), data);
    }

    /** Reads one whole request, and then passes it to the handler. */
    public static void decodeNext(ByteBuffer from, Handler handler) {
        byte code = from.get();
        switch (code) {
            case EXPOSE -> handler.expose(BufferRange.read(from));
            case WITHDRAW -> handler.withdraw(from.getLong());
            case LOG -> handler.appendAll(from.getLong(), from.getLong(), from.getLong());
            case WRITE -> handler.write(from.getLong(), from.getLong(), getData(from));
            case FENCE, FLUSH -> handler.flush();
            default -> throw new IllegalArgumentException("rdmo has no request " + code + " here");
        }
    }

    /** Says whether the next request is an append. */
    public static boolean hasAppend(ByteBuffer from) {
        return from.hasRemaining() && from.get(from.position()) == APPEND;
    }

    /** Reads the append that {@link #hasAppend} found, and returns its data. */
    public static MemorySegment decodeAppend(ByteBuffer from) {
        return getData(from.position(from.position() + 1));
    }

    public static byte[] encodeKey(long key) {
        return ByteBuffer.allocate(Long.BYTES).putLong(key).array();
    }

    public static long decodeKey(byte[] answer) {
        return ByteBuffer.wrap(answer).getLong();
    }

    private static void putData(ByteBuffer to, MemorySegment data) {
        int length = (int) data.byteSize();
        to.putInt(length);
        MemorySegment.copy(data, JAVA_BYTE, 0, to.array(), to.arrayOffset() + to.position(), length);
        to.position(to.position() + length);
    }

    private static MemorySegment getData(ByteBuffer from) {
        int length = from.getInt();
        MemorySegment data = MemorySegment.ofArray(from.array()).asSlice(from.arrayOffset() + from.position(), length);
        from.position(from.position() + length);
        return data;
    }
}
