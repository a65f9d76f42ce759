package dev.yonder.services.offload.worker;

import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.spi.offload.Plugin;
import org.jspecify.annotations.Nullable;

/** A call to a plugin that is no command. */
final class PluginCall implements PluginTask {
    private final Progress progress;
    private final Body body;
    private volatile boolean ended;
    private volatile @Nullable Fault fault;

    interface Body {
        void run(Plugin plugin) throws Exception;
    }

    PluginCall(Progress progress, Body body) {
        this.progress = progress;
        this.body = body;
    }

    @Override
    public void run(Plugin plugin) throws Exception {
        body.run(plugin);
        ended = true;
        progress.signal();
    }

    @Override
    public void fail(Fault failure) {
        fault = failure;
        ended = true;
        progress.signal();
    }

    boolean hasEnded() {
        return ended;
    }

    @Nullable
    Fault fault() {
        return fault;
    }
}
