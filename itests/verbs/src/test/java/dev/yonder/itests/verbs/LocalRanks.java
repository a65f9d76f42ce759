package dev.yonder.itests.verbs;

import dev.yonder.Yonder;
import dev.yonder.control.management.Monitor;
import dev.yonder.harness.Await;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Sandbox;
import dev.yonder.harness.Step;
import dev.yonder.launcher.embed.Container;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.FrameworkUtil;

/** A job whose ranks share this JVM, each in a Felix of its own, since an emulated guest starts JVMs slowly. It starts on TCP. */
final class LocalRanks implements AutoCloseable {
    static final int SIZE = 3;

    private final String name = "rdma-" + UUID.randomUUID();
    private final Sandbox sandbox = new Sandbox();
    private final Container[] containers = new Container[SIZE];
    private final Rank[] ranks = new Rank[SIZE];

    /** The path of the key that it has unless its settings name another. */
    final String keyFile;

    interface Work {
        void run(int rank) throws Exception;
    }

    LocalRanks() {
        this(Map.of());
    }

    LocalRanks(Map<String, String> moreSettings) {
        List<Map<String, String>> environments = sandbox.rankEnvironments(SIZE);
        keyFile = environments.getFirst().get("YONDER_KEY_FILE");
        sideBySide(everyone(), rank -> {
            Map<String, String> settings = new HashMap<>(Map.of(
                    "job.name",
                    name,
                    LaunchSettings.TRANSPORT_ONLY,
                    "tcp",
                    "core.timeout",
                    "10m",
                    "log.level",
                    "error"));
            LaunchSettings.VARIABLES.forEach((key, variable) -> {
                if (environments.get(rank).containsKey(variable)) {
                    settings.put(key, environments.get(rank).get(variable));
                }
            });
            settings.putAll(moreSettings);
            containers[rank] = Container.join(new LaunchSettings(settings));
            ranks[rank] = Rank.inJvm(containers[rank].service(Yonder.class), sandbox.directory());
        });
    }

    static List<Integer> everyone() {
        return first(SIZE);
    }

    static List<Integer> first(int count) {
        return IntStream.range(0, count).boxed().toList();
    }

    Rank rank(int rank) {
        return ranks[rank];
    }

    void onAll(Step step) {
        sideBySide(everyone(), rank -> step.run(ranks[rank]));
    }

    /** Runs the work on a thread for each rank, and fails if any throws or hangs. */
    static void sideBySide(Collection<Integer> chosen, Work work) {
        List<CompletableFuture<Boolean>> ends = new ArrayList<>();
        for (int rank : chosen) {
            CompletableFuture<Boolean> end = new CompletableFuture<>();
            ends.add(end);
            Thread.ofPlatform().daemon().name("rank-" + rank).start(() -> {
                try {
                    work.run(rank);
                    end.complete(true);
                } catch (Throwable failure) {
                    end.completeExceptionally(failure);
                }
            });
        }
        boolean ended = Await.within(Await.DEADLINE, () -> ends.stream().allMatch(CompletableFuture::isDone));
        List<Throwable> thrown = ends.stream()
                .filter(CompletableFuture::isCompletedExceptionally)
                .map(CompletableFuture::exceptionNow)
                .toList();
        if (!ended || !thrown.isEmpty()) {
            // Ranks that wait for one that threw only look hung, so the first line gives what was thrown.
            AssertionError failure = new AssertionError(
                    "ranks threw " + thrown + (ended ? "" : ", and these threads did not end:\n" + threadDump()));
            thrown.forEach(failure::addSuppressed);
            throw failure;
        }
    }

    private static String threadDump() {
        return Thread.getAllStackTraces().entrySet().stream()
                .filter(entry -> entry.getKey().getName().matches("(?i)rank-.*|yonder-progress|thread-.*"))
                .map(entry -> entry.getKey().getName()
                        + Stream.of(entry.getValue())
                                .limit(16)
                                .map(frame -> "\n    " + frame)
                                .collect(Collectors.joining()))
                .collect(Collectors.joining("\n"));
    }

    /** Returns what {@code yonder ctl} acts through. */
    JobControl control() throws IOException {
        return JobControl.of(name);
    }

    Monitor monitor(int rank) {
        return containers[rank].service(Monitor.class);
    }

    BundleContext context(int rank) {
        return FrameworkUtil.getBundle(ranks[rank].communicator().getClass()).getBundleContext();
    }

    Bundle bundle(int rank, String transport) {
        return Stream.of(context(rank).getBundles())
                .filter(bundle -> ("dev.yonder.transport." + transport).equals(bundle.getSymbolicName()))
                .findFirst()
                .orElseThrow();
    }

    /** Returns the service of a transport's started bundle. */
    Transport service(int rank, String transport) {
        return (Transport) context(rank).getService(bundle(rank, transport).getRegisteredServices()[0]);
    }

    /** Waits until every route of the chosen ranks is on the transport. */
    void awaitRoutes(IntPredicate chosen, String transport) {
        for (int from : everyone()) {
            for (int to : everyone()) {
                if (from != to && (chosen.test(from) || chosen.test(to))) {
                    Await.until(
                            "rank " + from + " reaches rank " + to + " by " + transport,
                            () -> ranks[from].communicator().transportTo(to).equals(transport));
                }
            }
        }
        everyone().forEach(rank -> monitor(rank).awaitSettled());
    }

    /** Returns a row of {@code ctl routes}, which is all zeros before it appears. */
    Monitor.RouteState row(int from, int to, String transport) {
        return monitor(from).routes().stream()
                .filter(row -> row.peer() == to && row.transport().equals(transport))
                .findAny()
                .orElse(new Monitor.RouteState(to, transport, false, "", "", 0, 0, 0, 0, 0, 0, 0));
    }

    @Override
    public void close() {
        try (sandbox) {
            sideBySide(everyone(), rank -> {
                try (Container _ = containers[rank]) {
                    ranks[rank].yonder().close();
                }
            });
        }
    }
}
