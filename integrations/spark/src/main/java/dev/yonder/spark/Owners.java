package dev.yonder.spark;

import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.api.plugin.PluginContext;

/** The handles of other executors' {@link BlockServer}s, as the driver has told them. Thread-safe. */
final class Owners {
    /** How long an executor is left to Spark's client once Yonder could not reach it, since each try may cost {@code core.timeout}. */
    static final Duration AVOIDED_FOR = Duration.ofMinutes(10);

    private final Yonder yonder;
    private final PluginContext driver;
    private final Map<String, Handle> known = new ConcurrentHashMap<>();
    private final Map<String, Long> avoidedSinceNs = new ConcurrentHashMap<>();

    Owners(Yonder yonder, PluginContext driver) {
        this.yonder = yonder;
        this.driver = driver;
    }

    /** Returns nothing for an executor that has gone, or is avoided. It may wait for the driver. */
    Optional<Handle> find(String executor) throws Exception {
        Long sinceNs = avoidedSinceNs.get(executor);
        if (sinceNs != null && System.nanoTime() - sinceNs < AVOIDED_FOR.toNanos()) {
            return Optional.empty();
        }
        Handle handle = known.get(executor);
        if (handle == null) {
            byte[] bytes = (byte[]) driver.ask(new DriverSide.Find(executor));
            if (bytes.length == 0) {
                avoid(executor);
                return Optional.empty();
            }
            handle = Handle.fromBytes(yonder, bytes);
            known.put(executor, handle);
        }
        return Optional.of(handle);
    }

    void avoid(String executor) {
        long nowNs = System.nanoTime();
        avoidedSinceNs.values().removeIf(sinceNs -> nowNs - sinceNs >= AVOIDED_FOR.toNanos());
        avoidedSinceNs.put(executor, nowNs);
        known.remove(executor);
    }
}
