package dev.yonder.core.failure;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.port.Ports;
import dev.yonder.core.route.Routes;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Spreads what a rank knows of failures along its streams, to present and future peers. Each passes it on in turn, so every
 * survivor of a job learns of every failure. A notice is a {@link Ballot} that holds only the news, in which the cut-off ranks
 * are suspects. The caller holds the progress lock.
 */
final class Notices {
    private final Routes routes;
    private final PeerTable peers;
    private final Queue<Ballot> received = new ArrayDeque<>();
    private final Map<Integer, FailureCause> suspects = new TreeMap<>();
    private final Map<Integer, FailureCause> ended = new TreeMap<>();
    private Map<Integer, FailureCause> votedOut = Map.of();
    private boolean leaving;

    Notices(Routes routes) {
        this.routes = routes;
        peers = routes.peers;
        routes.ports.open(Ports.FAILED, (_, _, body) -> receive(body));
        routes.ports.open(Ports.LEAVING, (source, _, _) -> peers.markLeaving(source.serial()));
    }

    private void receive(byte[] body) {
        try {
            Ballot notice = Ballot.decode(new String(body, US_ASCII));
            if (notice.fits(peers.size())) {
                received.add(notice);
            }
        } catch (ProtocolException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    /** Takes a notice that did not come on a stream. */
    void add(Ballot notice) {
        received.add(notice);
    }

    boolean isEmpty() {
        return received.isEmpty();
    }

    @Nullable
    Ballot poll() {
        return received.poll();
    }

    /** Passes on a certain end, or a failure in a job that has no votes. */
    void passOnFailure(int peer, FailureCause cause) {
        if (cause.provesEnd()) {
            ended.put(peer, cause);
            sendToAll(new Ballot(Map.of(), Map.of(), Map.of(peer, cause)));
        } else if (cause.isPassedOn()) {
            suspects.put(peer, cause);
            sendToAll(new Ballot(Map.of(peer, cause), Map.of(), Map.of()));
        }
    }

    /** Passes on all the ranks that have been voted out, since only whole results may be taken. */
    void passOnResult(Map<Integer, FailureCause> result) {
        votedOut = result;
        sendToAll(new Ballot(Map.of(), result, Map.of()));
    }

    /** Makes this rank a suspect on its peers, so that they vote before they take its end for a crash. Its links close next. */
    void announceOut() {
        sendToAll(new Ballot(Map.of(peers.self(), FailureCause.OUT), Map.of(), Map.of()));
        for (int peer : routes.peersInUse()) {
            routes.to(peer).connection().flush();
        }
    }

    void announceLeaving() {
        leaving = true;
        for (int peer : routes.peersInUse()) {
            routes.to(peer).sendUnordered(Ports.LEAVING, 0, Ports.NO_BODY);
        }
    }

    /** Tells a new peer all that the others have been told. */
    void repeatTo(int peer) {
        if (!suspects.isEmpty() || !votedOut.isEmpty() || !ended.isEmpty()) {
            send(peer, new Ballot(suspects, votedOut, ended));
        }
        if (leaving) {
            routes.to(peer).sendUnordered(Ports.LEAVING, 0, Ports.NO_BODY);
        }
    }

    private void sendToAll(Ballot notice) {
        for (int peer : routes.peersInUse()) {
            send(peer, notice);
        }
    }

    private void send(int peer, Ballot notice) {
        if (peers.isJob() && !peers.isCutOff(peer)) {
            routes.to(peer).sendUnordered(Ports.FAILED, 0, notice.encode().getBytes(US_ASCII));
        }
    }
}
