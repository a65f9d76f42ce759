package dev.yonder.core.collective;

import dev.yonder.core.Port;
import dev.yonder.core.Target;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The messages of {@link ShrinkAgreement} that have come and not been taken. They need no mailbox, so a shrink works whatever a broken
 * collective has left there. Thread-safe.
 */
final class ShrinkViews implements Port {

    private final Map<Key, ShrinkView> views = new ConcurrentHashMap<>();

    /** The source is a serial. */
    record Key(long context, long shrink, int step, int source) {}

    @Override
    public void receive(Target source, long context, byte[] body) {
        ShrinkView view = ShrinkView.decode(body);
        views.put(new Key(context, view.shrink(), view.step(), source.serial()), view);
    }

    boolean has(Key key) {
        return views.containsKey(key);
    }

    ShrinkView take(Key key) {
        return Objects.requireNonNull(views.remove(key));
    }

    void discard(long context) {
        views.keySet().removeIf(key -> key.context == context);
    }
}
