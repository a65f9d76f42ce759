package dev.yonder.console;

import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import dev.yonder.settings.Settings;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.osgi.framework.BundleContext;

/** The listings, as rows of text under a row of headings. */
final class Listings {
    private Listings() {}

    static List<List<String>> bundles(BundleContext context, Monitor monitor) {
        // A bundle with several backends shows the one that does most.
        Map<Long, BackendState> byBundle = monitor.backends().stream()
                .collect(Collectors.toMap(
                        BackendState::bundleId,
                        Function.identity(),
                        BinaryOperator.minBy(Comparator.comparing(BackendState::role))));
        return table(
                "ID NAME STATE VERSION SWAPPABLE BACKEND WHY",
                Arrays.stream(context.getBundles()).sorted().map(bundle -> {
                    BackendState backend = byBundle.get(bundle.getBundleId());
                    return row(
                            bundle.getBundleId(),
                            Bundles.name(bundle),
                            Bundles.state(bundle),
                            bundle.getVersion(),
                            Bundles.isBackend(bundle),
                            backend == null ? "" : Settings.textOf(backend.role()),
                            backend == null ? "" : backend.problem());
                }));
    }

    static List<List<String>> waits(Monitor monitor) {
        return table(
                "THREAD WAITED-MS CALL ON WAITS-FOR AT",
                monitor.waits().stream().map(Monitor.WaitState::encode));
    }

    static List<List<String>> routes(Monitor monitor) {
        return table(
                "PEER TRANSPORT CURRENT STATE RING DIRECT FRAGMENTS BYTES QUEUED ERRORS SWAPS WHY",
                monitor.routes().stream().map(Monitor.RouteState::encode));
    }

    static List<List<String>> peers(Monitor monitor) {
        return table(
                "PEER ID STATE SILENCE-MS TRANSPORT CIPHER VOTES",
                monitor.peers().stream().map(Monitor.PeerState::encode));
    }

    private static List<List<String>> table(String headings, Stream<List<String>> rows) {
        return Stream.concat(Stream.of(List.of(headings.split(" "))), rows).toList();
    }

    private static List<String> row(Object... cells) {
        return Arrays.stream(cells).map(String::valueOf).toList();
    }
}
