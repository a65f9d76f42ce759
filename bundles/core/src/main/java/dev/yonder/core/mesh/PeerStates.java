package dev.yonder.core.mesh;

import dev.yonder.control.Tls;
import dev.yonder.control.management.Monitor.PeerState;
import dev.yonder.core.link.Connection;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.route.Routes;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Describes a mesh's members for operators. The caller holds the progress lock. */
final class PeerStates {
    private PeerStates() {}

    static List<PeerState> of(Routes routes, BitSet voters) {
        return IntStream.range(0, routes.peers.size())
                .mapToObj(peer -> of(routes, peer, voters.get(peer)))
                .toList();
    }

    private static PeerState of(Routes routes, int peer, boolean votes) {
        Connection connection = routes.findConnection(peer);
        return new PeerState(
                peer,
                routes.peers.id(peer),
                stateOf(routes, peer, connection),
                connection == null ? 0 : TimeUnit.NANOSECONDS.toMillis(connection.silentNs()),
                connection == null ? "" : Objects.requireNonNullElse(routes.to(peer).transport, ""),
                connection != null && connection.isEncrypted() ? Tls.CIPHER : "",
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
