package dev.yonder.core.runtime;

import dev.yonder.Yonder;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Rendezvous;
import dev.yonder.core.backend.BackendOrigin;
import dev.yonder.core.wireup.RootWireup;
import dev.yonder.services.window.WindowService;
import dev.yonder.settings.Encryption;
import dev.yonder.settings.Settings;
import dev.yonder.spi.transport.Transport;
import dev.yonder.window.Window;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.osgi.framework.Version;

/** A job whose ranks all live in this JVM until it ends: the shipped core, windows and a transport, with no framework. */
public final class LocalJob {
    private final List<Yonder> ranks;

    private LocalJob(List<Yonder> ranks) {
        this.ranks = ranks;
    }

    /** Starts one rank, whose every operation crosses the ring. */
    public static LocalJob ofOneWithoutDirectLane() {
        return new LocalJob(List.of(join(Map.of(Settings.CORE_DIRECT, "false"), JobKey.random(), List.of())));
    }

    /** Starts two ranks that have only the given transport. */
    public static LocalJob ofTwo(Transport transport) {
        return ofTwo(transport, "30s");
    }

    public static LocalJob ofTwo(Transport transport, String timeout) {
        JobKey key = JobKey.random();
        try (Rendezvous root = new Rendezvous(
                new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0),
                key,
                Encryption.REMOTE,
                2,
                Duration.ofMinutes(1))) {

            return new LocalJob(sideBySide(
                    2,
                    rank -> join(
                            Map.of(
                                    Settings.CORE_TIMEOUT,
                                    timeout,
                                    Settings.JOB_SIZE,
                                    "2",
                                    Settings.JOB_RANK,
                                    Integer.toString(rank),
                                    Settings.JOB_ROOT,
                                    "127.0.0.1:" + root.address().getPort(),
                                    Settings.JOB_LAUNCHED,
                                    "true"),
                            key,
                            List.of(transport))));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Yonder join(Map<String, String> settings, JobKey key, List<Transport> transports) {
        try {
            Rank node = new Rank(new RootWireup(new Settings(settings), key), _ -> Optional.empty());
            transports.forEach(
                    transport -> node.backends.add(transport, new BackendOrigin(-1, "", Version.emptyVersion, false)));
            Models models = new Models(_ -> {});
            models.add(new WindowService());
            return new Leases(node, node.join(false), models).getService(null, null);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Yonder rank(int rank) {
        return ranks.get(rank);
    }

    /** Makes a window, and returns each rank's side of it. */
    public List<Window> allocate(long byteSize) {
        return sideBySide(ranks.size(), rank -> Window.allocate(rank(rank).world(), byteSize));
    }

    /** Makes a dynamic window, and returns each rank's side of it. */
    public List<Window> dynamic() {
        return sideBySide(ranks.size(), rank -> Window.dynamic(rank(rank).world()));
    }

    private static <T> List<T> sideBySide(int size, IntFunction<T> step) {
        List<CompletableFuture<T>> steps = IntStream.range(0, size)
                .mapToObj(rank -> CompletableFuture.supplyAsync(
                        () -> step.apply(rank),
                        task -> Thread.ofPlatform().daemon().start(task)))
                .toList();
        return steps.stream().map(CompletableFuture::join).toList();
    }
}
