package dev.yonder.core.mesh;

import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.settings.Settings;
import dev.yonder.spi.BackendContext;
import java.net.InetAddress;
import java.util.Optional;
import java.util.stream.IntStream;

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

    /** From the top of the range, since control ports take its bottom. A stale address then reaches a listener of its own kind. */
    @Override
    public IntStream ports() {
        return settings.ports().reversed().stream().mapToInt(Integer::intValue);
    }

    @Override
    public void wake() {
        engine.wake();
    }
}
