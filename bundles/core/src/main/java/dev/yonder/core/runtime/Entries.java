package dev.yonder.core.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.link.PeerAddress;
import dev.yonder.core.member.Member;
import java.net.ProtocolException;
import java.util.AbstractList;
import java.util.Base64;
import java.util.List;
import java.util.function.Function;

/** What the ranks told each other when they met. It stays text, which is smaller, and is parsed for the peers in use. */
final class Entries {
    private final List<String> texts;

    /** Refuses entries that cannot be read. */
    Entries(List<String> texts) throws ProtocolException {
        this.texts = List.copyOf(texts);
        for (int rank = 0; rank < texts.size(); rank++) {
            try {
                Member _ = identities().get(rank);
                PeerAddress _ = cards().get(rank);
            } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
                throw new ProtocolException("rank " + rank + " sent an entry that cannot be read: " + e.getMessage());
            }
        }
    }

    /** Takes the reasons why the rank has no transport and will get none; empty for any other rank. */
    static String encode(Member identity, PeerAddress card, String whyCutOff) {
        String entry = identity.encode() + " " + card.encode();
        return whyCutOff.isEmpty()
                ? entry
                : entry + " " + Base64.getEncoder().encodeToString(whyCutOff.getBytes(UTF_8));
    }

    /** Throws {@code NO_BACKEND} with such reasons: this rank's own, or else the next rank's that has some. */
    void refuseIfAnyIsCutOff(int ownRank) {
        for (int step = 0; step < texts.size(); step++) {
            int rank = (ownRank + step) % texts.size();
            String[] fields = fields(rank);
            if (fields.length > 2) {
                String why = new String(Base64.getDecoder().decode(fields[2]), UTF_8);
                throw new YonderException(
                        ErrorCode.NO_BACKEND,
                        "rank " + rank + " has no transport: " + why,
                        rank == ownRank ? -1 : rank);
            }
        }
    }

    private String[] fields(int rank) {
        return texts.get(rank).split(" ", 3);
    }

    List<Member> identities() {
        return column(0, Member::parse);
    }

    List<PeerAddress> cards() {
        return column(1, text -> {
            try {
                return PeerAddress.decode(text);
            } catch (ProtocolException e) {
                throw new IllegalArgumentException(e.getMessage(), e);
            }
        });
    }

    private <T> List<T> column(int index, Function<String, T> parser) {
        return new AbstractList<>() {
            @Override
            public T get(int rank) {
                return parser.apply(fields(rank)[index]);
            }

            @Override
            public int size() {
                return texts.size();
            }
        };
    }
}
