package dev.yonder.spark;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import org.apache.spark.api.plugin.PluginContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The handles of other executors' {@link BlockServer}s, as the driver has told them. Thread-safe. */
final class Owners {
    /** How long an executor is left to Spark's client once Yonder could not reach it, since each try may cost {@code core.timeout}. */
    private static final Duration AVOIDED_FOR = Duration.ofMinutes(10);

    /** The failures that concern the way to an executor, and not some of its blocks. */
    private static final Set<ErrorCode> UNREACHABLE = Set.of(
            ErrorCode.PEER_FAILED,
            ErrorCode.PROTOCOL_ERROR,
            ErrorCode.NO_BACKEND,
            ErrorCode.TIMEOUT,
            ErrorCode.OUTCOME_UNKNOWN);

    private static final Logger LOG = LoggerFactory.getLogger(Owners.class);

    private final Yonder yonder;
    private final PluginContext driver;
    private final Map<String, Handle> known = new ConcurrentHashMap<>();
    private final Map<String, Long> avoidedSinceNs = new ConcurrentHashMap<>();

    /** Guarded by this. */
    private boolean hasAsked;

    Owners(Yonder yonder, PluginContext driver) {
        this.yonder = yonder;
        this.driver = driver;
    }

    /** Returns nothing for an executor that has gone, or is avoided. It may wait for the driver. */
    Optional<Handle> find(String executor) {
        Long sinceNs = avoidedSinceNs.get(executor);
        if (sinceNs != null && System.nanoTime() - sinceNs < AVOIDED_FOR.toNanos()) {
            return Optional.empty();
        }
        Handle handle = known.get(executor);
        return handle != null ? Optional.of(handle) : ask(executor);
    }

    /** The first question is for all, so that the driver is not asked once for each pair of executors. */
    private synchronized Optional<Handle> ask(String executor) {
        if (!known.containsKey(executor)) {
            try {
                Map<?, ?> found =
                        (Map<?, ?>) driver.ask(hasAsked ? new DriverSide.Find(executor) : new DriverSide.FindAll());
                found.forEach((id, bytes) -> known.put((String) id, Handle.fromBytes(yonder, (byte[]) bytes)));
                hasAsked = true;
            } catch (Exception e) {
                if (e instanceof InterruptedException) {
                    Thread.currentThread().interrupt();
                }
                report(executor, e);
                return Optional.empty();
            }
        }
        Handle handle = known.get(executor);
        if (handle == null) {
            avoid(executor);
        }
        return Optional.ofNullable(handle);
    }

    /** Takes the reason why a fetch has left blocks to Spark's client. */
    void report(String executor, Throwable failure) {
        boolean isUnreachable = failure instanceof TimeoutException
                || (failure instanceof YonderException e && UNREACHABLE.contains(e.code()));
        if (isUnreachable) {
            avoid(executor);
        }
        LOG.warn(
                "Spark's own client fetches {} of executor {}, since Yonder cannot: {}",
                isUnreachable ? "for " + AVOIDED_FOR.toMinutes() + " minutes all blocks" : "some blocks",
                executor,
                failure.toString());
    }

    private void avoid(String executor) {
        long nowNs = System.nanoTime();
        avoidedSinceNs.values().removeIf(sinceNs -> nowNs - sinceNs >= AVOIDED_FOR.toNanos());
        avoidedSinceNs.put(executor, nowNs);
        known.remove(executor);
    }
}
