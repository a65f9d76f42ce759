package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.YonderException;
import dev.yonder.handle.Functions;
import dev.yonder.handle.Handle;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * The message that calls a function. The reply is the data of a get, or empty.
 *
 * <pre>
 * 0 GET or PUT   1 tag   9 offset   17 length   25 a put's data      big-endian
 * </pre>
 */
record CallMessage(boolean isPut, Functions.Call call, MemorySegment data) {
    private static final int HEADER_BYTES = 25;

    /** Decodes a message. It keeps the array, and does not copy a put's data. */
    static CallMessage decode(Peer origin, byte[] body) {
        ByteBuffer from = ByteBuffer.wrap(body);
        boolean isPut = from.get() == Requests.PUT;
        Functions.Call call =
                new Functions.Call(origin.rank().orElse(-1), from.getLong(), from.getLong(), from.getLong(), origin);
        MemorySegment data = MemorySegment.ofArray(body).asSlice(HEADER_BYTES);
        if ((!isPut && body[0] != Requests.GET)
                || call.offset() < 0
                || call.length() < -1
                || call.length() > Functions.MAX_BYTES
                || data.byteSize() != (isPut ? call.length() : 0)) {
            throw new YonderException(ErrorCode.PROTOCOL_ERROR, call + " came with " + data.byteSize() + " bytes");
        }
        return new CallMessage(isPut, call, data);
    }

    @Override
    public String toString() {
        return (isPut ? "a put" : "a get") + " of " + call.peer()
                + (call.tag() == Handle.NO_TAG ? "" : " with tag " + call.tag());
    }

    static byte[] encodeGet(long tag, long offset, long length) {
        return header(false, tag, offset, length);
    }

    static byte[] encodePut(long tag, long offset, MemorySegment source) {
        try {
            byte[] body = header(true, tag, offset, source.byteSize());
            MemorySegment.ofArray(body).asSlice(HEADER_BYTES).copyFrom(source);
            return body;
        } catch (OutOfMemoryError _) {
            throw Segments.outOfHeap(source.byteSize());
        } catch (IllegalStateException | InternalError _) {
            throw new YonderException(ErrorCode.CLOSED, "the source has been closed or cut short");
        }
    }

    private static byte[] header(boolean isPut, long tag, long offset, long length) {
        ByteBuffer to = ByteBuffer.allocate(HEADER_BYTES + (isPut ? (int) length : 0));
        to.put(isPut ? Requests.PUT : Requests.GET).putLong(tag).putLong(offset).putLong(length);
        return to.array();
    }
}
