package dev.yonder.core.collective;

import java.nio.ByteBuffer;
import java.util.BitSet;

/**
 * One message of a {@link ShrinkAgreement}. Its tag is the context's id.
 *
 * <pre>
 * 0 shrink   8 step   12 new id   20 proposes   21 gone, one bit for each member
 * </pre>
 *
 * @param shrink which of the context's shrinks it belongs to
 * @param newId the id that the sender proposes for the new context
 * @param proposes whether the sender has proposed the new context's members as the voters
 * @param gone the members that the sender counts as failed or leaving
 */
record ShrinkView(long shrink, int step, long newId, boolean proposes, BitSet gone) {
    static ShrinkView decode(byte[] body) {
        ByteBuffer fields = ByteBuffer.wrap(body);
        return new ShrinkView(
                fields.getLong(), fields.getInt(), fields.getLong(), fields.get() != 0, BitSet.valueOf(fields));
    }

    byte[] encode() {
        byte[] bits = gone.toByteArray();
        return ByteBuffer.allocate(21 + bits.length)
                .putLong(shrink)
                .putInt(step)
                .putLong(newId)
                .put((byte) (proposes ? 1 : 0))
                .put(bits)
                .array();
    }
}
