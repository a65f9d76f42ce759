package dev.yonder.core.mesh;

import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.settings.Settings;
import dev.yonder.spi.BackendContext;
import java.net.InetAddress;
import java.util.Optional;

/** What a backend is told of the rank that opens it. */
public record SettingsContext(Settings settings, InetAddress bindAddress, ProgressEngine engine)
        implements BackendContext {
    @Override
    public int rank() {
        return settings.rank();
    }

    @Override
    public Optional<String> setting(String key) {
        return settings.get(key);
    }

    @Override
    public void wake() {
        engine.wake();
    }
}
