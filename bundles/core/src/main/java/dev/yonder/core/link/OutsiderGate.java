package dev.yonder.core.link;

import dev.yonder.core.link.StatusReply.Status;
import java.net.ProtocolException;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Matches an outsider's hellos and status requests to its session. Each end numbers its sessions upwards, and names the other's
 * once it knows it. So nothing from an earlier session is taken for a later one's. The caller holds the progress lock.
 */
record OutsiderGate(Sessions sessions) {
    /** Returns the connection that a hello belongs to. A new session of its sender first ends the old one. */
    Connection connectionFor(Hello hello) throws ProtocolException {
        UUID sender = hello.from().id();
        Connection connection = sessions.find(sender);
        if (hasEnded(connection, hello.knownSession())
                || (connection != null && hello.session() < connection.peerSession())) {
            throw new ProtocolException("a hello from member " + sender + " for a session that has ended");
        }
        if (connection != null && hello.session() != connection.peerSession() && !connection.forgetPeerSession()) {
            sessions.supersede(sender);
            connection = null;
        }
        if (connection == null && sessions.makeRoom() != Sessions.Room.NOW) {
            throw new ProtocolException("there is no room for a session with member " + sender);
        }
        return connection != null ? connection : sessions.open(hello.from());
    }

    /** A request opens no session, so it leaves nothing behind. */
    Status answer(StatusRequest request) {
        Connection connection = sessions.find(request.from());
        if (hasEnded(connection, request.knownSession())) {
            return Status.FAILED;
        } else if (connection != null) {
            if (connection.peerSession() == 0 || connection.peerSession() == request.session()) {
                connection.onStatus(request.address());
            }
            return Status.ALIVE;
        }
        return switch (sessions.makeRoom()) {
            case NOW -> Status.ALIVE;
            case SOON -> Status.BUSY;
            case NONE -> Status.FULL;
        };
    }

    private static boolean hasEnded(@Nullable Connection connection, long session) {
        return session != 0 && (connection == null || connection.session() != session);
    }
}
