package dev.yonder.core.collective;

import java.nio.ByteBuffer;

/**
 * Says that its sender has entered a close or a shrink after a failure or a revocation.
 *
 * <pre>
 * 0 context id   8 shrink   16 failed
 * </pre>
 *
 * @param shrink which of the context's shrinks, or {@link Recoveries#CLOSE}
 * @param failed the failed serial that the sender has run into and not shrunk away, or -1
 */
record RecoveryNotice(long contextId, long shrink, int failed) {
    static RecoveryNotice decode(byte[] body) {
        ByteBuffer fields = ByteBuffer.wrap(body);
        return new RecoveryNotice(fields.getLong(), fields.getLong(), fields.getInt());
    }

    byte[] encode() {
        return ByteBuffer.allocate(20)
                .putLong(contextId)
                .putLong(shrink)
                .putInt(failed)
                .array();
    }
}
