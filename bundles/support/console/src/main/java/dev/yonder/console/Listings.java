package dev.yonder.console;

import dev.yonder.control.management.Monitor;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.osgi.framework.BundleContext;

/** The listings, as rows of text under a row of headings. */
final class Listings {
    private Listings() {}

    static List<List<String>> bundles(BundleContext context) {
        return table(
                "ID NAME STATE VERSION SWAPPABLE",
                Arrays.stream(context.getBundles())
                        .sorted()
                        .map(bundle -> row(
                                bundle.getBundleId(),
                                Bundles.name(bundle),
                                Bundles.state(bundle),
                                bundle.getVersion(),
                                Bundles.isBackend(bundle))));
    }

    static List<List<String>> routes(Monitor monitor) {
        return table(
                "PEER TRANSPORT CURRENT STATE RING DIRECT BYTES QUEUED ERRORS SWAPS WHY",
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
