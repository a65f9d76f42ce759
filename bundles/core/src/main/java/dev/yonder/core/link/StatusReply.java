package dev.yonder.core.link;

import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.internal.WireCodes;
import java.net.ProtocolException;
import java.util.List;

/**
 * What came of a {@link StatusRequest}. It crosses a control port as four words: the status's code, and the other fields.
 *
 * @param address the transports of a member that is alive
 * @param problems why its other transports cannot run, or what makes it a stranger
 * @param ballot its ballot, if it was sent one
 */
public record StatusReply(Status status, PeerAddress address, String problems, Ballot ballot) {
    private static final WireCodes.Table<Status> BY_CODE =
            new WireCodes.Table<>(Status.values(), status -> status.code);

    /** The outcome. */
    public enum Status {
        ALIVE(1),
        /** It has cut the sender off, and the vote on that has not ended. */
        CUT_OFF(2),
        /** Another member listens at its port. */
        REPLACED(3),
        /** Nothing was learnt: no answer came, the key was not proved, or it has not started or is closing. */
        UNKNOWN(4),
        /** The sender is out of descriptors, so the silence is its own. */
        CANNOT_ASK(5),
        /** Its port refuses connections. */
        REFUSED(6),
        /** It counts the sender as failed, or has ended the outsider's session. */
        FAILED(7),
        /** It has lost its quorum. */
        OUT(8),
        /** It has no room for another outsider's session, and is making some. */
        BUSY(9),
        /** It has no room for another outsider's session, and none of them is idle. */
        FULL(10),
        /** What listens there has another key, wire version or protocol. That says nothing of a rank. */
        STRANGER(11),
        /** The outsider listens on the loopback interface of another host, so it was not asked. */
        UNREACHABLE(12);

        private final int code;

        Status(int code) {
            this.code = code;
        }

        /** Says whether the member itself has answered. */
        public boolean isAnswer() {
            return this == ALIVE || this == CUT_OFF || this == FAILED || this == OUT;
        }

        /** Says whether the member seems to listen no more. */
        public boolean isAbsence() {
            return this == REFUSED || this == REPLACED;
        }
    }

    public StatusReply(Status status) {
        this(status, PeerAddress.EMPTY, "", Ballot.EMPTY);
    }

    public List<String> encode() {
        return List.of(Integer.toString(status.code), address.encode(), problems, ballot.encode());
    }

    public static StatusReply decode(List<String> words) throws ProtocolException {
        try {
            return new StatusReply(
                    BY_CODE.get(Integer.parseInt(words.get(0)), "status"),
                    PeerAddress.decode(words.get(1)),
                    words.get(2),
                    Ballot.decode(words.get(3)));
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new ProtocolException("a status reply that cannot be read: " + e.getMessage());
        }
    }
}
