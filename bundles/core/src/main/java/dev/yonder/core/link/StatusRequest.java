package dev.yonder.core.link;

import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.PeerAddress;
import java.net.ProtocolException;
import java.util.List;
import java.util.UUID;

/**
 * Asks a member whether it is there, and gives it the sender's transports or its ballot. It crosses a control port as eight words:
 * {@value #COMMAND}, and then the fields. The serial and the sessions are as in a {@link Hello}; only outsiders give sessions.
 */
public record StatusRequest(
        UUID to, UUID from, int fromSerial, long session, long knownSession, PeerAddress address, Ballot ballot) {
    public static final String COMMAND = "status";

    public boolean isFromOutsider() {
        return fromSerial < 0;
    }

    public List<String> encode() {
        return List.of(
                COMMAND,
                to.toString(),
                from.toString(),
                Integer.toString(fromSerial),
                Long.toString(session),
                Long.toString(knownSession),
                address.encode(),
                ballot.encode());
    }

    public static StatusRequest decode(List<String> words) throws ProtocolException {
        try {
            return new StatusRequest(
                    UUID.fromString(words.get(1)),
                    UUID.fromString(words.get(2)),
                    Integer.parseInt(words.get(3)),
                    Long.parseLong(words.get(4)),
                    Long.parseLong(words.get(5)),
                    PeerAddress.decode(words.get(6)),
                    Ballot.decode(words.get(7)));
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new ProtocolException("a status request that cannot be read: " + e.getMessage());
        }
    }
}
