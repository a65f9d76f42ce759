package dev.yonder.core.collective;
import dev.yonder.core.Target;

import dev.yonder.core.Port;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The messages of {@link ShrinkAgreement} that have come and not been taken. They need no mailbox, so a shrink works whatever a broken
 * collective has left there. Thread-safe.
 *
 * <pre>
 * 0 which shrink   8 its step   12 the view
 * </pre>
 */
final class ShrinkViews implements Port {
    private static final int VIEW_AT = Long.BYTES + Integer.BYTES;

    private final Map<Key, ByteBuffer> views = new ConcurrentHashMap<>();

    /** The source is a world rank. */
    record Key(long context, long shrink, int step, int source) {}

    /** Returns a message with its head filled in, and room for the view. */
    static ByteBuffer newMessage(long shrink, int step, int viewBytes) {
        return ByteBuffer.allocate(VIEW_AT + viewBytes).putLong(shrink).putInt(step);
    }

    @Override
    public void receive(Target source, long context, byte[] body) {
        ByteBuffer fields = ByteBuffer.wrap(body);
        views.put(new Key(context, fields.getLong(), fields.getInt(), source.serial()), fields.slice());
    }

    boolean has(Key key) {
        return views.containsKey(key);
    }

    ByteBuffer take(Key key) {
        return Objects.requireNonNull(views.remove(key));
    }

    void discard(long context) {
        views.keySet().removeIf(key -> key.context == context);
    }
}
