package dev.yonder.services.handle;

import dev.yonder.Pieces;
import java.nio.ByteBuffer;

/**
 * Asks a file's owner to put pieces of it into memory that the origin exposes meanwhile. The empty reply follows those puts.
 *
 * <pre>
 * 0 READ   1 destination   9 offset   17 count   25 1 if strided      big-endian
 * 26 the length and the two strides; or each piece's local offset, remote offset and length
 * </pre>
 *
 * @param destination the open id of the origin's memory
 */
record FileRequest(long destination, long offset, Pieces pieces) {
    /** The most listed pieces in one request. */
    static final int MAX_LISTED = 1 << 20;

    private static final int HEADER_BYTES = 26;
    private static final int PIECE_BYTES = 3 * Long.BYTES;

    byte[] encode() {
        boolean strided = pieces.isStrided() && pieces.count() > 1;
        ByteBuffer to = ByteBuffer.allocate(HEADER_BYTES + PIECE_BYTES * (strided ? 1 : (int) pieces.count()));
        to.put(Requests.READ)
                .putLong(destination)
                .putLong(offset)
                .putLong(pieces.count())
                .put((byte) (strided ? 1 : 0));
        if (strided) {
            to.putLong(pieces.length(0)).putLong(pieces.localOffset(1)).putLong(pieces.remoteOffset(1));
        }
        for (long piece = 0; to.hasRemaining(); piece++) {
            to.putLong(pieces.localOffset(piece))
                    .putLong(pieces.remoteOffset(piece))
                    .putLong(pieces.length(piece));
        }
        return to.array();
    }

    static FileRequest decode(byte[] body) {
        ByteBuffer from = ByteBuffer.wrap(body).position(1);
        long destination = from.getLong();
        long offset = from.getLong();
        long count = from.getLong();
        if (from.get() != 0) {
            return new FileRequest(
                    destination, offset, Pieces.strided(count, from.getLong(), from.getLong(), from.getLong()));
        }
        long[][] lists = new long[3][from.remaining() / PIECE_BYTES];
        for (int piece = 0; piece < lists[0].length; piece++) {
            for (long[] list : lists) {
                list[piece] = from.getLong();
            }
        }
        return new FileRequest(destination, offset, Pieces.listed(lists[0], lists[1], lists[2]));
    }
}
