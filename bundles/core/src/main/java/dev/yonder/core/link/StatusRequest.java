package dev.yonder.core.link;

import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.PeerAddress;
import java.net.ProtocolException;
import java.util.List;
import java.util.UUID;

/**
 * Asks a member whether it is there, and gives it the sender's transports or its ballot. It crosses a control port as six words:
 * {@value #COMMAND}, and then the fields.
 */
public record StatusRequest(UUID to, UUID from, int fromSerial, PeerAddress address, Ballot ballot) {
    public static final String COMMAND = "status";

    public List<String> encode() {
        return List.of(
                COMMAND,
                to.toString(),
                from.toString(),
                Integer.toString(fromSerial),
                address.encode(),
                ballot.encode());
    }

    public static StatusRequest decode(List<String> words) throws ProtocolException {
        try {
            return new StatusRequest(
                    UUID.fromString(words.get(1)),
                    UUID.fromString(words.get(2)),
                    Integer.parseInt(words.get(3)),
                    PeerAddress.decode(words.get(4)),
                    Ballot.decode(words.get(5)));
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new ProtocolException("a status request that cannot be read: " + e.getMessage());
        }
    }
}
