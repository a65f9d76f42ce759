package dev.yonder.core.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.BitSet;

/**
 * One message of a {@link ShrinkAgreement}. Its tag is the context's id.
 *
 * <pre>
 * 0 shrink   8 step   12 new id   20 proposes   21 the value's length   25 value   ... gone, one bit for each member
 * </pre>
 *
 * @param shrink which of the context's shrinks it belongs to
 * @param newId the id that the sender proposes for the new context
 * @param proposes whether the sender has proposed the new context's members as the voters
 * @param value what else the members agree on
 * @param gone the members that the sender counts as failed or leaving
 */
record ShrinkView(long shrink, int step, long newId, boolean proposes, String value, BitSet gone) {
    static ShrinkView decode(byte[] body) {
        ByteBuffer fields = ByteBuffer.wrap(body);
        return new ShrinkView(
                fields.getLong(),
                fields.getInt(),
                fields.getLong(),
                fields.get() != 0,
                readText(fields),
                BitSet.valueOf(fields));
    }

    private static String readText(ByteBuffer fields) {
        byte[] text = new byte[fields.getInt()];
        fields.get(text);
        return new String(text, UTF_8);
    }

    byte[] encode() {
        byte[] text = value.getBytes(UTF_8);
        byte[] bits = gone.toByteArray();
        return ByteBuffer.allocate(25 + text.length + bits.length)
                .putLong(shrink)
                .putInt(step)
                .putLong(newId)
                .put((byte) (proposes ? 1 : 0))
                .putInt(text.length)
                .put(text)
                .put(bits)
                .array();
    }
}
