package dev.yonder.core.link;

import dev.yonder.core.member.PeerAddress;
import dev.yonder.internal.WireCodes;
import java.net.ProtocolException;
import java.util.List;

/**
 * What came of a {@link StatusRequest}. It crosses a control port as three words: the status's code, and the other fields.
 *
 * @param address the transports of a member that is alive
 * @param problems why its other transports cannot run
 */
public record StatusReply(Status status, PeerAddress address, String problems) {
    private static final WireCodes.Table<Status> BY_CODE =
            new WireCodes.Table<>(Status.values(), status -> status.code);

    /** The outcome. */
    public enum Status {
        ALIVE(1),
        /** It counts the sender as failed. */
        CUT_OFF(2),
        /** Its port refuses connections, or another member listens there. */
        GONE(3),
        /** Nothing was learnt: no answer came, or it does not know the sender yet. */
        UNKNOWN(4),
        /** The sender is out of descriptors, so the silence is its own. */
        CANNOT_ASK(5);

        private final int code;

        Status(int code) {
            this.code = code;
        }
    }

    public StatusReply(Status status) {
        this(status, PeerAddress.EMPTY, "");
    }

    public List<String> encode() {
        return List.of(Integer.toString(status.code), address.encode(), problems);
    }

    public static StatusReply decode(List<String> words) throws ProtocolException {
        try {
            return new StatusReply(
                    BY_CODE.get(Integer.parseInt(words.get(0)), "status"),
                    PeerAddress.decode(words.get(1)),
                    words.get(2));
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new ProtocolException("a status reply that cannot be read: " + e.getMessage());
        }
    }
}
