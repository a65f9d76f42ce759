package dev.yonder.core.mesh;

import dev.yonder.control.Tls;
import dev.yonder.control.management.Monitor.PeerState;
import dev.yonder.core.link.Connection;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.route.Routes;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Describes a mesh's members for operators. The caller holds the progress lock. */
final class PeerStates {
    private PeerStates() {}

    /** Returns the members of the table by rank, without those that have a successor, and then the outsiders in session. */
    static List<PeerState> of(Routes routes, BitSet voters) {
        return Stream.concat(
                        IntStream.range(0, routes.peers.size())
                                .filter(peer -> !routes.peers.isReplaced(peer))
                                .mapToObj(peer -> of(routes, peer, voters.get(peer)))
                                .sorted(Comparator.comparingInt(PeerState::peer)),
                        routes.inSession().stream()
                                .map(route -> of(
                                        route.entry, route.connection().isPeerQuiet() ? "silent" : "up", route, false)))
                .toList();
    }

    private static PeerState of(Routes routes, int peer, boolean votes) {
        Connection connection = routes.findConnection(peer);
        return of(
                routes.peers.describe(peer),
                stateOf(routes, peer, connection),
                connection == null ? null : routes.to(peer),
                votes);
    }

    private static PeerState of(PeerEntry peer, String state, @Nullable PeerRoute route, boolean votes) {
        return new PeerState(
                peer.rank(),
                peer.location().id(),
                state,
                route == null
                        ? 0
                        : TimeUnit.NANOSECONDS.toMillis(route.connection().silentNs()),
                route == null ? "" : Objects.requireNonNullElse(route.transport, ""),
                route != null && route.connection().isEncrypted() ? Tls.CIPHER : "",
                votes);
    }

    private static String stateOf(Routes routes, int peer, @Nullable Connection connection) {
        PeerTable peers = routes.peers;
        if (peer == peers.self()) {
            return peers.isOut() ? "out" : "self";
        } else if (peers.hasFailed(peer)) {
            return "failed";
        } else if (peers.isCutOff(peer) || peers.isOut()) {
            return "cut-off";
        } else if (connection == null) {
            return "unused";
        } else if (connection.isPeerQuiet()) {
            return "silent";
        }
        return peers.isLeaving(peer) ? "leaving" : "up";
    }
}
